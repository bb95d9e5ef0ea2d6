"""The process that does one job. It has neither the database nor the secret."""

import errno
import json
import logging
import os
import re
import resource
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from simcore import api, presets
from simcore.errors import (
    CodedWarning,
    MemoryLimitError,
    SimcoreError,
    TimeLimitError,
    read_warnings,
    spelling_options,
    warnings_json,
)
from simcore.io.atomic import write_whole
from simcore.io.markers import SERVICE_REPORT
from simcore.io.overwrite import Guard
from simcore.model.pod import Pod
from simcore.protocol import as_request_field
from simcore.run.local_cores import LocalCores, ProcessesWanted
from simcore.run.simulation import executor_of
from simcore.service.http_errors import HttpError, disk_full
from simcore.service.workers.archives import unpacked_here
from simcore.service.workers.attempt import INPUT, MANIFESTS, WORKLOAD, Attempt
from simcore.service.workers.stripping import strip_archive, strip_manifests
from simcore.units import format_progress, format_size, format_time, format_wait

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.model.workload import Workload

_OPTIONS = ("mode", "engine", "algorithm", "seed", "seeds", "mapping", "until")
_HEADLINE = ("digest", "sim_time_us", "tokens_per_sec", "completion_us", "verdict", "gpu_total")
_PROGRESS_S, _LOG_S, _SHORT_S = 0.25, 10, 600
_LESS_TIME = "Use a smaller workload, a shorter run or the rate engine, or ask the operator."


@spelling_options(as_request_field)
def work(folder: Path, comm: "Intracomm | LocalCores | None") -> None:
    """Leaves an outcome unless it is killed or crashes. All processes of `comm` make this call."""
    if isinstance(comm, LocalCores):
        comm.reserved = True  # by the operator
    elif comm:
        _release_shared_memory(comm)
    worker = _Worker(Attempt(folder.absolute()), comm)
    try:
        with executor_of(comm):  # so that none waits for one that has failed
            summary = _TASKS[worker.job["task"]](worker)
        worker.conclude(summary=summary)
    except ProcessesWanted as wanted:
        signal.setitimer(signal.ITIMER_REAL, 0)  # the new processes keep the time
        worker.log(f"Starting again on {wanted.count} processes.")
        raise
    except (SimcoreError, MemoryError, OSError) as caught:
        caught.__traceback__ = None  # which holds all that the job had allocated
        worker.fail(_explained(caught, worker.job["memory_limit_bytes"]))


def _release_shared_memory(comm: "Intracomm") -> None:
    """MPICH removes its file only at a clean exit, so each cancelled run would keep 2 MB."""
    comm.Barrier()  # all have mapped it
    with suppress(OSError):
        for name in re.findall(r"/dev/shm/mpich_shm_\w+", Path("/proc/self/maps").read_text()):
            Path(name).unlink(missing_ok=True)


