"""Uploaded workloads, and the bundled ones."""

import shutil
import tempfile
import zipfile
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from starlette.datastructures import UploadFile

from simcore import api, presets
from simcore.errors import read_warnings, spelling_options, warnings_json
from simcore.limits import MAX_RANKS
from simcore.model.reading import Reading
from simcore.protocol import Name, Page, Presets, WorkloadChange, WorkloadInfo, as_request_field
from simcore.service.http_errors import bad_request
from simcore.service.routes.calls import Call, Caller, IdempotencyKey, Paged
from simcore.service.routes.inputs import put_workload
from simcore.service.routes.pods import preset_pods
from simcore.service.routes.request_validation import uploaded_files
from simcore.service.store.artifact_store import Blob
from simcore.service.store.database import Connection, Row, insert, moment
from simcore.service.store.store import attach
from simcore.service.store.tables import workloads
from simcore.service.store.usage import usage
from simcore.service.workers.archives import safe_parts
from simcore.units import format_size
from simcore.workloads.inventory import inventory

router = APIRouter(tags=["workloads"])

_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "array", "items": {"type": "string", "format": "binary"}}},
}


@cache
@spelling_options(as_request_field)  # the first call is at start-up, outside any request
def bundled() -> dict[str, WorkloadInfo]:
    found = {}
    for name in presets.workload_names():
        workload = api.load_workload(path := presets.workload_path(name))
        summary = inventory(workload) | {"least_ranks": workload.ranks}
        found[name] = _info(name, name, path.stat().st_size, summary, None)
    return found


def find_workload(call: Call, connection: Connection, id: str) -> WorkloadInfo:
    return bundled().get(id) or _shown(call.find(connection, workloads, id, "workload"))


@router.get("/presets")
def list_presets() -> Presets:
    """The bundled pods and workloads. A name works wherever an id is read."""
    pods, models = list(preset_pods().values()), presets.model_names()
    return Presets(pods=pods, workloads=list(bundled().values()), models=models)


@router.post(
    "/workloads",
    status_code=201,
    response_model=WorkloadInfo,
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
    },
)
def upload_workload(
    call: Caller,
    files: Annotated[list[UploadFile], Depends(uploaded_files)],
    name: Name | None = None,
    element_bytes: Annotated[int | None, Query(ge=1, le=16)] = None,
    host_pace: bool = True,
    replicate: bool = False,
    groups: Annotated[list[str] | None, Query(max_length=64)] = None,
    widen: Annotated[int | None, Query(ge=1, le=MAX_RANKS)] = None,
    gradient_bytes: Annotated[str | None, Query(max_length=40)] = None,
    key: IdempotencyKey = None,
) -> Any:
    """A workload file, the files of a trace, or a zip or tar file of them. It is read at once."""
    reading = Reading(
        element_bytes, host_pace, replicate, groups or (), widen, gradient_bytes
    ).given
    inputs = _stored(call, files)
    ((stored_as, blob),) = inputs.items()
    if earlier := call.replay(key, payload := [name, reading, stored_as, blob.sha256]):
        return earlier
    with call.service.tasks.done({"task": "inspect", "reading": reading}, inputs) as (summary, _):
        label = (
            name or "".join(filter(str.isprintable, summary["name"]))[:200].strip() or "workload"
        )

    def make(db: Connection) -> WorkloadInfo:
        values = {"name": label, "reading": reading, "summary": summary, "size": blob.size}
        row = insert(db, workloads, tenant_id=call.tenant_id, **values)
        before = usage(db, call.tenant_id)
        attach(db, row.id, inputs)
        if usage(db, call.tenant_id).free_bytes < 0:  # it has filled since the upload began
            raise before.quota_error(f"an upload of {format_size(blob.size)}")
        return _shown(row)

    return call.create(key, payload, make)


@router.get("/workloads")
def list_workloads(call: Caller, paging: Paged) -> Page[WorkloadInfo]:
    with call.store.db.read() as db:
        return paging.page(db, workloads, _shown, workloads.c.tenant_id == call.tenant_id)


@router.get("/workloads/{id}")
def read_workload(call: Caller, id: str) -> WorkloadInfo:
    with call.store.db.read() as db:
        return find_workload(call, db, id)


@router.patch("/workloads/{id}")
def change_workload(call: Caller, id: str, change: WorkloadChange) -> WorkloadInfo:
    """Rename it. Runs keep the name that it had."""
    with call.writing() as db:
        name = call.find(db, workloads, id, "workload").name
        call.edited(name, {"name": name}, {"name": change.name})
        db.execute(workloads.update().where(workloads.c.id == id), {"name": change.name})
        return find_workload(call, db, id)


@router.delete("/workloads/{id}", status_code=204)
def delete_workload(call: Caller, id: str) -> None:
    """Runs that were submitted with it keep their copy."""
    with call.writing() as db:
        call.edited(call.find(db, workloads, id, "workload").name)
        call.store.detach(db, id)
        db.execute(workloads.delete().where(workloads.c.id == id))


def _stored(call: Call, files: list[UploadFile]) -> dict[str, Blob]:
    """As one artifact. A file's folders are dropped, so its name can lead nowhere."""
    named: dict[str, UploadFile] = {}
    for file in files:
        parts = safe_parts((file.filename or "").replace("\\", "/").rpartition("/")[2])
        if not parts or named.setdefault(parts[0], file) is not file:
            message = f"The file name {(file.filename or '')[:200]!r} is unusable or repeated."
            raise bad_request(message, "Rename the file.", field="file")
    if len(named) == 1:
        return put_workload(call, next(iter(named)), files[0].file)
    with tempfile.TemporaryFile(dir=call.store.work) as packed:
        with zipfile.ZipFile(packed, "w") as archive:
            for name in sorted(named):
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    shutil.copyfileobj(named[name].file, member)
        return put_workload(call, "trace.zip", packed)


def _shown(row: Row) -> WorkloadInfo:
    return _info(row.id, row.name, row.size, row.summary, row.created)


def _info(id: str, name: str, size: int, summary: Any, created: int | None) -> WorkloadInfo:
    summary = summary | warnings_json(read_warnings(summary))  # 0.1.0 stored no codes
    facts = {"format": summary["format"], "ranks": summary["ranks"], "summary": summary}
    return WorkloadInfo(id=id, name=name, size_bytes=size, created_at=moment(created), **facts)
