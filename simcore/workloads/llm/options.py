"""What a user asks of the generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from simcore.errors import InputError, option
from simcore.io.record_errors import nearest, shown
from simcore.io.tables import native
from simcore.limits import MAX_RANKS
from simcore.model.kernels import Precision
from simcore.model.transformer import Transformer
from simcore.units import parse_size
from simcore.workloads.llm.software import Dispatcher

Order = Literal["tp-dp-pp", "tp-pp-dp"]  # through which the ranks count

_RANGES = {
    **dict.fromkeys(("tp", "pp", "dp", "ep", "etp", "cp", "gpus"), (1, MAX_RANKS)),
    **dict.fromkeys(("micro_batch", "microbatches", "new_tokens"), (1, 65_536)),
    **dict.fromkeys(("seq_len", "global_batch"), (1, 2**24)),
    **dict.fromkeys(("imbalance", "jitter"), (0, 1)),
    "interleave": (1, 64),
    "zero": (0, 3),
    "mtp_layers": (0, 8),
    "steps": (1, 10**6),
    "seed": (0, 2**63 - 1),
    "bucket_bytes": (0, 2**50),
    "efficiency": (0.01, 1),
}
OF_EXPERT_GROUPS = ("imbalance", "whole_experts", "dispatcher", "ep_overlap")
_TRAINING_ONLY = (
    "zero",
    "recompute",
    "interleave",
    "bucket_bytes",
    "mtp_layers",
    "unfused_attention",
)


@dataclass(frozen=True)
class Options:
    """As `simrun workload llm` takes them. None leaves a choice to `resolve_job`."""

    phase: Literal["train", "prefill", "decode"] = "train"
    framework: str | None = None
    release: str | None = None
    precision: Precision = "bf16"
    expert_precision: Precision | None = None
    kv_precision: Precision | None = None
    tp: int = 1
    pp: int = 1
    dp: int | None = None
    ep: int = 1
    cp: int = 1
    whole_experts: bool = False
    etp: int | None = None
    order: Order = "tp-dp-pp"
    gpus: int | None = None
    seq_len: int | None = None
    micro_batch: int | None = None
    microbatches: int | None = None
    global_batch: int | None = None
    new_tokens: int = 16
    interleave: int = 1
    stage_layers: tuple[int, ...] | None = None
    sequence_parallel: bool | None = None
    tp_overlap: bool | None = None
    dispatcher: Dispatcher | None = None
    ep_overlap: bool | None = None
    zero: int | None = None
    bucket_bytes: int = 80 * 10**6
    recompute: bool | str = False
    unfused_attention: bool = False
    mtp_layers: int = 0
    cuda_graphs: str | None = None
    imbalance: float | None = None
    seed: int = 0
    efficiency: float | None = None
    jitter: float = 0.0
    steps: int = 1


def read_options(given: Mapping[str, object], also: Sequence[str] = ()) -> dict[str, Any]:
    """Options from Python or a file, as `Options` takes them. None leaves one out.

    Raises `ValueError` with a cause and a fix. `also` are other keys that may have been meant.
    """
    import msgspec

    types, options = get_type_hints(Options), {}
    for written, value in given.items():
        name = str(written).strip().lower().replace("-", "_")
        name = "bucket_bytes" if name == "bucket" else name
        if name not in types:
            guess = nearest(name, (*types, *also))
            fix = f"Did you mean {guess!r}?" if guess else f"Use {', '.join((*also, *types))}."
            raise ValueError(f"{shown(written)} is an unknown key\n{fix}")
        if (value := native(value)) is None:
            continue
        if name == "bucket_bytes":
            value = parse_size(value)
        elif name in ("release", "recompute") and type(value) in (int, float):
            value = str(value)
        elif isinstance(value, str):
            value = value.strip().lower()
        try:
            options[name] = msgspec.convert(value, types[name], strict=False)
        except msgspec.ValidationError:
            raise ValueError(
                f"{name} cannot be {shown(value)}\nGive {_wanted(types[name])}."
            ) from None
    return options


def _wanted(kind: Any) -> str:
    """A type's values, in words."""
    if get_origin(kind) is Literal:
        return f"one of {', '.join(get_args(kind))}"
    if get_origin(kind) is tuple:
        return "a list of whole numbers"
    simple = {int: "a whole number, in digits alone", float: "a number", bool: "true or false"}
    others = (_wanted(each) for each in get_args(kind) if each is not type(None))
    return simple.get(kind) or " or ".join(others) or "a word"


def given_options(given: Mapping[str, object], also: Sequence[str] = ()) -> dict[str, Any]:
    """`read_options`, with `InputError`."""
    try:
        return read_options(given, also)
    except ValueError as error:
        cause, _, fix = str(error).partition("\n")
        raise InputError(f"{cause}.", fix) from None


def changed(options: Options) -> dict[str, object]:
    """The options that are not at their defaults."""
    values = (
        (field.name, getattr(options, field.name), field.default) for field in fields(options)
    )
    return {name: value for name, value, default in values if value != default}


def refuse_misuse(model: Transformer, options: Options) -> None:
    given = changed(options)
    for name, (low, high) in _RANGES.items():
        if name in given and not low <= getattr(options, name) <= high:
            raise InputError(f"{option(name)} cannot be {given[name]}.", f"Use {low} to {high:,}.")
    for names, applies, where in (
        (_TRAINING_ONLY, options.phase == "train", f"to {option('phase', 'train')}"),
        (["new_tokens"], options.phase == "decode", f"to {option('phase', 'decode')}"),
        (["cp"], options.phase != "decode", f"to {option('phase', 'train')} and prefill"),
        (["interleave"], options.pp > 1, f"with {option('pp', 2)} or more"),
        (OF_EXPERT_GROUPS, options.ep > 1, f"with {option('ep', 2)} or more"),
        (["etp"], not options.whole_experts, f"without {option('whole_experts', True)}"),
        (["kv_precision", "expert_precision"], options.phase != "train", "to inference"),
        (["bucket_bytes"], options.zero != 3, f"below {option('zero', 3)}"),
        (
            ["ep", "etp", "expert_precision"],
            model.experts > 0,
            f"to a model with experts, and {model.name} has none",
        ),
        (["microbatches"], not options.global_batch, f"without {option('global_batch')}"),
    ):
        for name in names:
            if name in given and not applies:
                raise InputError(f"{option(name)} applies only {where}.", "Leave it out.")
