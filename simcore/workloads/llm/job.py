"""What a user asks for, and the job that it comes to once every default is filled in."""

from dataclasses import dataclass, fields
from itertools import accumulate
from typing import Literal

from simcore.errors import CodedWarning, InputError, option
from simcore.limits import MAX_RANKS
from simcore.model.pod import DEFAULT_TFLOPS, Pod
from simcore.model.transformer import Layer, Transformer
from simcore.workloads.llm.degrees import Degrees, resolve_degrees

LONGEST_DEFAULT = 8192  # sequence; models state the longest they take, not the one they train on

_RANGES = {
    **dict.fromkeys(("tp", "pp", "dp", "ep", "cp", "gpus"), (1, MAX_RANKS)),
    **dict.fromkeys(("micro_batch", "microbatches", "new_tokens"), (1, 65_536)),
    **dict.fromkeys(("seq_len", "global_batch"), (1, 2**24)),
    **dict.fromkeys(("imbalance", "jitter"), (0, 1)),
    "interleave": (1, 64),
    "zero": (0, 3),
    "steps": (1, 10**6),
    "seed": (0, 2**63 - 1),
    "bucket_bytes": (0, 2**50),
    "efficiency": (0.01, 1),
}
_TRAINING_ONLY = ("zero", "recompute", "interleave", "bucket_bytes")


@dataclass(frozen=True)
class Options:
    """As `simrun workload llm` takes them. None leaves a choice to `resolve_job`."""

    phase: Literal["train", "prefill", "decode"] = "train"
    tp: int = 1
    pp: int = 1
    dp: int | None = None
    ep: int = 1
    cp: int = 1
    whole_experts: bool = False
    gpus: int | None = None
    seq_len: int | None = None
    micro_batch: int | None = None
    microbatches: int | None = None
    global_batch: int | None = None
    new_tokens: int = 16
    interleave: int = 1
    stage_layers: tuple[int, ...] | None = None
    sequence_parallel: bool | None = None
    tp_overlap: bool = False
    zero: int = 1
    bucket_bytes: int = 80 * 10**6
    recompute: bool = False
    imbalance: float = 0.1
    seed: int = 0
    efficiency: float | None = None
    jitter: float = 0.0
    steps: int = 1


