"""The keys of a workload file and how their values are written."""

from collections.abc import Iterable
from typing import Annotated, Any

from simcore.io import strict
from simcore.io.record_errors import shown
from simcore.io.records import Reader, Record, field, read_list, read_record
from simcore.model.operations import COLLECTIVES, DISPATCHERS, GENERAL, OpType, names_a_file
from simcore.workloads.values import (
    Names,
    Number,
    Picoseconds,
    Ranks,
    Size,
    Text,
    Whole,
    one_of,
    read_ranks,
)

_COMMON = ("type", "name", "after", "stream", "background")
_SIZED = ("bytes", "groups", "algorithm")
_ROOTED = (OpType.BROADCAST, OpType.REDUCE, OpType.GATHER, OpType.SCATTER)
_KEYS: dict[OpType, tuple[str, ...]] = {
    OpType.COMPUTE: (
        *("duration_us", "flops", "bytes", "kernels", "host_us", "overhead_us"),
        *("jitter", "ranks", "weights", "groups"),
    ),
    OpType.HOST: ("for",),
    OpType.SEND: ("src", "dst", "shift", "bytes", "tag"),
    OpType.RECEIVE: ("shift", "bytes", "tag"),
    **dict.fromkeys(COLLECTIVES, _SIZED),
    **dict.fromkeys(_ROOTED, (*_SIZED, "root")),
    OpType.ALL_TO_ALL: (*_SIZED, "matrix", "to_weights", "from_weights", "experts_per_token"),
    OpType.BARRIER: ("groups", "algorithm"),
}
_BLOCK = ("repeat", "ranks", "ops")
TYPES = {kind: kind.label for kind in _KEYS} | {OpType.HOST: "wait"}


class Tiling(Record):
    """Groups of one shape that cover all ranks: size 2 and stride 4 give [0, 4], [1, 5], ..."""

    size: Whole = field("Ranks in each group.")
    stride: Whole = field("From one member's rank to the next.", default=1)


def _groups(value: object) -> list[list[int]] | Tiling:
    if isinstance(value, dict | Tiling):
        return read_record(Tiling, value)
    if not isinstance(value, list | tuple) or any(isinstance(item, int | str) for item in value):
        raise ValueError(
            f"{shown(value)} is not a list of groups\n"
            "Write lists of ranks, as in [[0, 1], [2, 3]], or a shape, as in {size: 2, stride: 1}."
        )
    return read_list(read_ranks, value)


Groups = Annotated[
    list[list[int]] | Tiling,
    Reader(_groups, list[list[int | str]] | Tiling),
]


def _kernel_schema() -> Any:
    from simcore.workloads import kernel_schema  # only kernels need it

    return kernel_schema


Kernels = Annotated[
    tuple[Any, ...],
    Reader(lambda value: _kernel_schema().read_kernels(value), lambda: _kernel_schema().WRITTEN),
]

_NAMED = one_of({known: known.label for known in (*GENERAL, *DISPATCHERS)})


def _algorithm(value: object) -> object:
    """An `Algorithm`, a file's name, or an `AlgorithmFile`."""
    if not isinstance(value, dict):
        return value if names_a_file(value) else _NAMED.read(value)
    from simcore.workloads.custom_algorithm import AlgorithmFile  # few workloads need it

    return read_record(AlgorithmFile, value)


def _algorithm_schema() -> Any:
    from simcore.workloads.custom_algorithm import AlgorithmFile

    file = Reader(str, {"type": "string", "pattern": r"\.(ya?ml|json)$"})
    return Annotated[str, _NAMED] | Annotated[str, file] | AlgorithmFile


_SPELT = {f"{key}_ps": f"{key}_us" for key in ("duration", "host", "overhead")} | {"awaited": "for"}


