"""The keys of a workload file and how their values are written."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from simcore.model.files.problems import nearest, shown
from simcore.model.files.records import Record, Version
from simcore.model.units import parse_size, parse_time, quantity
from simcore.model.workload import COLLECTIVES, Algorithm, OpType

_Member = TypeVar("_Member", bound=IntEnum)

_COMMON = ("type", "name", "after", "stream")
_SIZED = ("bytes", "groups", "algorithm")
_ROOTED = (OpType.BROADCAST, OpType.REDUCE, OpType.GATHER, OpType.SCATTER)
_KEYS: dict[OpType, tuple[str, ...]] = {
    OpType.COMPUTE: ("duration_us", "flops", "bytes", "jitter", "ranks"),
    OpType.SEND: ("src", "dst", "bytes", "tag"),
    **dict.fromkeys(COLLECTIVES, _SIZED),
    **dict.fromkeys(_ROOTED, (*_SIZED, "root")),
    OpType.ALL_TO_ALL: (*_SIZED, "matrix"),
    OpType.BARRIER: ("groups", "algorithm"),
}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _number(value: object) -> float:
    number, unit = quantity(value)
    if unit or abs(number) > 1e300:
        raise ValueError(f"{value!r} is {'not a plain number' if unit else 'too large'}")
    return float(number)


def _whole(value: object) -> int:
    number, unit = quantity(value)
    if unit or number.denominator != 1:
        raise ValueError(f"{value!r} is not a whole number")
    return int(number)


def _size(value: object) -> int:
    """A negative size is readable; like a negative duration, it is refused for making no sense."""
    if type(value) is int:
        return value
    number, _ = quantity(value)
    return -parse_size(str(value).strip()[1:]) if number < 0 else parse_size(value)


def _text(value: object) -> str:
    text = str(value).strip() if isinstance(value, str | int) else ""
    if not text or _UNPRINTABLE.search(text) or isinstance(value, bool):
        raise ValueError(f"{shown(value)} is not a name\nWrite one line of plain text, in quotes.")
    return text


def _one_of(members: Iterable[_Member]) -> PlainValidator:
    """Reads `all_reduce`, `all-reduce` and `AllReduce` alike."""
    by_letters = {member.name.replace("_", ""): member for member in members}
    labels = tuple(member.name.lower() for member in by_letters.values())

    def read(value: object) -> _Member:
        letters = "".join(filter(str.isalnum, str(value))).upper()
        if letters not in by_letters:
            guess = nearest(str(value), labels)
            fix = f"Did you mean {guess!r}? " * bool(guess) + f"Write one of {', '.join(labels)}."
            raise ValueError(f"{shown(value)} is not known\n{fix}")
        return by_letters[letters]

    return PlainValidator(read, json_schema_input_type=Literal[labels])


Number = Annotated[float, PlainValidator(_number, json_schema_input_type=float | str)]
Whole = Annotated[int, PlainValidator(_whole, json_schema_input_type=int | str)]
Size = Annotated[int, PlainValidator(_size, json_schema_input_type=float | str)]
Picoseconds = Annotated[
    int, PlainValidator(lambda us: round(parse_time(us, "us")), json_schema_input_type=float | str)
]
Text = Annotated[str, PlainValidator(_text, json_schema_input_type=str | int)]
Names = Annotated[
    list[Text],
    BeforeValidator(
        lambda names: names if isinstance(names, list | tuple) else [names],
        json_schema_input_type=list[Text] | Text,
    ),
]


class Tiling(Record):
    """Groups of one shape that cover all ranks: size 2 and stride 4 give [0, 4], [1, 5], ..."""

    size: Whole = Field(description="Ranks in each group.")
    stride: Whole = Field(1, description="From one member's rank to the next.")


_LISTS = TypeAdapter(list[list[Whole]])


def _groups(value: object) -> list[list[int]] | Tiling:
    if isinstance(value, dict | Tiling):
        return Tiling.model_validate(value)
    if not isinstance(value, list | tuple) or any(isinstance(item, int | str) for item in value):
        raise ValueError(
            f"{shown(value)} is not a list of groups\n"
            "Write lists of ranks, as in [[0, 1], [2, 3]], or a shape, as in {size: 2, stride: 1}."
        )
    return _LISTS.validate_python(value)


Groups = Annotated[
    list[list[int]] | Tiling,
    PlainValidator(_groups, json_schema_input_type=list[list[Whole]] | Tiling),
]


def _keys_by_type(schema: dict[str, Any]) -> None:
    """Lets an editor flag the keys that do not belong to an entry's type."""
    schema["anyOf"] = [{"required": ["ops"], "propertyNames": {"enum": ["repeat", "ops"]}}] + [
        {
            "required": ["type"],
            "properties": {"type": {"const": kind.label}},
            "propertyNames": {"enum": [*_COMMON, *keys]},
        }
        for kind, keys in _KEYS.items()
    ]


