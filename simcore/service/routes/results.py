"""What runs leave: results, artifacts, reports and comparisons."""

import json
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from simcore.errors import read_warnings, warnings_json
from simcore.protocol import ENDED, Artifact, Page
from simcore.service.http_errors import HttpError, bad_request, not_found
from simcore.service.routes.calls import Call, Caller
from simcore.service.routes.inputs import attach_late, downloadable, redacted
from simcore.service.routes.run_states import refuse_expired
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Row
from simcore.service.store.store import attached
from simcore.service.store.tables import runs
from simcore.service.workers.attempt import INPUT

router = APIRouter(tags=["results"])

_REPORT = "report.html"
# A report has no script, and is kept apart from the service's pages even so.
_PAGE_POLICY = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'; sandbox"
}
_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


@router.get("/results/{id}")
def read_result(call: Caller, id: str) -> dict[str, Any]:
    """By the run's id: what `simrun run`, `scenario`, `plan` or `study` prints with `--json`."""
    run, blobs = _published(call, id)
    document = json.loads(redacted(run, call.store.artifacts.read(blobs["result.json"].address)))
    document |= warnings_json(read_warnings(document))  # 0.1.0 stored no codes
    return {"run_id": run.id, "kind": run.kind, "timings_s": run.timings, **document}


@router.get("/results/{id}/report", response_class=HTMLResponse)
def read_report(call: Caller, id: str) -> Response:
    """The page of `simrun report`. It is drawn when first asked for, and then an artifact."""
    run, blobs = _published(call, id)
    if _REPORT not in blobs:
        with (
            _task(call, "report", [(run, blobs)]) as (_, output),
            (output / _REPORT).open("rb") as f,
        ):
            blobs[_REPORT] = call.store.artifacts.put(call.tenant_id, f)
        attach_late(call, run, _REPORT, blobs[_REPORT])
    page = redacted(run, call.store.artifacts.read(blobs[_REPORT].address))
    return HTMLResponse(page, headers=_PAGE_POLICY)


@router.get("/compare")
def compare_runs(call: Caller, a: str, b: str) -> dict[str, Any]:
    """How the run `b` differs from the baseline `a`: what `simrun compare --json` prints."""
    with _task(call, "compare", _pair(call, a, b)) as (document, _):
        return dict(document)


@router.get("/compare/report", response_class=HTMLResponse)
def read_comparison_report(call: Caller, a: str, b: str) -> Response:
    with _task(call, "report", _pair(call, a, b)) as (_, output):
        return HTMLResponse((output / _REPORT).read_bytes(), headers=_PAGE_POLICY)


@router.get("/runs/{id}/artifacts")
def list_artifacts(call: Caller, id: str) -> Page[Artifact]:
    """All on one page. A run that failed or was cancelled has those that it got to."""
    blobs = downloadable(call, *_run_with_artifacts(call, id))
    items = [Artifact(name=name, size_bytes=b.size, sha256=b.sha256) for name, b in blobs.items()]
    return Page(items=items, next_cursor=None)


@router.get("/runs/{id}/artifacts/{name:path}", response_class=Response, responses=_BYTES)
def download_artifact(call: Caller, id: str, name: str) -> Response:
    run, blobs = _run_with_artifacts(call, id)
    if (blob := downloadable(call, run, blobs, only=name).get(name)) is None:
        raise not_found("artifact")
    call.store.artifacts.verify(blob.address)  # damage must show before the answer begins
    with call.writing():  # only to enter the download in the audit log
        call.edited(run.name)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2])}",
        "Content-Length": str(blob.size),
        "ETag": f'"{blob.sha256}"',
    }
    pieces = call.store.artifacts.pieces(blob.address)
    return StreamingResponse(pieces, headers=headers, media_type="application/octet-stream")


def _run_with_artifacts(call: Call, id: str) -> tuple[Row, dict[str, Blob]]:
    with call.store.db.read() as db:
        refuse_expired(run := call.find(db, runs, id, "run"))
        return run, attached(db, id)


def _published(call: Call, id: str) -> tuple[Row, dict[str, Blob]]:
    run, blobs = _run_with_artifacts(call, id)
    if run.status != "succeeded" or not blobs:
        fix = "See its errors and its log." if run.status in ENDED else "Wait until it has ended."
        raise HttpError(
            409, "NO_RESULT", f"The run has no result: its status is {run.status}.", fix
        )
    return run, blobs


def _pair(call: Call, *ids: str) -> list[tuple[Row, dict[str, Blob]]]:
    pair = [_published(call, id) for id in ids]
    if any(run.kind != "run" for run, _ in pair):
        raise bad_request("Scenarios, plans and studies cannot be compared.", "Choose two runs.")
    return pair


def _task(call: Call, task: str, results: list[tuple[Row, dict[str, Blob]]]) -> Any:
    inputs = {
        f"{INPUT}{index}/{name}": blobs[name]
        for index, (run, blobs) in enumerate(results)
        for name in ["result.h5" if run.kind == "run" else "result.json"]
    }
    names = [f"{run.id[:8]}.h5" for run, _ in results]
    job = {"task": task, "kind": results[0][0].kind, "names": names}
    return call.service.tasks.done(job, inputs)
