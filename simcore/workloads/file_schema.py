"""The keys of a workload file and how their values are written."""

import re
from collections.abc import Mapping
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

from simcore.io.record_errors import nearest, shown
from simcore.io.records import Record, Version
from simcore.limits import MAX_RANKS
from simcore.model.operations import COLLECTIVES, Algorithm, OpType
from simcore.units import parse_size, parse_time, quantity

_Member = TypeVar("_Member", bound=IntEnum)

_COMMON = ("type", "name", "after", "stream", "background")
_SIZED = ("bytes", "groups", "algorithm")
_ROOTED = (OpType.BROADCAST, OpType.REDUCE, OpType.GATHER, OpType.SCATTER)
_KEYS: dict[OpType, tuple[str, ...]] = {
    OpType.COMPUTE: ("duration_us", "flops", "bytes", "jitter", "ranks", "weights", "groups"),
    OpType.HOST: ("for",),
    OpType.SEND: ("src", "dst", "shift", "bytes", "tag"),
    OpType.RECEIVE: ("shift", "bytes", "tag"),
    **dict.fromkeys(COLLECTIVES, _SIZED),
    **dict.fromkeys(_ROOTED, (*_SIZED, "root")),
    OpType.ALL_TO_ALL: (*_SIZED, "matrix", "to_weights", "from_weights"),
    OpType.BARRIER: ("groups", "algorithm"),
}
_BLOCK = ("repeat", "ranks", "ops")
TYPES = {kind: kind.label for kind in _KEYS} | {OpType.HOST: "wait"}
_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:-|–|\.\.)\s*(\d{1,9})\s*")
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


def _one_of(members: Mapping[_Member, str]) -> PlainValidator:
    """Reads `all_reduce`, `all-reduce` and `AllReduce` alike."""
    by_letters = {label.replace("_", "").upper(): member for member, label in members.items()}
    labels = tuple(members.values())

    def read(value: object) -> _Member:
        letters = "".join(filter(str.isalnum, str(value))).upper()
        if letters not in by_letters:
            guess = nearest(str(value), labels)
            fix = f"Write one of {', '.join(labels)}."
            fix = f"Did you mean {guess!r}? {fix}" if guess else fix
            raise ValueError(f"{shown(value)} is not known\n{fix}")
        return by_letters[letters]

    return PlainValidator(read, json_schema_input_type=Literal[labels])


def _ranks(value: object) -> list[int]:
    """Ranks and ranges of them: `0-7`, or `[0-3, 8]`."""
    ranks: list[int] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        if not (isinstance(item, str) and (ends := _RANGE.fullmatch(item))):
            if not isinstance(value, list | tuple):
                fix = "Write a list, as in [0, 2], or a range, as in 0-7."
                raise ValueError(f"{shown(value)} is not allowed\n{fix}")
            ranks.append(_whole(item))
        elif 0 <= int(ends[2]) - int(ends[1]) < MAX_RANKS - len(ranks):
            ranks += range(int(ends[1]), int(ends[2]) + 1)
        else:
            raise ValueError(
                f"{item!r} runs backwards or past {MAX_RANKS:,} ranks\nWrite as in 0-7."
            )
    return ranks


Ranks = Annotated[list[int], PlainValidator(_ranks, json_schema_input_type=list[int | str] | str)]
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


_LISTS = TypeAdapter(list[Ranks])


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
    PlainValidator(_groups, json_schema_input_type=list[list[int | str]] | Tiling),
]


def _keys_by_type(schema: dict[str, Any]) -> None:
    """Lets an editor flag the keys that do not belong to an entry's type."""
    schema["anyOf"] = [{"required": ["ops"], "propertyNames": {"enum": list(_BLOCK)}}] + [
        {
            "required": ["type"],
            "properties": {"type": {"const": TYPES[kind]}},
            "propertyNames": {"enum": [*_COMMON, *keys]},
        }
        for kind, keys in _KEYS.items()
    ]


_SPELT = {"duration_ps": "duration_us", "awaited": "for"}


