"""The base class of everything that is read from a file, and the step from a document to one."""

import re
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from simcore.errors import InputError
from simcore.io.documents import Document
from simcore.io.file_types import name_of_data
from simcore.io.record_errors import StrayKey, explain, keys_of, shown
from simcore.units import quantity

Model = TypeVar("Model", bound=BaseModel)


class Record(BaseModel):
    """Frozen. Keys match in any letter case, and an unknown or repeated key is an error.

    A validator's `ValueError` becomes the cause in the message; after a newline it may give a fix.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants"
    )

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise explain(error, type(self), Document(fields, type(self).__name__)) from None

    # Without this mark pydantic would call `__init__` for nested records too, and the first
    # bad one would hide the others.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def stated(self) -> dict[str, Any]:
        """The fields, less the nulls that go without saying. `runtime: null` is not one."""
        fields = type(self).model_fields
        return {
            key: value
            for key, value in self
            if value is not None or fields[key].default is not None
        }

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        known = _spellings(cls)
        matched: dict[str, object] = {}
        written: dict[str, str] = {}
        for key, value in data.items():
            name = known.get(str(key).strip().lower())
            if name is None or name in matched:  # pydantic refuses it along with all else
                matched[f"{key} "] = StrayKey(cls, str(key), written.get(name or ""))
            else:
                matched[name], written[name] = value, key
        return matched


@cache
def _spellings(model: type[BaseModel]) -> dict[str, str]:
    return {key.lower(): key for key in keys_of(model)}


def _version(value: object) -> int:
    number, unit = quantity(value)
    if number == 1 and not unit:
        return 1
    if number > 1:
        raise PydanticCustomError(
            "newer_version",
            f"the file is of version {shown(value)}, and this simcore reads version 1\n"
            "Upgrade simcore.",
        )
    raise ValueError(f"there is no version {shown(value)}\nWrite `version: 1`.")


Version = Annotated[int, BeforeValidator(_version)]
"""A file's `version`. A newer one is reported alone, since it explains any unknown key."""


def parse_record(model: type[Model], document: Document) -> Model:
    """Check a document against a model. Raises one `InputError` that lists the problems."""
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        if name := name_of_data(document.data, _spellings(model)):
            wanted = re.sub(r"(?<=.)(?=[A-Z])", " ", model.__name__).lower().removesuffix(" file")
            raise InputError(
                f"{document.source} is {name}, not a simcore {wanted}.",
                f"Give a {wanted} file here, and check the order of the arguments.",
            ) from None
        raise explain(error, model, document) from None
