"""What a worker does with a run, a scenario, and the tasks that a request waits for."""

import json
import logging
import re
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simcore import api
from simcore.errors import (
    CodedWarning,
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
from simcore.service.http_errors import HttpError
from simcore.service.workers import questions
from simcore.service.workers.attempt import INPUT, MANIFESTS, Attempt
from simcore.service.workers.stripping import strip_archive, strip_manifests
from simcore.service.workers.worker import LESS_TIME, Worker, explained
from simcore.units import format_time, format_wait

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


_OPTIONS = ("mode", "engine", "algorithm", "seed", "seeds", "mapping", "until")
_HEADLINE = ("digest", "sim_time_us", "tokens_per_sec", "completion_us", "verdict", "gpu_total")
_SHORT_S = 600


@spelling_options(as_request_field)
def work(folder: Path, comm: "Intracomm | LocalCores | None") -> None:
    """Leaves an outcome unless it is killed or crashes. All processes of `comm` make this call."""
    if isinstance(comm, LocalCores):
        comm.reserved = True  # by the operator
    elif comm:
        _release_shared_memory(comm)
    worker = Worker(Attempt(folder.absolute()), comm)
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
        worker.fail(explained(caught, worker.job["memory_limit_bytes"]))


def _release_shared_memory(comm: "Intracomm") -> None:
    """MPICH removes its file only at a clean exit, so each cancelled run would keep 2 MB."""
    comm.Barrier()  # all have mapped it
    with suppress(OSError):
        for name in re.findall(r"/dev/shm/mpich_shm_\w+", Path("/proc/self/maps").read_text()):
            Path(name).unlink(missing_ok=True)


class _ToRunLog(logging.Handler):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def emit(self, record: logging.LogRecord) -> None:
        self._worker.log(record.getMessage())


def _run(worker: Worker) -> dict[str, Any] | None:
    from simcore.results.result_file import result_bytes

    job, output = worker.job, worker.attempt.output
    pod = Pod(**job["pod"])
    workload = worker.workload(pod)
    options = {key: job["request"][key] for key in _OPTIONS}
    options["flows"] = job["request"].get("flows", False)  # 0.1.0 queued none
    worker.log(f"Simulating {workload.name} on the {pod.gpu_total} GPUs of {pod.name}.")
    logging.getLogger("simcore").addHandler(_ToRunLog(worker))
    # The estimate is rough, so only a run that is far past a long limit is refused at once.
    options["time_limit_s"] = max(3 * job["time_limit_s"], _SHORT_S)
    try:
        result = api.simulate(pod, workload, progress=worker.progress, comm=worker.comm, **options)
    except TimeLimitError as error:
        limit = f"A run may take {format_wait(job['time_limit_s'])}."
        raise HttpError(422, "TIME_LIMIT", f"{error.message} {limit}", LESS_TIME) from None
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


def _check_run(worker: Worker) -> dict[str, Any]:
    """Compiles it. The best mapping is not sought, and might keep a group under one switch."""
    from simcore.run.simulation import Simulation

    request, pod = worker.job["request"], Pod(**worker.job["pod"])
    placement, algorithm = api.placement(request["mapping"]), api.preferred(request["algorithm"])
    if placement == "best" and pod.fabric and pod.switch.reduction:
        return warnings_json(())
    placement = "linear" if placement == "best" else placement
    compiled = Simulation(
        pod, worker.workload(pod), placement, request["mode"], algorithm=algorithm
    )
    return warnings_json(each for each in compiled.warnings if each.code.startswith("ALGORITHM"))


def _scenario(worker: Worker) -> dict[str, Any]:
    from simcore.scenario.runner import run_scenario
    from simcore.scenario.saved_scenario import JSON_NAME, write_folder

    job, output = worker.job, worker.attempt.output
    options = {key: job["request"][key] for key in ("mode", "engine", "seed", "until")}
    inputs = _scenario_inputs(worker)
    worker.progress(0, 0)
    begun = time.time()
    scenario = run_scenario(**inputs, **options, paths=False)
    worker.engine_ran_since(begun)
    ended, document = time.time(), scenario.to_dict()
    write_folder(output, document, scenario.results, Guard("job"))
    (output / JSON_NAME).rename(output / "result.json")
    worker.timings_s["publish"] = time.time() - ended
    for warning in document["warnings"]:
        worker.log(f"warning: {warning}")
    for event in document["events"]:
        at = format_time(event["time_us"])
        worker.log(f"[{at}] " + "{type} {reason} {object}: {message}".format(**event))
    phases = Counter(scenario_job["phase"] for scenario_job in document["jobs"])
    return {"sim_time_us": document["end_us"], "jobs": phases, "errors": document["errors"][:20]}


def _check_scenario(worker: Worker) -> dict[str, Any]:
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


def _scenario_inputs(worker: Worker) -> dict[str, Any]:
    job = worker.job
    return {
        "texts": json.loads((worker.attempt.job / MANIFESTS).read_bytes()),
        "pod": job["pod"] and Pod(**job["pod"]),
        "workload": worker.workload() if job["workload_name"] else None,
    }


def _inspect(worker: Worker) -> dict[str, Any]:
    from simcore.workloads.inventory import inventory

    workload = worker.workload()
    return inventory(workload) | {"least_ranks": workload.ranks}


def _compare(worker: Worker) -> dict[str, Any]:
    from simcore.analysis.comparison import compare

    return compare(*(api.load_result(file) for file in _results(worker)))


def _report(worker: Worker) -> None:
    from simcore.reports.comparison import comparison_page
    from simcore.reports.pages import page_of
    from simcore.reports.plan import plan_page
    from simcore.reports.run import run_page

    document = worker.attempt.job / INPUT / "0" / "result.json"
    if results := _results(worker):
        files = list(zip(worker.job["names"], map(api.load_result, results), strict=True))
        page = run_page(*files[0]) if len(files) == 1 else comparison_page(files)
    elif worker.job["kind"] == "plan":
        page = plan_page(json.loads(document.read_bytes()))
    else:
        page = page_of([document])
    (worker.attempt.output / "report.html").write_text(page.html() + SERVICE_REPORT, "utf-8")


def _results(worker: Worker) -> list[Path]:
    return sorted((worker.attempt.job / INPUT).glob("*/result.h5"))


_TASKS: dict[str, Callable[[Worker], Any]] = {
    "run": _run,
    "check_run": _check_run,
    "plan": questions.plan,
    "check_plan": questions.check_plan,
    "study": questions.study,
    "check_study": questions.check_study,
    "scenario": _scenario,
    "check_scenario": _check_scenario,
    "strip_manifests": lambda worker: strip_manifests(worker.job, worker.attempt),
    "strip_archive": lambda worker: strip_archive(worker.job, worker.attempt),
    "inspect": _inspect,
    "compare": _compare,
    "report": _report,
}
