"""JSON Schemas for editors. They check keys and types; ranges are left to validation."""

import inspect
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from simcore.io.records import NO_DEFAULT, Field, Record, fields_of, reader_in
from simcore.model.pod import Pod

Kind = Literal["pod", "workload", "mapping"]
Schema = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", NoneType: "null"}


def json_schema(kind: Kind) -> Schema:
    """The schema of one kind of file, in its usual spelling: the readers take more."""
    schema: Schema
    if kind == "pod":
        schema = _of_file(Pod)
    elif kind == "workload":
        from simcore.workloads.file_schema import WorkloadFile
        from simcore.workloads.jobs import JobsFile

        definitions: Schema = {}
        forms = [_of_record(form, definitions) for form in (WorkloadFile, JobsFile)]
        schema = {"$defs": dict(sorted(definitions.items())), "anyOf": forms}
    else:
        schema = {
            "description": "Which GPU each rank runs on: item i is the GPU of rank i.",
            "type": "array",
            "items": {"type": "integer", "minimum": 0, "description": "A GPU, counted from 0."},
            "uniqueItems": True,
        }
    return {"$schema": _DIALECT, **schema, "title": f"simcore {kind}"}


def _of_file(model: type[Record]) -> Schema:
    definitions: Schema = {}
    schema = _of_record(model, definitions)
    return {"$defs": dict(sorted(definitions.items())), **schema}


def _of_record(model: type[Record], definitions: Schema) -> Schema:
    fields = fields_of(model).values()
    schema = _sorted(
        {
            "additionalProperties": False,
            "description": inspect.getdoc(model),
            "properties": {},
            "required": [f.key for f in fields if f.default is NO_DEFAULT and not f.factory],
            "title": model.__name__,
            "type": "object",
        }
        | model.schema_rules()
    )
    schema["properties"] = {field.key: _sorted(_of_field(field, definitions)) for field in fields}
    return {key: value for key, value in schema.items() if value != []}


def _of_field(field: Field, definitions: Schema) -> Schema:
    schema = _of_type(field.annotation, definitions)
    if "$ref" not in schema.get("anyOf", [schema])[0]:  # a section has its own title
        schema["title"] = field.key.replace("_", " ").title()
    if field.description:
        schema["description"] = field.description
    if field.default is not NO_DEFAULT:
        schema["default"] = list(field.default) if field.default == () else field.default
    if field.max_length:
        schema["maxItems"] = field.max_length
    return schema


def _of_type(annotation: Any, definitions: Schema) -> Schema:
    if reader := reader_in(annotation):
        written = reader.schema() if inspect.isfunction(reader.schema) else reader.schema
        return dict(written) if isinstance(written, dict) else _of_type(written, definitions)
    if get_origin(annotation) in (list, tuple):
        return {"items": _of_type(get_args(annotation)[0], definitions), "type": "array"}
    if branches := [_of_type(branch, definitions) for branch in get_args(annotation)]:
        return {"anyOf": [each for branch in branches for each in branch.get("anyOf", [branch])]}
    if annotation in _TYPES:
        return {"type": _TYPES[annotation]}
    if (name := annotation.__name__) not in definitions:
        definitions[name] = {}  # it may contain itself
        definitions[name] = _of_record(annotation, definitions)
    return {"$ref": f"#/$defs/{name}"}


def _sorted(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {key: _sorted(value) for key, value in sorted(schema.items())}
    return list(map(_sorted, schema)) if isinstance(schema, list) else schema