@dataclass(frozen=True)
class LlmJob:
    model: Transformer
    gpu: Pod
    options: Options
    degrees: Degrees
    seq_len: int
    micro_batch: int
    microbatches: int
    chunks: tuple[tuple[Layer, ...], ...]  # chunk c is on stage c mod pp
    sequence_parallel: bool
    tflops: float  # that large matrix products reach
    warnings: tuple[CodedWarning, ...]

    @property
    def training(self) -> bool:
        return self.options.phase == "train"

    @property
    def decoding(self) -> bool:
        return self.options.phase == "decode"

    @property
    def pass_tokens(self) -> int:
        """In one microbatch, on one tensor group."""
        return self.micro_batch * (1 if self.decoding else -(-self.seq_len // self.degrees.cp))

    @property
    def tokens(self) -> int:
        """In one iteration, over all ranks."""
        per_sequence = self.options.new_tokens if self.decoding else self.seq_len
        return self.degrees.dp * self.microbatches * self.micro_batch * per_sequence

    @property
    def model_flops(self) -> int:
        per_token = self.model.forward_flops(self.seq_len, logits=self.options.phase != "prefill")
        return self.tokens * per_token * (3 if self.training else 1)


def resolve_job(model: Transformer, gpu: Pod, options: Options) -> LlmJob:
    """Raises `InputError`, with values that would work."""
    _refuse_misuse(model, gpu, options)
    seq_len = options.seq_len or min(model.context, LONGEST_DEFAULT)
    asked = Degrees(
        options.tp, options.pp, options.dp or 0, options.ep, options.cp, options.whole_experts
    )
    degrees, warnings = resolve_degrees(model, asked, seq_len, options.gpus, gpu.gpu_total)
    micro_batch = options.micro_batch or (32 if options.phase == "decode" else 1)
    tflops = gpu.node.tflops or DEFAULT_TFLOPS
    if options.efficiency and gpu.node.peak_tflops:
        tflops = options.efficiency * gpu.node.peak_tflops
    elif not gpu.node.tflops:
        text = f"{gpu.name} has no node.tflops, so {tflops:g} TFLOP/s is assumed."
        warnings.append(CodedWarning("TFLOPS_ASSUMED", text, tflops=tflops))
    training = options.phase == "train"
    split = training if options.sequence_parallel is None else options.sequence_parallel
    return LlmJob(
        model,
        gpu,
        options,
        degrees,
        seq_len,
        micro_batch,
        _microbatches(options, degrees, micro_batch),
        _chunks(model, options),
        sequence_parallel=split and degrees.tp > 1,
        tflops=tflops,
        warnings=(*model.warnings, *warnings),
    )


def changed(options: Options) -> dict[str, object]:
    """The options that are not at their defaults."""
    values = (
        (field.name, getattr(options, field.name), field.default) for field in fields(options)
    )
    return {name: value for name, value, default in values if value != default}


def _refuse_misuse(model: Transformer, gpu: Pod, options: Options) -> None:
    given = changed(options)
    for name, (low, high) in _RANGES.items():
        if name in given and not low <= getattr(options, name) <= high:
            raise InputError(f"{option(name)} cannot be {given[name]}.", f"Use {low} to {high:,}.")
    for names, applies, where in (
        (_TRAINING_ONLY, options.phase == "train", f"to {option('phase', 'train')}"),
        (["new_tokens"], options.phase == "decode", f"to {option('phase', 'decode')}"),
        (["cp"], options.phase != "decode", f"to {option('phase', 'train')} and prefill"),
        (["interleave"], options.pp > 1, f"with {option('pp', 2)} or more"),
        (["imbalance", "whole_experts"], options.ep > 1, f"with {option('ep', 2)} or more"),
        (["bucket_bytes"], options.zero < 3, f"below {option('zero', 3)}"),
        (["ep"], model.experts > 0, f"to a model with experts, and {model.name} has none"),
        (["efficiency"], gpu.node.peak_tflops, f"where the {option('gpu')} has node.peak_tflops"),
        (["microbatches"], not options.global_batch, f"without {option('global_batch')}"),
    ):
        for name in names:
            if name in given and not applies:
                raise InputError(f"{option(name)} applies only {where}.", "Leave it out.")


def _microbatches(options: Options, degrees: Degrees, micro_batch: int) -> int:
    """Interleaving takes microbatches in rounds of one for each stage."""
    round_of = degrees.pp if options.interleave > 1 else 1
    name, unit, count = "microbatches", 1, options.microbatches
    if options.global_batch:
        name, unit, count = "global_batch", degrees.dp * micro_batch, options.global_batch
    if count is None:
        return -(-8 // round_of) * round_of if options.phase == "train" else degrees.pp
    if count % (step := unit * round_of):
        factors = ["dp", option("micro_batch")] if unit > 1 else []
        if round_of > 1:
            factors.append("pp, as interleaving needs")
        nearest = sorted({max(count // step, 1) * step, -(-count // step) * step})
        raise InputError(
            f"{option(name, count)} is no multiple of {step} ({' × '.join(factors)}).",
            f"Use {' or '.join(map(str, nearest))}.",
        )
    return count // unit


def _chunks(model: Transformer, options: Options) -> tuple[tuple[Layer, ...], ...]:
    layers, count = len(model.layers), options.pp * options.interleave
    if count > layers + 2:
        raise InputError(
            f"{options.pp} stages × {options.interleave} chunks is more than the {layers} layers, "
            "the embedding and the output layer.",
            f"Use {option('interleave', (layers + 2) // options.pp)} or less.",
        )
    # The two ends also hold the embedding and the output layer, so they are the last to get more.
    longer = [*range(1, count - 1), 0][: layers % count]
    even = tuple(layers // count + (chunk in longer) for chunk in range(count))
    sizes = options.stage_layers or even
    if len(sizes) != count or sum(sizes) != layers or min(sizes) < 0:
        raise InputError(
            f"{option('stage_layers')} needs {count} numbers (pp × interleave) that add up to "
            f"{layers}; it has {len(sizes)} that add up to {sum(sizes)}.",
            f"An even split is {','.join(map(str, even))}.",
        )
    return tuple(
        model.layers[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)
    )
