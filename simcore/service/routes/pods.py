"""Pods, and the models of nodes, switches and links that they can be made of."""

import time
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request
from starlette.concurrency import run_in_threadpool

from simcore import api, presets, validation
from simcore.errors import SimcoreError, ValidationError, Violation
from simcore.io.documents import Document, parse_document
from simcore.io.records import Record, parse_record
from simcore.io.text import decode_text
from simcore.model.graph_file import parse_graph
from simcore.model.pod import LinkPattern, Pod, ScaleUpNode, ScaleUpSwitch
from simcore.protocol import Design, Page, Problem, Validation, is_blank
from simcore.reports.topology_sketch import sketch
from simcore.schemas import json_schema
from simcore.service.http_errors import bad_request
from simcore.service.routes.calls import Call, Caller, IdempotencyKey, Paged
from simcore.service.routes.request_validation import check_size
from simcore.service.store.database import Connection, Row, insert, moment, now
from simcore.service.store.tables import designs

router = APIRouter(tags=["pods and models"])

_PARTS: dict[str, type[Record]] = {
    "node": ScaleUpNode,
    "switch": ScaleUpSwitch,
    "link": LinkPattern,
}
_PATHS = {"pod": "pods", "node": "nodes", "switch": "switches", "link": "links"}
_Limits = Annotated[
    Literal["standard", "extended"], Query(description="Those of a model. A pod names its own.")
]


@cache
def preset_pods() -> dict[str, Design]:
    specs = {name: _spec(api.load_pod(presets.pod_path(name))) for name in presets.pod_names()}
    return {
        name: Design(id=name, name=name, spec=spec, created_at=None, updated_at=None)
        for name, spec in specs.items()
    }


def find_design(call: Call, connection: Connection, kind: str, id: str) -> Design:
    if kind == "pod" and id in preset_pods():
        return preset_pods()[id]
    return _shown(call.find(connection, designs, id, kind, designs.c.kind == kind))


def refuse_invalid(
    call: Call, violations: list[Violation], begun_s: float, pod_id: str | None = None
) -> None:
    if violations:
        with call.store.db.write() as connection:
            call.emit(
                connection, "validation_failed", violations[0].message, pod_id=pod_id,
                errors=list(map(asdict, violations[:20])),
                duration_ms=round((time.perf_counter() - begun_s) * 1000),
            )  # fmt: skip
        raise ValidationError(violations)


@router.post(
    "/scaleup/pods/validate",
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": {"type": "object"}},
                "application/yaml": {"schema": {"type": "string"}},
            },
        }
    },
)
async def validate_pod(
    call: Caller,
    request: Request,
    ranks: Annotated[int | None, Query(ge=1, le=10**6, description="Of a workload.")] = None,
    mapping: Literal["linear"] | None = None,
) -> Validation:
    """Check a pod file, YAML or JSON in any encoding, and give it back as read, unsaved."""
    content, begun_s = await request.body(), time.perf_counter()

    def check() -> Validation:
        pod = None
        try:
            pod = _read_pod(call, parse_document(decode_text(content, "pod"), "pod"))
            refuse_invalid(call, validation.validate(pod, ranks, mapping), begun_s)
            _name(_spec(pod), "pod")
            errors = []
        except SimcoreError as error:
            errors = [Problem(**asdict(violation)) for violation in error.violations]
        total, spec = (pod.gpu_total or None, _spec(pod)) if pod else (None, None)
        return Validation(valid=not errors, errors=errors, gpu_total=total, spec=spec)

    return await run_in_threadpool(check)


@router.post("/scaleup/pods/sketch")
def sketch_pod(call: Caller, data: Annotated[dict[str, Any], Body()]) -> dict[str, Any]:
    """Where to draw the GPUs, switches and wires of a valid pod with a fabric. Nothing is saved."""
    if violations := validation.validate(pod := _read_pod(call, Document(data, "pod"))):
        raise ValidationError(violations)
    if not pod.fabric:
        raise bad_request("fabric: the pod has none.", "Add one.", field="fabric")
    return dict(sketch(pod))


@router.get("/schemas/{kind}")
def read_schema(kind: Literal["pod", "workload", "mapping"]) -> dict[str, Any]:
    """The JSON Schema of a kind of file."""
    return json_schema(kind)


