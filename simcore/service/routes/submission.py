"""Checks a request for a run, and puts it in the queue with a copy of all that it needs."""

import json
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from simcore import api, validation
from simcore.cluster.durations import parse_span
from simcore.errors import CodedWarning, SimcoreError, read_warnings
from simcore.model.memory import MemoryNeed
from simcore.model.pod import Pod
from simcore.protocol import Manifest, RunRequest
from simcore.service.http_errors import HttpError, bad_request
from simcore.service.routes.calls import Call
from simcore.service.routes.inputs import IS_STRIPPED, put_stripped
from simcore.service.routes.pods import find_design, preset_pods, refuse_invalid
from simcore.service.routes.workloads import bundled, find_workload
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Connection, Row, insert
from simcore.service.store.store import attach, attached, flags
from simcore.service.store.tables import runs, workloads
from simcore.service.workers import queue
from simcore.service.workers.attempt import MANIFESTS


class QueueFull(Exception):
    def __init__(self, limit: int) -> None:
        self.limit = limit


class Submission:
    """The constructor raises for every error that can be found before the run starts."""

    def __init__(self, call: Call, request: RunRequest) -> None:
        begun_s, self.call, self.request = time.perf_counter(), call, request
        self.kind = "scenario" if request.manifests else "run"
        self.warnings: Sequence[CodedWarning] = ()
        self._check_options()
        self.inputs: dict[str, Blob] = {}
        design = preset_pods().get(request.pod_id or "")
        workload = bundled().get(request.workload_id or "")
        uploaded, reading = None if workload else request.workload_id, None
        if uploaded or (request.pod_id and not design):
            with call.store.db.read() as db:
                design = find_design(call, db, "pod", request.pod_id) if request.pod_id else None
                if uploaded:
                    workload = find_workload(call, db, uploaded)
                    reading = call.find(db, workloads, uploaded, "workload").reading
                    self.inputs = attached(db, uploaded)
        pod = design and _pod(json.dumps(design.spec))
        shown = request.model_dump() | {
            "manifests": [manifest.name for manifest in request.manifests or ()]
        }
        self.job: dict[str, Any] = {
            "task": self.kind,
            "request": shown,
            "request_id": call.request_id,
            "pod": design and design.spec,
            "gpu_total": pod and pod.gpu_total,
            "workload_name": workload and workload.name,
            "bundled": None if uploaded else request.workload_id,
            "reading": reading,
        }
        if request.manifests:
            self._check_manifests(request.manifests)
            self.name = request.name or request.manifests[0].name
        elif pod and workload:
            ranks = workload.ranks or max(pod.gpu_total, workload.summary["least_ranks"])
            violations = validation.validate(pod, ranks, api.placement(request.mapping))
            refuse_invalid(call, violations, begun_s, request.pod_id)
            need = MemoryNeed(*map(workload.summary.get, ("memory_bytes", "hbm_GiB")))
            self.warnings = [*validation.hbm_warnings(pod, need)]
            self.name = request.name or f"{workload.name} on {pod.name}"[:200]

    def _check_options(self) -> None:
        request, most = self.request, self.call.store.settings.processes
        for field in ("pod_id", "workload_id"):
            if not request.manifests and getattr(request, field) is None:
                raise _bad_field(
                    field, "a run needs it", "Give it, or give a scenario's manifests."
                )
        if (request.processes or 1) > most:
            raise _bad_field("processes", f"this service allows {most}", "Leave it out.")
        if request.manifests:
            for field in ("algorithm", "seeds", "mapping", "processes"):
                if getattr(request, field) != RunRequest.model_fields[field].default:
                    raise _bad_field(field, "a scenario does not take it", "Leave it out.")
        try:
            if request.until is not None:
                (parse_span if request.manifests else api.stop_ps)(request.until)
        except ValueError as error:
            raise _bad_field("until", str(error), "Give a time such as 90s or 2h.") from None
        except SimcoreError as error:
            raise bad_request(error.message, error.remediation, field="until") from None

    def _check_manifests(self, manifests: list[Manifest]) -> None:
        texts = {manifest.name: manifest.content for manifest in manifests}
        if len(texts) < len(manifests):
            raise _bad_field("manifests", "two have one name", "Rename one.")
        check = self.job | {"task": "check_scenario", "texts": texts}
        self.inputs[MANIFESTS], answer = put_stripped(self.call, check, self.inputs)
        self.job[IS_STRIPPED] = True
        self.warnings = read_warnings(answer)

    def enqueue(self, db: Connection) -> Row:
        call, workload_id = self.call, self.request.workload_id
        if not flags(db).scaleup_enabled:
            message = "Runs are switched off, by the operator or the kill switch."
            raise HttpError(503, "DISABLED", message, "Ask the operator.", retry_after_s=300)
        most, pending = queue.pending_quota(db, call.tenant_id)
        if pending >= most:
            raise QueueFull(most)
        if workload_id and not self.job["bundled"]:  # its file lives only while a row names it
            call.find(db, workloads, workload_id, "workload")
        values = {"kind": self.kind, "name": self.name, "job": self.job, "cancelling": False}
        run = insert(db, runs, tenant_id=call.tenant_id, status="pending", attempt=0, **values)
        attach(db, run.id, self.inputs)
        queue.emit_event(db, run, "run_submitted", f"Submitted with the key {call.key_name}.")
        return run


@lru_cache(maxsize=16)
def _pod(spec: str) -> Pod:
    """Runs that come together mostly share their pod."""
    return Pod(**json.loads(spec))


def _bad_field(field: str, cause: str, fix: str) -> HttpError:
    return bad_request(f"{field}: {cause}.", fix, field=field)
