"""Ends a run: its files are stored, and then one transaction makes them its artifacts."""

import io
import json
import time
from contextlib import suppress
from typing import Any

from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Connection, Row, now
from simcore.service.store.journal import ENGINE
from simcore.service.store.store import Store
from simcore.service.workers import queue
from simcore.service.workers.attempt import LOG, Attempt


def publish(store: Store, run: Row, attempt: Attempt, outcome: dict[str, Any]) -> None:
    errors = outcome.get("errors")
    status = "cancelled" if run.cancelling else "failed" if errors else "succeeded"
    progress = attempt.read("progress") or {}
    with suppress(OSError):
        for error in errors or ():
            attempt.log(f"{error['code']}: {error['message']} {error['remediation']}")
    blobs = _store_files(store, run, attempt, needed=status == "succeeded")
    timings = dict(outcome.get("timings_s", {}))
    if run.started:
        timings = {"orchestration": (run.started - run.created) / 1e6} | timings
    summary = outcome.get("summary") if status == "succeeded" else None
    with store.db.write() as connection:
        if summary:
            timings["publish"] += max(time.time() - outcome["ended"], 0)
        values = {"errors": errors if status == "failed" else None, "timings": timings}
        values["summary"] = summary or {k: progress.get(k) for k in ("sim_time_us", "done")}
        ended = queue.finish(connection, run, status, blobs, store.settings.keep_days, **values)
        if ended and status != "cancelled":
            stage = outcome.get("stage") or progress.get("stage", "orchestration")
            _emit_end_events(connection, run, summary, errors, stage, blobs)


def _store_files(store: Store, run: Row, attempt: Attempt, *, needed: bool) -> dict[str, Blob]:
    """Store what the run left. Of one that did not succeed, as much as there is room for."""
    files = {LOG: attempt.job / LOG} | {
        file.relative_to(folder).as_posix(): file
        for folder in (attempt.kept, attempt.output)
        for file in sorted(folder.rglob("*"))
        if not file.name.startswith(".")
    }
    if not needed:
        files["progress.json"] = attempt.path / "progress.json"
    blobs = {}
    with suppress(*() if needed else (OSError,)):
        for name in filter(lambda name: files[name].is_file(), files):
            with files[name].open("rb") as file:
                blobs[name] = store.artifacts.put(run.tenant_id, file)
        for name, part in (("request.json", run.job["request"]), ("pod.json", run.job["pod"])):
            if part:
                content = io.BytesIO(json.dumps(part, indent=2).encode())
                blobs[name] = store.artifacts.put(run.tenant_id, content)
    return blobs


def _emit_end_events(
    connection: Connection,
    run: Row,
    summary: dict[str, Any] | None,
    errors: list[dict[str, Any]] | None,
    stage: str,
    blobs: dict[str, Blob],
) -> None:
    size, figures = sum(blob.size for blob in blobs.values()), summary or {}
    if errors:
        error = errors[0]
        cause = {"stage": stage, "error_code": error["code"], "message": error["message"]}
        queue.emit_event(connection, run, "engine_failure", error["message"], **cause)
    queue.emit_event(
        connection, run, "simulation_completed", "Failed." if errors else "Succeeded.",
        wall_ms=(now() - run.created) // 1000, sim_ms=(figures.get("sim_time_us") or 0) / 1000,
        success=not errors, engine=ENGINE, artifacts_bytes=size,
    )  # fmt: skip
    if not errors:
        times_us = figures.get("completion_us") or {}
        queue.emit_event(
            connection, run, "results_published", "The results are published.", size_bytes=size,
            distribution={key: times_us.get(key) for key in ("p50", "p95")},
            tokens_per_sec_p95=figures.get("tokens_per_sec_p95"),
        )  # fmt: skip