def _explained(error: Exception, memory_limit_bytes: int) -> SimcoreError:
    """The error to report. A writer's or another process's error may stand for a system error."""
    numbers = _error_numbers(error)
    if numbers & {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
        return disk_full()
    fix = "Use a smaller workload or fewer iterations, or ask the operator for more memory."
    if isinstance(error, MemoryLimitError):
        return HttpError(422, "MEMORY_LIMIT", error.message, fix)
    if isinstance(error, MemoryError) or errno.ENOMEM in numbers:
        limit = format_size(memory_limit_bytes)
        return HttpError(422, "MEMORY_LIMIT", f"It needs more than {limit} of memory.", fix)
    if isinstance(error, SimcoreError):
        return error
    raise error


def _error_numbers(error: BaseException | None) -> set[int | None]:
    """The errno of an error, and of those that led to it."""
    if error is None:
        return set()
    return {getattr(error, "errno", None)} | _error_numbers(error.__cause__ or error.__context__)


def time_is_up(limit_s: float) -> HttpError:
    message = f"It took longer than {format_time(limit_s * 1e6)}."
    return HttpError(422, "TIME_LIMIT", message, _LESS_TIME)


class _Worker:
    def __init__(self, attempt: Attempt, comm: "Intracomm | LocalCores | None") -> None:
        self.attempt, self.comm, self.is_root = attempt, comm, not (comm and comm.rank)
        self.job = json.loads((attempt.job / "job.json").read_bytes())
        self.started = self._progress_written = self._logged = time.time()
        self.stage, self.timings_s = "preprocessing", dict[str, float]()
        self._apply_limits()
        self._write_progress(0, 0)

    def _apply_limits(self) -> None:
        def stop(*_: object) -> NoReturn:
            # To raise from here could strike inside an exchange with the other processes.
            try:
                self.fail(time_is_up(self.job["time_limit_s"]))
            finally:
                os._exit(1)  # and the launcher ends the others

        if self.is_root:
            signal.signal(signal.SIGALRM, stop)
            signal.setitimer(signal.ITIMER_REAL, self.job["time_limit_s"])
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or hard > self.job["memory_limit_bytes"]:
            resource.setrlimit(resource.RLIMIT_DATA, (self.job["memory_limit_bytes"], hard))

    def _write_progress(self, done: float, sim_time_us: float) -> None:
        if self.is_root:
            state = {"started": self.started, "stage": self.stage}
            self.attempt.write("progress", **state, done=done, sim_time_us=sim_time_us)

    def progress(self, done: float, sim_time_us: float) -> None:
        begins, self.stage, now = self.stage != "simulation", "simulation", time.time()
        if begins or now > self._progress_written + _PROGRESS_S:
            self._progress_written = now
            self._write_progress(done, sim_time_us)
        if now > self._logged + _LOG_S:
            self._logged = now
            so_far = format_progress(done, now - self.started)
            self.log(f"{so_far}; at {format_time(sim_time_us)} of simulated time.")

    def log(self, text: str) -> None:
        if self.is_root:
            self.attempt.log(text)

    def fail(self, error: SimcoreError) -> None:
        if error.code == "DISK_FULL":
            shutil.rmtree(self.attempt.output, ignore_errors=True)
        folder = f"{self.attempt.job}/"
        errors = [replace(v, message=v.message.replace(folder, "")) for v in error.violations]
        self.conclude(errors=list(map(asdict, errors)))

    def conclude(self, **outcome: Any) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if self.is_root:
            for file in self.attempt.output.rglob("*"):  # the outcome must not outlive them
                descriptor = os.open(file, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)
            times = {"started": self.started, "ended": time.time(), "timings_s": self.timings_s}
            self.attempt.write("outcome", **outcome, **times, stage=self.stage)

    def workload(self, pod: Pod | None = None) -> "Workload":
        if name := self.job.get("bundled"):
            return api.load_workload(presets.workload_path(name), pod=pod)
        (upload,) = (self.attempt.job / WORKLOAD).iterdir()
        with unpacked_here(upload, self.attempt.path, self.job["unpacked_limit_bytes"]) as source:
            return api.load_workload(source, pod=pod, paths=False, **self.job["reading"])


class _ToRunLog(logging.Handler):
    def __init__(self, worker: _Worker) -> None:
        super().__init__()
        self._worker = worker

    def emit(self, record: logging.LogRecord) -> None:
        self._worker.log(record.getMessage())


def _run(worker: _Worker) -> dict[str, Any] | None:
    from simcore.results.result_file import result_bytes

    job, output = worker.job, worker.attempt.output
    pod = Pod(**job["pod"])
    workload = worker.workload(pod)
    options = {key: job["request"][key] for key in _OPTIONS}
    worker.log(f"Simulating {workload.name} on the {pod.gpu_total} GPUs of {pod.name}.")
    logging.getLogger("simcore").addHandler(_ToRunLog(worker))
    # The estimate is rough, so only a run that is far past a long limit is refused at once.
    options["time_limit_s"] = max(3 * job["time_limit_s"], _SHORT_S)
    try:
        result = api.simulate(pod, workload, progress=worker.progress, comm=worker.comm, **options)
    except TimeLimitError as error:
        limit = f"A run may take {format_wait(job['time_limit_s'])}."
        raise HttpError(422, "TIME_LIMIT", f"{error.message} {limit}", _LESS_TIME) from None
    if result is None:
        return None
    worker.stage = "publish"
    worker.timings_s = result.wall_s
    write_whole(output / "result.h5", result_bytes(result, "job"))
    write_whole(output / "result.json", json.dumps(document := result.to_dict()).encode())
    for warning in result.warnings:
        worker.log(f"warning: {warning}")
    worker.log(f"Simulated {format_time(result.sim_time_us)}. {document['verdict']}")
    rates = sorted(point["tokens_per_sec"] for point in document["tokens_over_time"])
    p95 = rates[-(-95 * len(rates) // 100) - 1] if rates else None
    return {key: document[key] for key in _HEADLINE} | {"tokens_per_sec_p95": p95}


def _scenario(worker: _Worker) -> dict[str, Any]:
    from simcore.scenario.runner import run_scenario
    from simcore.scenario.saved_scenario import JSON_NAME, write_folder

    job, output = worker.job, worker.attempt.output
    options = {key: job["request"][key] for key in ("mode", "engine", "seed", "until")}
    inputs = _scenario_inputs(worker)
    worker.progress(0, 0)
    begun = time.time()
    scenario = run_scenario(**inputs, **options, paths=False)
    ended, document, worker.stage = time.time(), scenario.to_dict(), "publish"
    write_folder(output, document, scenario.results, Guard("job"))
    (output / JSON_NAME).rename(output / "result.json")
    worker.timings_s = {"preprocessing": begun - worker.started, "engine": ended - begun}
    worker.timings_s["publish"] = time.time() - ended
    for warning in document["warnings"]:
        worker.log(f"warning: {warning}")
    for event in document["events"]:
        at = format_time(event["time_us"])
        worker.log(f"[{at}] " + "{type} {reason} {object}: {message}".format(**event))
    phases = Counter(scenario_job["phase"] for scenario_job in document["jobs"])
    return {"sim_time_us": document["end_us"], "jobs": phases, "errors": document["errors"][:20]}


def _check_scenario(worker: _Worker) -> dict[str, Any]:
    """The scenario's warnings. A run up to 0 s reads and checks all of the input."""
    from simcore.scenario.runner import run_scenario

    strip_manifests(worker.job, worker.attempt)
    begun = run_scenario(**_scenario_inputs(worker), until="0s", paths=False).to_dict()
    warnings = []
    for error in begun["errors"][:20]:
        text = f"A job cannot run. {error['message']} {error['remediation']}"
        warnings.append(CodedWarning("JOB_CANNOT_RUN", text, cause=error["code"]))
    # This check asked for the stop at 0 s, and the user did not.
    warnings += [warning for warning in read_warnings(begun) if warning.code != "STOPPED_EARLY"]
    return warnings_json(warnings)


def _scenario_inputs(worker: _Worker) -> dict[str, Any]:
    job = worker.job
    return {
        "texts": json.loads((worker.attempt.job / MANIFESTS).read_bytes()),
        "pod": job["pod"] and Pod(**job["pod"]),
        "workload": worker.workload() if job["workload_name"] else None,
    }


def _inspect(worker: _Worker) -> dict[str, Any]:
    from simcore.workloads.inventory import inventory

    workload = worker.workload()
    return inventory(workload) | {"least_ranks": workload.ranks}


def _compare(worker: _Worker) -> dict[str, Any]:
    from simcore.analysis.comparison import compare

    return compare(*(api.load_result(file) for file in _results(worker)))


def _report(worker: _Worker) -> None:
    from simcore.reports.comparison import comparison_page
    from simcore.reports.run import run_page
    from simcore.reports.scenario import scenario_page
    from simcore.scenario.saved_scenario import read_saved

    if results := _results(worker):
        files = list(zip(worker.job["names"], map(api.load_result, results), strict=True))
        page = run_page(*files[0]) if len(files) == 1 else comparison_page(files)
    else:
        page = scenario_page(read_saved(worker.attempt.job / INPUT / "0" / "result.json"))
    (worker.attempt.output / "report.html").write_text(page.html() + SERVICE_REPORT, "utf-8")


def _results(worker: _Worker) -> list[Path]:
    return sorted((worker.attempt.job / INPUT).glob("*/result.h5"))


_TASKS: dict[str, Callable[[_Worker], Any]] = {
    "run": _run,
    "scenario": _scenario,
    "check_scenario": _check_scenario,
    "strip_manifests": lambda worker: strip_manifests(worker.job, worker.attempt),
    "strip_archive": lambda worker: strip_archive(worker.job, worker.attempt),
    "inspect": _inspect,
    "compare": _compare,
    "report": _report,
}
