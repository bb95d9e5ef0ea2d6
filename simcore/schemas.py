"""JSON Schemas for editors. They check keys and types; ranges are left to validation."""

from typing import Any, Literal

from simcore.model.pod import Pod

Kind = Literal["pod", "workload", "mapping"]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def json_schema(kind: Kind) -> dict[str, Any]:
    """The schema of one kind of file, in its usual spelling: the readers take more."""
    schema: dict[str, Any]
    if kind == "pod":
        schema = Pod.model_json_schema()
    elif kind == "workload":
        from simcore.workloads.file_schema import WorkloadFile

        schema = WorkloadFile.model_json_schema()
    else:
        schema = {
            "description": "Which GPU each rank runs on: item i is the GPU of rank i.",
            "type": "array",
            "items": {"type": "integer", "minimum": 0, "description": "A GPU, counted from 0."},
            "uniqueItems": True,
        }
    return {"$schema": _DIALECT, **schema, "title": f"simcore {kind}"}
