"""Submitting, watching and ending runs."""

import codecs
import json
from contextlib import suppress
from dataclasses import asdict
from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Query

from simcore.errors import SimcoreError, warnings_json
from simcore.protocol import (
    ENDED,
    Event,
    Line,
    Log,
    Page,
    Problem,
    Run,
    RunChange,
    RunKind,
    RunRequest,
    Status,
    StudyPoint,
    Validation,
)
from simcore.service.routes.auth import too_many
from simcore.service.routes.calls import Call, Caller, IdempotencyKey, Paged
from simcore.service.routes.errors import AsciiJsonResponse
from simcore.service.routes.inputs import redacted
from simcore.service.routes.run_states import refuse_expired, refuse_unended
from simcore.service.routes.submission import QueueFull, Submission
from simcore.service.store.database import DAY, Connection, Row, moment, now
from simcore.service.store.journal import event_of
from simcore.service.store.store import attached
from simcore.service.store.tables import events, runs
from simcore.service.store.usage import usage
from simcore.service.workers import queue
from simcore.service.workers.attempt import LOG, POINTS
from simcore.service.workers.supervisor import attempt_of
from simcore.units import time_left_s

router = APIRouter(tags=["runs"])

_LOG_BYTES = 2**18  # in one answer
_QUEUE_WAIT_S = 10


@router.post("/runs", status_code=201, response_model=Run)
def submit_run(call: Caller, request: RunRequest, key: IdempotencyKey = None) -> Any:
    """Once this has answered, the run is on disk, and will end whatever happens to the service."""
    if earlier := call.replay(key, payload := request.model_dump()):
        return earlier
    submission = Submission(call, request)

    def make(db: Connection) -> Run:
        before, row = usage(db, call.tenant_id), submission.enqueue(db)
        if usage(db, call.tenant_id).free_bytes <= 0:
            raise before.quota_error("this run's results")
        return Presenter(call, db)(row)

    try:
        run = call.create(key, payload, make)
    except QueueFull as full:
        message = f"Your tenant may have {full.limit} runs waiting."
        raise too_many(call, "tenant_concurrency", full.limit, message, _QUEUE_WAIT_S) from None
    call.service.dispatcher.wake()
    return AsciiJsonResponse(run, 201)  # the framework would check it again, in another thread


@router.post("/runs/validate")
def validate_run(call: Caller, request: RunRequest) -> Validation:
    """Make the checks of a submission, compile the workload for its pod, and submit nothing."""
    try:
        submission = Submission(call, request, thorough=True)
    except SimcoreError as error:
        if getattr(error, "status", 422) != 422:
            raise
        return _invalid(error)
    with call.store.db.read() as db:
        if (room := usage(db, call.tenant_id)).free_bytes <= 0:
            return _invalid(room.quota_error("this run's results"))
    facts: dict[str, Any] = warnings_json(submission.warnings) | {"points": submission.points}
    return Validation(valid=True, errors=[], gpu_total=submission.job["gpu_total"], **facts)


def _invalid(error: SimcoreError) -> Validation:
    return Validation(valid=False, errors=[Problem(**asdict(v)) for v in error.violations])


@router.get("/runs")
def list_runs(
    call: Caller,
    paging: Paged,
    status: Status | None = None,
    kind: RunKind | None = None,
    name: Line | None = None,
    search: Annotated[Line | None, Query(description="Part of the name, in any case.")] = None,
    id_prefix: Annotated[str | None, Query(pattern=r"^[0-9a-f-]{1,36}$")] = None,
) -> Page[Run]:
    """The newest first."""
    given = {"tenant_id": call.tenant_id, "status": status, "kind": kind, "name": name}
    where = [runs.c[column] == value for column, value in given.items() if value]
    if search:
        where.append(runs.c.name.icontains(search, autoescape=True))
    if id_prefix:
        where.append(runs.c.id.startswith(id_prefix))
    with call.store.db.read() as db:
        return paging.page(db, runs, Presenter(call, db), *where)


@router.get("/runs/{id}")
def read_run(call: Caller, id: str) -> Run:
    with call.store.db.read() as db:
        return Presenter(call, db)(call.find(db, runs, id, "run"))


@router.patch("/runs/{id}")
def change_run(call: Caller, id: str, change: RunChange) -> Run:
    """Rename a run, or keep its artifacts for longer or shorter."""
    with call.writing() as db:
        run = call.find(db, runs, id, "run")
        if change.keep_days:
            refuse_expired(refuse_unended(run))
            queue.keep_until(db, id, now() + change.keep_days * DAY)
        queue.move(db, run, name=change.name or run.name)
        changed = call.find(db, runs, id, "run")
        call.edited(run.name, *map(_changeable, (run, changed)))
        return Presenter(call, db)(changed)


