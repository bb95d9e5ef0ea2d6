"""The base class of everything that is read from a file, and the step from a document to one.

A field's annotation says how its value is read: by the `Reader` in an `Annotated`, as another
record, as a list or a tuple of either, or as `X | None`. msgspec stops at the first problem and
keeps no wrong value, and pydantic takes longer to import than a short run takes.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from typing import (
    Annotated,
    Any,
    NamedTuple,
    NoReturn,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from simcore.errors import InputError
from simcore.io.documents import Document
from simcore.io.file_types import name_of_data
from simcore.io.record_errors import (
    FieldPath,
    Problem,
    Problems,
    StrayKey,
    explain,
    located,
    not_allowed,
)

Model = TypeVar("Model", bound="Record")
Read = Callable[[Any], Any]

NO_DEFAULT: Any = object()
SECTION = "a section of `key: value` lines"

# The records of the document being read, with their data: what YAML aliases share is read once.
_KNOWN: ContextVar[dict[tuple[type, int], tuple[object, object]]] = ContextVar("known")


class Reader:
    """An annotation. `schema` guides editors: a JSON Schema, the type that files write, or a
    function that gives that type.

    A `ValueError` from `read` becomes the cause in the message; after a newline it may give a fix.
    """

    def __init__(self, read: Read, schema: object) -> None:
        self.read = read
        self.schema = schema


class Field(NamedTuple):
    description: str = ""
    default: Any = NO_DEFAULT
    factory: Callable[[], object] | None = None  # makes the default
    key: str = ""  # as files spell it, if not as the attribute is
    max_length: int | None = None
    annotation: Any = None


def field(description: str, **options: Any) -> Any:
    """Declares a field. The options are those of `Field`."""
    return Field(description, **options)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Record:
    """Frozen. Keys match in any letter case, and an unknown or repeated key is an error."""

    def __init__(self, /, **fields: Any) -> None:
        vars(self).update(_explained(type(self), Document(fields, type(self).__name__)))

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """What other fields supply for those that are left out or null."""
        return {}

    def check(self, given: Iterable[str]) -> None:
        """Raise `ValueError` if the fields do not go together. Those in `given` were written."""

    @classmethod
    def schema_rules(cls) -> dict[str, Any]:
        """What `check` asks, as far as a JSON Schema can say it."""
        return {}

    def stated(self) -> dict[str, Any]:
        """The fields, less the nulls that go without saying. `runtime: null` is not one."""
        fields = fields_of(type(self))
        return {
            key: value
            for key, value in self
            if value is not None or fields[key].default is not None
        }

    def to_dict(self, *, nulls: bool = True, defaults: bool = True) -> dict[str, Any]:
        """As dicts and lists. The options keep the fields that are None, or at their default."""

        def plain(value: object) -> object:
            if isinstance(value, Record):
                return value.to_dict(nulls=nulls, defaults=defaults)
            return list(map(plain, value)) if isinstance(value, tuple) else value

        usual = _layout(type(self)).defaults
        return {
            key: plain(value)
            for key, value in self
            if (nulls or value is not None) and (defaults or value != usual[key])
        }

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(vars(self).items())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self)})"

    def __setattr__(self, name: str, _: object = None) -> NoReturn:
        raise AttributeError(f"cannot change {name}: a {type(self).__name__} is frozen")

    __delattr__ = __setattr__


def parse_record(model: type[Model], document: Document) -> Model:
    """Check a document against a model. Raises one `InputError` that lists the problems."""
    try:
        return _explained(model, document)
    except InputError:
        if name := name_of_data(document.data, _layout(model).names):
            wanted = re.sub(r"(?<=.)(?=[A-Z])", " ", model.__name__).lower().removesuffix(" file")
            raise InputError(
                f"{document.source} is {name}, not a simcore {wanted}.",
                f"Give a {wanted} file here, and check the order of the arguments.",
            ) from None
        raise


def read_record(model: type[Model], data: object) -> Model:
    """Raises `ValueError`; `located` gives its problems."""
    if isinstance(data, model):
        return data
    if not isinstance(data, dict | Mapping):
        raise not_allowed(data, SECTION)
    known = _KNOWN.get({})
    if (model, id(data)) in known:
        return cast(Model, known[model, id(data)][0])
    layout = _layout(model)
    values, written, problems = dict(layout.defaults), dict[str, str](), list[Problem]()
    for key, value in data.items():
        name = layout.names.get(str(key).strip().lower())
        if name is None or name in written:
            stray = StrayKey(data, layout.keys, written.get(name or ""))
            problems.append(Problem((str(key),), stray=stray))
            continue
        written[name] = key
        try:
            values[name] = layout.readers[name](value)
        except ValueError as error:
            problems += located(error, layout.fields[name].key)
    for name, value in model.implied(values).items():
        if values[name] is None or values[name] is NO_DEFAULT:
            values[name], written[name] = value, name
    for name in layout.required:
        if name not in written:
            problems.append(Problem.missing(layout.fields[name].key))
    if problems:
        raise Problems(*problems)
    record = object.__new__(model)
    vars(record).update(values)
    record.check(written)
    known[model, id(data)] = record, data
    return record


def read_list(read: Read, items: object) -> list[Any]:
    if type(items) is not list and (
        isinstance(items, str | bytes | Mapping | Record) or not isinstance(items, Iterable)
    ):
        raise not_allowed(items, "a list")
    values, problems = [], []
    for index, item in enumerate(items):
        try:
            values.append(read(item))
        except ValueError as error:
            problems += located(error, index)
    if problems:
        raise Problems(*problems)
    return values


def fields_of(model: type[Record]) -> dict[str, Field]:
    """By attribute, in the order of their declaration."""
    return _layout(model).fields


def reader_in(annotation: Any) -> Reader | None:
    notes = get_args(annotation) if get_origin(annotation) is Annotated else ()
    return next((note for note in notes if isinstance(note, Reader)), None)


class _Layout:
    """What reading a model takes, worked out once."""

    def __init__(self, model: type[Record]) -> None:
        self.fields: dict[str, Field] = {}
        for name, annotation in get_type_hints(model, include_extras=True).items():
            given = getattr(model, name, NO_DEFAULT)
            declared = given if isinstance(given, Field) else Field(default=given)
            self.fields[name] = declared._replace(key=declared.key or name, annotation=annotation)
        fields = self.fields.items()
        self.keys = [each.key for _, each in fields]
        self.names = {each.key.lower(): name for name, each in fields}
        self.readers = {name: _read_as(each.annotation, each.max_length) for name, each in fields}
        self.defaults = {
            name: each.factory() if each.factory else each.default for name, each in fields
        }
        self.required = [name for name, value in self.defaults.items() if value is NO_DEFAULT]


_LAYOUTS: dict[type[Record], _Layout] = {}


def _layout(model: type[Record]) -> _Layout:
    return _LAYOUTS.get(model) or _LAYOUTS.setdefault(model, _Layout(model))


def _read_as(annotation: Any, max_length: int | None = None) -> Read:
    if reader := reader_in(annotation):
        return reader.read
    origin = get_origin(annotation)
    if origin is None:
        return partial(read_record, annotation)
    read = _read_as(get_args(annotation)[0])
    if origin not in (list, tuple):
        return lambda value: None if value is None else read(value)

    def read_items(items: object) -> object:
        if max_length and isinstance(items, list | tuple) and len(items) > max_length:
            raise not_allowed(items, f"a list of at most {max_length} items")
        return origin(read_list(read, items))

    return read_items


def _explained(model: type[Model], document: Document) -> Model:
    token = _KNOWN.set({})
    try:
        return read_record(model, document.data)
    except ValueError as error:
        raise explain(located(error), document, list(_places(model, ()))) from None
    except RecursionError:
        raise InputError(
            f"{document.source}: a list or a section contains itself, or nests too deep.",
            "Write something that does not contain itself.",
        ) from None
    finally:
        _KNOWN.reset(token)


def _places(annotation: Any, path: FieldPath) -> Iterator[FieldPath]:
    """Every key in a tree of models. Lists are left out: which item is meant?"""
    if isinstance(annotation, type) and issubclass(annotation, Record):
        for declared in fields_of(annotation).values():
            yield (*path, declared.key)
            yield from _places(declared.annotation, (*path, declared.key))
    elif get_origin(annotation) not in (list, tuple):
        for argument in get_args(annotation):
            yield from _places(argument, path)