class Entry(Record):
    """An operation, which has `type`, or a block, which has `repeat` and `ops`."""

    model_config = ConfigDict(json_schema_extra=_keys_by_type)

    type: Annotated[OpType, _one_of(TYPES)] | None = Field(None, description="What is done.")
    name: Text | None = Field(None, description="For `after` and results. Default: the type.")
    after: Names | None = Field(
        None,
        description="Names of operations above to wait for. Default: the last foreground one.",
    )
    stream: Text | None = Field(
        None,
        description="Runs one operation at a time. Default: `compute` for compute, else `none`.",
    )
    background: bool | None = Field(
        None, description="If true, what follows does not wait for it, unless by name."
    )
    awaited: Names | None = Field(
        None, alias="for", description="Wait: names to wait for, besides its `after`."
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
    ranks: Ranks | None = Field(None, description="Compute, block: who runs it. Default: all.")
    weights: list[Number] | None = Field(
        None, description="Compute: multiplies the work of each member of its `groups`."
    )
    groups: Groups | None = Field(
        None,
        description="Collective: disjoint groups, each in ring order. Default: one of all ranks.",
    )
    algorithm: Annotated[Algorithm, _one_of({known: known.label for known in Algorithm})] | None = (
        Field(None, description="Collective: how it is carried out. Default: auto.")
    )
    root: Whole | None = Field(None, description="An index into the group. Default: 0.")
    matrix: list[list[Size]] | None = Field(
        None, description="all_to_all: bytes from member i to member j. The diagonal is ignored."
    )
    to_weights: list[Number] | None = Field(
        None, description="all_to_all: multiplies what each member receives."
    )
    from_weights: list[Number] | None = Field(
        None, description="all_to_all: multiplies what each member sends."
    )
    shift: Whole | None = Field(
        None, description="Send, receive: each rank's peer is this many ranks on, wrapping round."
    )
    src: Whole | None = Field(None, description="Send: the rank that sends.")
    dst: Whole | None = Field(None, description="Send: the rank that receives.")
    tag: Whole | None = Field(None, description="Send: tells messages apart. Default: 0.")
    repeat: Whole | None = Field(None, description="Block: passes through `ops`. Default: 1.")
    ops: list["Entry"] | None = Field(None, description="Block: its operations and blocks.")

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        given = [_SPELT.get(key, key) for key, value in vars(self).items() if value is not None]
        if self.type is not None:
            subject = f"{TYPES[self.type]} {self.name or TYPES[self.type]!r}"
            allowed = (*_COMMON, *_KEYS[self.type])
        elif self.ops is not None:
            subject, allowed = "a block", _BLOCK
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
        if "groups" in given and "weights" not in given:
            return "takes `groups` only with `weights`\nUse `ranks` to say who runs it."
        if {"ranks", "weights"} <= given:
            return "takes no `ranks` with `weights`\nUse `groups` to say who runs it."
        ways = ("duration_us" in given) + bool(given & {"flops", "bytes"})
        choice = "`duration_us`, or `flops` and/or `bytes`"
    elif kind == OpType.ALL_TO_ALL:
        ways, choice = len(given & {"bytes", "matrix"}), "`bytes` or `matrix`"
        if len(given & {"matrix", "to_weights", "from_weights"}) > 1:
            return "is made uneven twice\nKeep one of `matrix`, `to_weights` and `from_weights`."
    elif "shift" in given and given & {"src", "dst"}:
        return "names its peer twice\nKeep `src` and `dst`, or `shift`."
    else:
        peers = ("shift",) if kind == OpType.RECEIVE or "shift" in given else ("src", "dst")
        missing = [key for key in _KEYS[kind] if key in {*peers, "bytes", "for"} - given]
        return f"lacks a key\nAdd `{'` and `'.join(missing)}`." if missing else None
    return (f"lacks a key\nAdd {choice}.", None, f"is sized twice\nKeep {choice}.")[ways]


class WorkloadFile(Record):
    """A simcore workload: what each rank does in one iteration."""

    version: Version = Field(1, description="Of the format.")
    name: Text | None = Field(None, description="Default: the file's name.")
    ranks: Whole | None = Field(None, description="Default: the pod's GPU count.")
    repeat: Whole = Field(1, description="Iterations.")
    tokens: Whole | None = Field(None, description="Per iteration, all ranks together.")
    model_flops: Number | None = Field(None, description="Likewise: the FLOPs that count in MFU.")
    peak_tflops: Number | None = Field(
        None, description="For MFU: the peak of the GPU that the durations are meant for."
    )
    memory_bytes: Size | None = Field(
        None, description="The HBM that the fullest rank needs, held against the pod's hbm_GiB."
    )
    hbm_GiB: Number | None = Field(
        None, description="Of the GPU that it is meant for. Counts where the pod states none."
    )
    define: dict[str, Any] | None = Field(None, description="A place for YAML anchors.")
    ops: list[Entry] = Field(description="Operations and blocks, in order.")