def _changeable(run: Row) -> dict[str, Any]:
    return {"name": run.name, "expires_at": run.expires and moment(run.expires).isoformat()}


@router.post("/runs/{id}/cancel")
def cancel_run(call: Caller, id: str) -> Run:
    """One that has a worker ends a moment later. One that has ended stays as it is."""
    with call.writing() as db:
        run = call.find(db, runs, id, "run")
        if run.status == "pending":
            queue.finish(db, run, "cancelled", {}, call.store.settings.keep_days)
        elif run.status not in ENDED:
            queue.move(db, run, cancelling=True)
        status = run.status if run.status in ENDED else "cancelled"
        call.edited(run.name, {"status": run.status}, {"status": status})
        return Presenter(call, db)(call.find(db, runs, id, "run"))


@router.delete("/runs/{id}", status_code=204)
def delete_run(call: Caller, id: str) -> None:
    """Remove a run that has ended, with its artifacts."""
    with call.writing() as db:
        call.edited(refuse_unended(call.find(db, runs, id, "run")).name)
        call.store.detach(db, id)
        db.execute(runs.delete().where(runs.c.id == id))


@router.get("/runs/{id}/events")
def list_run_events(call: Caller, id: str, paging: Paged) -> Page[Event]:
    """The oldest first."""
    with call.store.db.read() as db:
        call.find(db, runs, id, "run")
        of_run = events.c.run_id == id, events.c.tenant_id == call.tenant_id
        return paging.page(
            db, events, lambda row: Event(**event_of(row)), *of_run, oldest_first=True
        )


@router.get("/runs/{id}/points")
def list_points(call: Caller, id: str) -> Page[StudyPoint]:
    """A study's, as far as it has got. All on one page; none before it starts."""
    with call.store.db.read() as db:
        refuse_expired(run := call.find(db, runs, id, "run"))
        blob = attached(db, id).get(POINTS)
    content = call.store.artifacts.read(blob.address) if blob else b"[]"
    if run.status not in ENDED:
        with suppress(OSError):
            content = (attempt_of(call.store, run).kept / POINTS).read_bytes()
    return Page(items=json.loads(content or b"[]"), next_cursor=None)


@router.get("/runs/{id}/logs")
def read_log(call: Caller, id: str, offset: Annotated[int, Query(ge=0, le=2**53)] = 0) -> Log:
    with call.store.db.read() as db:
        run = call.find(db, runs, id, "run")
        blob = attached(db, id).get(LOG) if run.status in ENDED else None
    whole = redacted(run, call.store.artifacts.read(blob.address)) if blob else b""
    content = whole[offset : offset + _LOG_BYTES]
    if run.status not in ENDED:
        with suppress(OSError), (call.store.work / id / LOG).open("rb") as file:
            file.seek(offset)
            content = file.read(_LOG_BYTES)
    complete = run.status in ENDED and len(content) < _LOG_BYTES
    text, used = codecs.utf_8_decode(content, "replace", complete)  # never half a character
    return Log(text=text, next_offset=offset + used, complete=complete)


class Presenter:
    """Turns rows into runs. What changes by the second is not in the database."""

    def __init__(self, call: Call, db: Connection) -> None:
        self.call, workers = call, call.store.settings.workers
        self._why_pending = cache(partial(queue.why_pending, db, call.tenant_id, workers))

    def __call__(self, row: Row) -> Run:
        reason = message = None
        figures = row.summary or {}
        if row.status in queue.ACTIVE:
            figures = attempt_of(self.call.store, row).read("progress") or {}
        if row.status == "pending":
            reason, message = self._why_pending()
        elif row.cancelling and row.status not in ENDED:
            reason, message = "Cancelling", "Its worker is being stopped."
        elif row.status == "starting":
            supervisor = self.call.service.dispatcher.supervisors.get(row.id)
            reason, message = "Starting", supervisor.waiting_for if supervisor else None
        elif row.errors:
            reason, message = row.errors[0]["code"], row.errors[0]["message"]
        succeeded = row.status == "succeeded"
        done, left_s = figures.get("done") or 0, None
        if row.status == "running" and done and row.kind != "study":  # its points differ too much
            left_s = time_left_s(done, (now() - row.started) / 1e6)
        return Run(
            **{key: getattr(row, key) for key in ("id", "kind", "name", "status")},
            **{key: row.job[key] for key in ("request", "pod", "workload_name")},
            **{f"{key}_at": moment(getattr(row, key)) for key in _TIMES},
            reason=reason,
            message=message,
            errors=row.errors or [],
            progress=1 if succeeded else done,
            time_left_s=left_s,
            sim_time_us=figures.get("sim_time_us"),
            attempts=row.attempt,
            summary=row.summary if succeeded else None,
            timings_s=row.timings or {},
        )


_TIMES = ("created", "started", "finished", "expires")