class Entry(Record):
    """An operation, which has `type`, or a block, which has `repeat` and `ops`."""

    type: Annotated[OpType, one_of(TYPES)] | None = field("What is done.", default=None)
    name: Text | None = field("For `after` and results. Default: the type.", default=None)
    after: Names | None = field(
        "Names of operations above to wait for. Default: the last foreground one.", default=None
    )
    stream: Text | None = field(
        "Runs one operation at a time. Default: `compute` for compute, else `none`.", default=None
    )
    background: strict.Flag | None = field(
        "If true, what follows does not wait for it, unless by name.", default=None
    )
    awaited: Names | None = field(
        "Wait: names to wait for, besides its `after`.", default=None, key="for"
    )
    bytes: Size | None = field(
        "As nccl-tests counts them, such as 64MiB. Compute: the memory touched.", default=None
    )
    duration_ps: Picoseconds | None = field(
        "Compute: microseconds, or a time such as 1.5ms.", default=None, key="duration_us"
    )
    flops: Number | None = field("Compute: its work, in place of a duration.", default=None)
    kernels: Kernels | None = field(
        "Compute: its work, which the pod's GPU times. Their times add up.", default=None
    )
    host_ps: Picoseconds | None = field(
        "With `kernels`: the least time in which the host launches them.",
        default=None,
        key="host_us",
    )
    overhead_ps: Picoseconds | None = field(
        "With `kernels`: the host's time that is added.", default=None, key="overhead_us"
    )
    jitter: Number | None = field("Compute: relative standard deviation.", default=None)
    ranks: Ranks | None = field("Compute, block: who runs it. Default: all.", default=None)
    weights: list[Number] | None = field(
        "Compute: multiplies the work of each member of its `groups`.", default=None
    )
    groups: Groups | None = field(
        "Collective: disjoint groups, each in ring order. Default: one of all ranks.", default=None
    )
    algorithm: Annotated[Any, Reader(_algorithm, _algorithm_schema)] | None = field(
        "Collective: a name, or your own steps, or a file of those. Default: auto.", default=None
    )
    root: Whole | None = field("An index into the group. Default: 0.", default=None)
    matrix: list[list[Size]] | None = field(
        "all_to_all: bytes from member i to member j. The diagonal is ignored.", default=None
    )
    to_weights: list[Number] | None = field(
        "all_to_all: multiplies what each member receives.", default=None
    )
    from_weights: list[Number] | None = field(
        "all_to_all: multiplies what each member sends.", default=None
    )
    experts_per_token: Whole | None = field(
        "dispatch, combine: the copies of each token that `bytes` counts.", default=None
    )
    shift: Whole | None = field(
        "Send, receive: each rank's peer is this many ranks on, wrapping round.", default=None
    )
    src: Whole | None = field("Send: the rank that sends.", default=None)
    dst: Whole | None = field("Send: the rank that receives.", default=None)
    tag: Whole | None = field("Send: tells messages apart. Default: 0.", default=None)
    repeat: Whole | None = field("Block: passes through `ops`. Default: 1.", default=None)
    ops: list["Entry"] | None = field("Block: its operations and blocks.", default=None)

    @classmethod
    def schema_rules(cls) -> dict[str, Any]:
        block = {"required": ["ops"], "propertyNames": {"enum": list(_BLOCK)}}
        operations = [
            {
                "required": ["type"],
                "properties": {"type": {"const": TYPES[kind]}},
                "propertyNames": {"enum": [*_COMMON, *keys]},
            }
            for kind, keys in _KEYS.items()
        ]
        return {"anyOf": [block, *operations]}

    def check(self, given: Iterable[str]) -> None:
        keys = [_SPELT.get(key, key) for key, value in self if value is not None]
        if self.type is not None:
            subject = f"{TYPES[self.type]} {self.name or TYPES[self.type]!r}"
            allowed = (*_COMMON, *_KEYS[self.type])
        elif self.ops is not None:
            subject, allowed = "a block", _BLOCK
        else:
            raise ValueError("this is no operation and no block\nAdd `type`, or `ops` for a block.")
        for key in keys:
            if key not in allowed:
                raise ValueError(f"{subject} takes no `{key}`\nIts keys are {', '.join(allowed)}.")
        if self.type is not None and self.after is None and "after" in given:
            raise ValueError(
                f"{subject} has an `after` with no value\n"
                "Write `after: []` to start with the iteration, or leave the key out."
            )
        if self.type is not None and (problem := _amount_problem(self.type, set(keys))):
            raise ValueError(f"{subject} {problem}")


def _amount_problem(kind: OpType, given: set[str]) -> str | None:
    """What is wrong with the keys that say how much an operation does, if anything is."""
    if kind == OpType.COMPUTE:
        if "groups" in given and "weights" not in given:
            return "takes `groups` only with `weights`\nUse `ranks` to say who runs it."
        if {"ranks", "weights"} <= given:
            return "takes no `ranks` with `weights`\nUse `groups` to say who runs it."
        if given & {"host_us", "overhead_us"} and "kernels" not in given:
            return "takes `host_us` and `overhead_us` only with `kernels`\nAdd `kernels: []`."
        ways = min(len(given & {"duration_us", "kernels"}) + bool(given & {"flops", "bytes"}), 2)
        choice = "`duration_us`, or `flops` and/or `bytes`, or `kernels`"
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

    version: strict.Version = field("Of the format.", default=1)
    name: Text | None = field("Default: the file's name.", default=None)
    ranks: Whole | None = field("Default: the pod's GPU count.", default=None)
    repeat: Whole = field("Iterations.", default=1)
    tokens: Whole | None = field("Per iteration, all ranks together.", default=None)
    model_flops: Number | None = field("Likewise: the FLOPs that count in MFU.", default=None)
    decode_steps: Number | None = field(
        "Steps of decoding that an iteration lasts; 0 for a prefill.", default=None
    )
    peak_tflops: Number | None = field(
        "For MFU: the peak of the GPU that the durations are meant for.", default=None
    )
    memory_bytes: Size | None = field(
        "The HBM that the fullest rank needs, held against the pod's hbm_GiB.", default=None
    )
    hbm_GiB: Number | None = field(
        "Of the GPU that it is meant for. Counts where the pod states none.", default=None
    )
    define: strict.Section | None = field("A place for YAML anchors.", default=None)
    ops: list[Entry] = field("Operations and blocks, in order.")
