"""What a worker does with a plan and with a study."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from simcore import api, presets
from simcore.errors import CodedWarning, InputError, warnings_json
from simcore.io.atomic import atomic_file, write_whole
from simcore.io.documents import Document
from simcore.io.overwrite import Guard
from simcore.io.record_errors import shown
from simcore.io.records import parse_record
from simcore.model.pod import Pod
from simcore.run.local_cores import LocalCores
from simcore.service.workers.attempt import INPUT, JOURNAL, POINTS, WORKLOAD
from simcore.service.workers.worker import Worker
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.analysis.planning.request import Request
    from simcore.analysis.study.run_study import Study
    from simcore.model.mapping import Placement
    from simcore.model.transformer import Transformer
    from simcore.model.workload import Workload
    from simcore.workloads.llm.software import Profile

_MOST_WARNINGS, _MOST_CHECKED = 5, 40


class _Copies:
    """What came with the job, or else is bundled. No name is ever taken for a path."""

    are_files = False

    def __init__(self, worker: Worker) -> None:
        self._worker, self._files = worker, worker.job["files"]

    def pod(self, name: str) -> Pod:
        if name in self._files:
            return parse_record(Pod, Document(self._files[name], name))
        return api.load_pod(presets.pod_path(_among(name, "pod", presets.pod_names())))

    def model(self, name: str) -> Transformer:
        from simcore.bindings.huggingface import parse_config, read_config

        if name in self._files:
            return parse_config(Document(self._files[name], name), name.removesuffix(".json"))
        return read_config(presets.model_path(_among(name, "model", presets.model_names())))

    def profiles(self, name: str | None) -> Sequence[Profile]:
        from simcore.workloads.llm.software import read_profiles

        if name:
            raise InputError("The service has only the bundled `profiles`.", "Leave it out.")
        return read_profiles()

    def workload(self, name: str) -> Workload:
        if own := self._worker.job["workloads"].get(name):
            read = self._worker.uploaded(WORKLOAD + name, own["reading"])
            return read.changed(name=own["name"])
        path = presets.workload_path(_among(name, "workload", presets.workload_names()))
        return api.load_workload(path)

    def placement(self, name: str) -> Placement:
        return "best" if _among(name, "mapping", ("best", "linear")) == "best" else "linear"


def _among(name: str, noun: str, known: Collection[str]) -> str:
    if name.lower() not in known:
        message = f"{shown(name)} is no {noun} of this service."
        raise InputError(
            message, f"Use {'one of your own, or ' * (noun != 'mapping')}one of {', '.join(known)}."
        )
    return name.lower()


def _request(worker: Worker) -> tuple[Pod, Request]:
    from simcore.analysis.planning.request import Request

    options, copies = dict(worker.job["request"]["plan"]), _Copies(worker)
    if not isinstance(model := options.pop("model", None), str):
        raise InputError("A plan needs a `model`.", "Give its name.")
    profiles = copies.profiles(options.pop("profiles", None))
    return Pod(**worker.job["pod"]), Request.of(copies.model(model), profiles, options)


def check_plan(worker: Worker) -> dict[str, Any]:
    from simcore.analysis.planning.shortfall import refuse_overfull

    pod, request = _request(worker)
    refuse_overfull(space := request.space_on(pod)[0])
    name = f"{request.model.name}, {request.phase}, on {counted(space.gpus, 'GPU')} of {pod.name}"
    return {"name": name, **warnings_json(request.model.warnings)}


def plan(worker: Worker) -> dict[str, Any]:
    from simcore.analysis.planning.plan import make_plan

    (pod, request), output, begun = _request(worker), worker.attempt.output, time.time()
    worker.log(f"Seeking the best layout of {request.model.name} on {pod.name}.")
    mode = worker.job["request"]["mode"]
    found = make_plan(pod, request, mode, lambda done: worker.progress(done, 0))
    worker.engine_ran_since(begun)
    write_whole(output / "result.json", json.dumps(found.to_dict()).encode())
    if found.best:
        write_whole(output / "best.yaml", found.generated().text.encode())
        write_whole(output / "best-pod.json", json.dumps(found.pod.to_dict(), indent=2).encode())
    worker.log(found.verdict)
    return {"verdict": found.verdict, "tokens_per_sec": (found.best or {}).get("tokens_per_sec")}


def _study(worker: Worker) -> Study:
    from simcore.analysis.study.run_study import Study

    return Study(Document(worker.job["request"]["study"], "study"), _Copies(worker))


def _points(planned: Study) -> list[dict[str, Any]]:
    """As the API's `StudyPoint`."""
    from simcore.analysis.planning.plan import described

    points = []
    for variant, job, cell in planned.cells():
        point: dict[str, Any] = {"pod": variant.label, "job": job.label, "unit": job.unit}
        point["status"] = "pending" if cell is None else "failed" if cell.errors else "succeeded"
        if cell:
            layout = cell.layout and described({"layout": cell.layout, "prefill": cell.prefill})
            point |= {"rate": cell.rate, "layout": layout, "errors": list(map(asdict, cell.errors))}
        points.append(point)
    return points