def _add_routes(kind: str) -> None:
    path, example = f"/scaleup/{_PATHS[kind]}", preset_pods()["ualink-72"].spec
    about = "A pod file's content. `node`, `switch` and `link` may each be the id of a model."
    if kind != "pod":
        about, example = f"The `{kind}` section of a pod file.", example[kind]
    body = Body(description=f"{about} See /v1/schemas/pod.", examples=[example])
    of_kind = designs.c.kind == kind

    @router.post(path, name=f"create_{kind}", status_code=201, response_model=Design)
    def create(
        call: Caller,
        data: Annotated[dict[str, Any], body],
        limits: _Limits = "standard",
        key: IdempotencyKey = None,
    ) -> Any:
        if earlier := call.replay(key, payload := [data, limits]):
            return earlier
        values = _checked(call, kind, data, limits) | {"tenant_id": call.tenant_id, "kind": kind}
        return call.create(key, payload, lambda db: _shown(insert(db, designs, **values)))

    @router.get(path, name=f"list_{_PATHS[kind]}")
    def list_(call: Caller, paging: Paged) -> Page[Design]:
        with call.store.db.read() as db:
            return paging.page(db, designs, _shown, of_kind, designs.c.tenant_id == call.tenant_id)

    @router.get(path + "/{id}", name=f"read_{kind}")
    def read(call: Caller, id: str) -> Design:
        with call.store.db.read() as db:
            return find_design(call, db, kind, id)

    @router.put(path + "/{id}", name=f"update_{kind}")
    def update(
        call: Caller, id: str, data: Annotated[dict[str, Any], body], limits: _Limits = "standard"
    ) -> Design:
        """Replace it. Pods made of a model, and runs made of a pod, keep what they copied."""
        with call.store.db.read() as db:
            call.find(db, designs, id, kind, of_kind)
        values = _checked(call, kind, data, limits, id)
        with call.writing() as db:
            before = call.find(db, designs, id, kind, of_kind)
            call.edited(before.name, before.spec, values["spec"])
            db.execute(designs.update().where(designs.c.id == id), values)
            return find_design(call, db, kind, id)

    @router.delete(path + "/{id}", name=f"delete_{kind}", status_code=204)
    def delete(call: Caller, id: str) -> None:
        with call.writing() as db:
            call.edited(call.find(db, designs, id, kind, of_kind).name)
            db.execute(designs.delete().where(designs.c.id == id))


def _checked(
    call: Call, kind: str, data: dict[str, Any], limits: str, id: str | None = None
) -> dict[str, Any]:
    begun_s, record = time.perf_counter(), Record()
    if kind == "pod":
        violations = validation.validate(record := _read_pod(call, Document(data, kind)))
    else:
        record = parse_record(_PARTS[kind], Document(data, kind))
        violations = validation.validate_part(kind, record, extended=limits == "extended")
    refuse_invalid(call, violations, begun_s, id if kind == "pod" else None)
    return {"name": _name(spec := _spec(record), kind), "spec": spec, "updated": now()}


def _name(spec: dict[str, Any], kind: str) -> str:
    name: str = spec.get("name") or kind
    if len(name) > 200 or not name.isprintable() or is_blank(name):
        cause = "it is blank" if is_blank(name) else "this is no name"
        raise bad_request(f"name: {cause}.", "Use 1 to 200 printable characters.", field="name")
    return name


def _read_pod(call: Call, document: Document) -> Pod:
    check_size(document.data)  # with a file's aliases written out
    if isinstance(data := document.data, dict):
        with call.store.db.read() as db:
            models = {
                key: find_design(call, db, kind, value).spec
                for key, value in data.items()
                if (kind := key.strip().lower()) in _PARTS and isinstance(value, str)
            }
        if isinstance(fabric := data.get("fabric"), dict) and isinstance(fabric.get("links"), str):
            models["fabric"] = fabric | {"links": parse_graph(fabric["links"], "fabric.links")}
        document = Document(data | models, document.source, document.lines)
    return parse_record(Pod, document)


def _spec(record: Record) -> dict[str, Any]:
    """What strict JSON cannot hold is invalid anyway, and becomes text."""

    def plain(value: object) -> object:
        if isinstance(value, Record):
            return _spec(value)
        if isinstance(value, tuple):
            return list(map(plain, value))
        return validation.reported(value) if not isinstance(value, str) else value

    return {key: plain(value) for key, value in record.stated().items()}


def _shown(row: Row) -> Design:
    times = {"created_at": moment(row.created), "updated_at": moment(max(row.created, row.updated))}
    return Design(id=row.id, name=row.name, spec=row.spec, **times)


for _kind in _PATHS:
    _add_routes(_kind)