class Entry(Record):
    """An operation, which has `type`, or a block, which has `repeat` and `ops`."""

    model_config = ConfigDict(json_schema_extra=_keys_by_type)

    type: Annotated[OpType, _one_of(_KEYS)] | None = Field(None, description="What is done.")
    name: Text | None = Field(None, description="For `after` and results. Default: the type.")
    after: Names | None = Field(
        None,
        description="Names of operations above to wait for. Default: the one just above.",
    )
    stream: Text | None = Field(
        None,
        description="Runs one operation at a time. Default: `compute` for compute, else `none`.",
    )
    bytes: Size | None = Field(
        None,
        description="As nccl-tests counts them, such as 64MiB. Compute: the memory touched.",
    )
    duration_ps: Picoseconds | None = Field(
        None, alias="duration_us", description="Compute: microseconds, or a time such as 1.5ms."
    )
    flops: Number | None = Field(None, description="Compute: its work, in place of a duration.")
    jitter: Number | None = Field(None, description="Compute: relative standard deviation.")
    ranks: list[Whole] | None = Field(None, description="Compute: who runs it. Default: all.")
    groups: Groups | None = Field(
        None,
        description="Collective: disjoint groups, each in ring order. Default: one of all ranks.",
    )
    algorithm: Annotated[Algorithm, _one_of(Algorithm)] | None = Field(
        None, description="Collective: how it is carried out. Default: auto."
    )
    root: Whole | None = Field(None, description="An index into the group. Default: 0.")
    matrix: list[list[Size]] | None = Field(
        None, description="all_to_all: bytes from member i to member j. The diagonal is ignored."
    )
    src: Whole | None = Field(None, description="Send: the rank that sends.")
    dst: Whole | None = Field(None, description="Send: the rank that receives.")
    tag: Whole | None = Field(None, description="Send: tells messages apart. Default: 0.")
    repeat: Whole | None = Field(None, description="Block: passes through `ops`. Default: 1.")
    ops: list["Entry"] | None = Field(None, description="Block: its operations and blocks.")

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        given = [
            key.replace("_ps", "_us") for key, value in vars(self).items() if value is not None
        ]
        if self.type is not None:
            subject = f"{self.type.label} {self.name or self.type.label!r}"
            allowed = (*_COMMON, *_KEYS[self.type])
        elif self.ops is not None:
            subject, allowed = "a block", ("repeat", "ops")
        else:
            raise ValueError("this is no operation and no block\nAdd `type`, or `ops` for a block.")
        for key in given:
            if key not in allowed:
                raise ValueError(f"{subject} takes no `{key}`\nIts keys are {', '.join(allowed)}.")
        if self.type is not None and self.after is None and "after" in self.model_fields_set:
            raise ValueError(
                f"{subject} has an `after` with no value\n"
                "Write `after: []` to start with the iteration, or leave the key out."
            )
        if self.type is not None and (problem := _amount_problem(self.type, set(given))):
            raise ValueError(f"{subject} {problem}")
        return self


def _amount_problem(kind: OpType, given: set[str]) -> str | None:
    """What is wrong with the keys that say how much an operation does, if anything is."""
    if kind == OpType.COMPUTE:
        ways = ("duration_us" in given) + bool(given & {"flops", "bytes"})
        choice = "`duration_us`, or `flops` and/or `bytes`"
    elif kind == OpType.ALL_TO_ALL:
        ways, choice = len(given & {"bytes", "matrix"}), "`bytes` or `matrix`"
    else:
        missing = [key for key in _KEYS[kind] if key in {"src", "dst", "bytes"} - given]
        return f"lacks a key\nAdd `{'` and `'.join(missing)}`." if missing else None
    return (f"lacks a key\nAdd {choice}.", None, f"is sized twice\nKeep {choice}.")[ways]


class WorkloadFile(Record):
    """A simcore workload: what each rank does in one iteration."""

    version: Version = Field(1, description="Of the format.")
    name: Text | None = Field(None, description="Default: the file's name.")
    ranks: Whole | None = Field(None, description="Default: the pod's GPU count.")
    repeat: Whole = Field(1, description="Iterations.")
    tokens: Whole | None = Field(None, description="Per iteration, all ranks together.")
    ops: list[Entry] = Field(description="Operations and blocks, in order.")