def check_study(worker: Worker) -> dict[str, Any]:
    (planned := _study(worker)).refuse_overfull(_MOST_CHECKED)
    points = _points(planned)
    refused = [(point, point["errors"][0]) for point in points if point["status"] == "failed"]
    warnings = [
        CodedWarning(
            "POINT_CANNOT_RUN",
            f"{point['job']} cannot run on {point['pod']}. "
            f"{error['message'].removesuffix('.')}. {error['remediation']}",
            cause=error["code"],
        )
        for point, error in refused[:_MOST_WARNINGS]
    ]
    if len(refused) == len(points):
        first = refused[0][1]
        message = f"study: jobs[0]: No point can run. On {points[0]['pod']}: {first['message']}"
        raise InputError(message, first["remediation"])
    if more := len(refused) - len(warnings):
        warnings.append(CodedWarning("POINTS_CANNOT_RUN", f"Nor can {more:,} more.", count=more))
    return {"name": planned.title, "points": len(points), **warnings_json(warnings)}


def study(worker: Worker) -> dict[str, Any] | None:
    """Its journal outlasts the attempt, so no finished point runs twice."""
    from simcore.analysis.study.study_json import JSON_NAME
    from simcore.analysis.sweep.run_points import runner_for

    comm, attempt, last = worker.comm, worker.attempt, -1
    if comm is None or isinstance(comm, LocalCores):
        runner = runner_for(comm.cores() if comm else 1)
    elif worker.is_root:
        runner = runner_for(None, comm)
    else:
        from simcore.analysis.sweep.mpi_workers import serve

        serve(comm)
        return None
    planned, begun = _study(worker), time.time()
    attempt.kept.mkdir(exist_ok=True)
    if (earlier := attempt.job / INPUT / JOURNAL).exists() and not (
        attempt.kept / JOURNAL
    ).exists():
        write_whole(attempt.kept / JOURNAL, earlier.read_bytes())

    def progress(done: int, total: int) -> None:
        nonlocal last
        if done > last:
            with atomic_file(attempt.kept / POINTS, sync=False) as file:
                file.write(json.dumps(_points(planned)).encode())
            worker.log(
                f"{done:,} of {counted(total, 'point')} done{' already' * (last < 0 < done)}."
            )
            last = done
        worker.progress(done / total, 0)

    document = planned.run(runner, str(attempt.kept), Guard("study", force=True), progress)
    worker.engine_ran_since(begun)
    shutil.copyfile(attempt.kept / JSON_NAME, attempt.output / "result.json")
    worker.log(document.verdict)
    best = None if document.recommended is None else document.pods[document.recommended].label
    return {"verdict": document.verdict, "recommended": best}
