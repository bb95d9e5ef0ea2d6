"""Checks a request for a run, and puts it in the queue with a copy of all that it needs."""

import json
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from simcore import api, validation
from simcore.cluster.durations import parse_span
from simcore.errors import CodedWarning, SimcoreError, read_warnings
from simcore.model.memory import MemoryNeed
from simcore.model.pod import Pod
from simcore.protocol import RunRequest, WorkloadInfo
from simcore.service.http_errors import HttpError, bad_request
from simcore.service.routes.calls import Call
from simcore.service.routes.inputs import IS_STRIPPED, put_stripped
from simcore.service.routes.pods import find_design, preset_pods, refuse_invalid
from simcore.service.routes.run_states import refuse_expired, refuse_unended
from simcore.service.routes.workloads import bundled, find_workload
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import ID, Connection, Row, insert
from simcore.service.store.store import attach, attached, flags
from simcore.service.store.tables import runs, workloads
from simcore.service.workers import queue
from simcore.service.workers.attempt import INPUT, JOURNAL, MANIFESTS, WORKLOAD

_NEEDS = {"run": ("pod_id", "workload_id"), "plan": ("pod_id",)}
_OF_BOTH = ("pod_id", "workload_id", "manifests", "mode", "engine", "seed", "until")
_TAKES = {  # besides a name
    "run": (*_OF_BOTH, "algorithm", "seeds", "mapping", "flows", "processes"),
    "scenario": _OF_BOTH,
    "plan": ("pod_id", "plan", "files", "mode"),
    "study": ("study", "files", "resume_id", "processes"),
}
_QUICKLY_READ_BYTES = 2**24


class QueueFull(Exception):
    def __init__(self, limit: int) -> None:
        self.limit = limit


class Submission:
    """The constructor raises for every error that can be found before the run starts.

    With `thorough` it takes a second longer, to compile a workload that might not suit the pod.
    """

    def __init__(self, call: Call, request: RunRequest, *, thorough: bool = False) -> None:
        self._begun_s, self.call, self.request = time.perf_counter(), call, request
        self.warnings: Sequence[CodedWarning] = ()
        self.points: int | None = None
        self.inputs: dict[str, Blob] = {}
        self._owners: list[tuple[sa.Table, str, str]] = []  # of those inputs
        self._check_options()
        design = preset_pods().get(request.pod_id or "")
        workload = bundled().get(request.workload_id or "")
        uploaded, reading = None if workload else request.workload_id, None
        if uploaded or (request.pod_id and not design):
            with call.store.db.read() as db:
                design = find_design(call, db, "pod", request.pod_id) if request.pod_id else None
                if uploaded:
                    workload = find_workload(call, db, uploaded)
                    reading = self._take_workload(db, uploaded, WORKLOAD).reading
        pod = design and _pod(json.dumps(design.spec))
        shown = request.model_dump() | {
            "manifests": [manifest.name for manifest in request.manifests or ()]
        }
        self.job: dict[str, Any] = {
            "task": request.kind,
            "request": shown,
            "request_id": call.request_id,
            "pod": design and design.spec,
            "gpu_total": pod and pod.gpu_total,
            "workload_name": workload and workload.name,
            "bundled": None if uploaded else request.workload_id,
            "reading": reading,
        }
        if pod and workload and request.kind == "run":
            name = self._check_run(pod, workload, thorough)
        elif request.kind == "scenario":
            name = self._check_manifests()
        else:
            name = self._check_question()
        self.name = request.name or "".join(filter(str.isprintable, name))[:200]

    def _check_options(self) -> None:
        request, kind, most = self.request, self.request.kind, self.call.store.settings.processes
        for field in _NEEDS.get(kind, ()):
            if getattr(request, field) is None:
                other = ", or give a scenario's manifests" * (kind == "run")
                raise _bad_field(field, f"a {kind} needs it", f"Give it{other}.")
        if (request.processes or 1) > most:
            raise _bad_field("processes", f"this service allows {most}", "Leave it out.")
        for field in request.model_dump(exclude_defaults=True, exclude={"name", *_TAKES[kind]}):
            raise _bad_field(field, f"a {kind} does not take it", "Leave it out.")
        try:
            if request.until is not None:
                (parse_span if request.manifests else api.stop_ps)(request.until)
        except ValueError as error:
            raise _bad_field("until", str(error), "Give a time such as 90s or 2h.") from None
        except SimcoreError as error:
            raise bad_request(error.message, error.remediation, field="until") from None

    def _take_workload(self, db: Connection, id: str, folder: str) -> Row:
        row = self.call.find(db, workloads, id, "workload")
        self._owners.append((workloads, id, "workload"))
        for name, blob in attached(db, id).items():
            self.inputs[folder + name.removeprefix(WORKLOAD)] = blob
        return row

    def _ask_worker(self, task: str) -> dict[str, Any]:
        with self.call.service.tasks.done(self.job | {"task": task}, self.inputs) as (answer, _):
            return dict(answer)

    def _check_run(self, pod: Pod, workload: WorkloadInfo, thorough: bool) -> str:
        request, summary = self.request, workload.summary
        ranks = workload.ranks or max(pod.gpu_total, summary["least_ranks"])
        violations = validation.validate(pod, ranks, api.placement(request.mapping))
        refuse_invalid(self.call, violations, self._begun_s, request.pod_id)
        if request.flows and not pod.fabric:
            raise _bad_field("flows", f"{pod.name} has no fabric", "Add one to the pod.")
        self.warnings = [
            *validation.hbm_warnings(
                pod, MemoryNeed(*map(summary.get, ("memory_bytes", "hbm_GiB")))
            )
        ]
        asks = request.algorithm != "auto" or "switch" in summary.get("algorithms", ())
        is_small_upload = workload.created_at and workload.size_bytes <= _QUICKLY_READ_BYTES
        if thorough and (asks or is_small_upload):
            self.warnings = [*self.warnings, *read_warnings(self._ask_worker("check_run"))]
        return f"{workload.name} on {pod.name}"

    def _check_manifests(self) -> str:
        manifests = self.request.manifests or []
        texts = {manifest.name: manifest.content for manifest in manifests}
        if len(texts) < len(manifests):
            raise _bad_field("manifests", "two have one name", "Rename one.")
        check = self.job | {"task": "check_scenario", "texts": texts}
        self.inputs[MANIFESTS], answer = put_stripped(self.call, check, self.inputs)
        self.job[IS_STRIPPED] = True
        self.warnings = read_warnings(answer)
        return manifests[0].name

    def _check_question(self) -> str:
        """A plan or a study. What it names is copied, so that the worker needs no database."""
        request, job = self.request, self.job
        job |= {"files": dict(request.files or {}), "workloads": {}}
        with self.call.store.db.read() as db:
            earlier = self._resumed(db)
            if earlier and request.study is None:
                job["request"] |= {key: earlier.job["request"][key] for key in ("study", "files")}
                job["files"] = earlier.job["files"]
            for id in _ids(job["request"]["study"], "pods", "pod"):
                if id not in job["files"]:
                    job["files"][id] = self._studied_pod(db, id, earlier)
            for id in _ids(job["request"]["study"], "jobs", "workload"):
                job["workloads"][id] = self._studied_workload(db, id, earlier)
        answer = self._ask_worker(f"check_{request.kind}")
        self.warnings, self.points = [*self.warnings, *read_warnings(answer)], answer.get("points")
        return str(earlier.name if earlier and request.study is None else answer["name"])

    def _resumed(self, db: Connection) -> Row | None:
        """The earlier study, whose journal is taken. A study of its own can do without."""
        if not (id := self.request.resume_id):
            return None
        try:
            earlier = self.call.find(db, runs, id, "study", runs.c.kind == "study")
            refuse_expired(refuse_unended(earlier))
        except HttpError as error:
            if self.request.study is None:
                raise
            text = (
                f"Every point is run anew, as none of the earlier study can be had. {error.message}"
            )
            self.warnings = [CodedWarning("NOT_RESUMED", text, cause=error.code)]
            return None
        self._owners.append((runs, id, "study"))
        blobs = attached(db, id)
        if journal := blobs.get(JOURNAL) or blobs.get(INPUT + JOURNAL):
            self.inputs[INPUT + JOURNAL] = journal
        return earlier

    def _studied_pod(self, db: Connection, id: str, earlier: Row | None) -> Any:
        """As it is now or, if it has been deleted, as the earlier study had it."""
        try:
            return find_design(self.call, db, "pod", id).spec
        except HttpError:
            if not (earlier and id in earlier.job["files"]):
                raise
            return earlier.job["files"][id]

    def _studied_workload(self, db: Connection, id: str, earlier: Row | None) -> Any:
        folder = f"{WORKLOAD}{id}/"
        if earlier and id in earlier.job["workloads"]:  # an upload never changes
            blobs = attached(db, earlier.id).items()
            self.inputs |= {name: blob for name, blob in blobs if name.startswith(folder)}
            return earlier.job["workloads"][id]
        row = self._take_workload(db, id, folder)
        return {"name": row.name, "reading": row.reading}

    def enqueue(self, db: Connection) -> Row:
        call = self.call
        if not flags(db).scaleup_enabled:
            message = "Runs are switched off, by the operator or the kill switch."
            raise HttpError(503, "DISABLED", message, "Ask the operator.", retry_after_s=300)
        most, pending = queue.pending_quota(db, call.tenant_id)
        if pending >= most:
            raise QueueFull(most)
        for table, id, noun in self._owners:  # a file lives only while a row names it
            row = call.find(db, table, id, noun)
            if table is runs:
                refuse_expired(row)
        values = {
            "kind": self.request.kind,
            "name": self.name,
            "job": self.job,
            "cancelling": False,
        }
        run = insert(db, runs, tenant_id=call.tenant_id, status="pending", attempt=0, **values)
        attach(db, run.id, self.inputs)
        queue.emit_event(db, run, "run_submitted", f"Submitted with the key {call.key_name}.")
        return run


def _ids(study: dict[str, Any] | None, section: str, key: str) -> Iterator[str]:
    """Those that a study names. It is not checked yet, so it may have any shape."""
    entries = _lowered(study).get(section)
    names = (
        entry if isinstance(entry, str) else _lowered(entry).get(key)
        for entry in (entries if isinstance(entries, list) else ())
    )
    yield from dict.fromkeys(name for name in names if isinstance(name, str) and ID.fullmatch(name))


def _lowered(section: object) -> dict[str, Any]:
    return {k.strip().lower(): v for k, v in section.items()} if isinstance(section, dict) else {}


@lru_cache(maxsize=16)
def _pod(spec: str) -> Pod:
    """Runs that come together mostly share their pod."""
    return Pod(**json.loads(spec))


def _bad_field(field: str, cause: str, fix: str) -> HttpError:
    return bad_request(f"{field}: {cause}.", fix, field=field)
