"""The job that a user's options come to, once every default is filled in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from simcore.errors import CodedWarning, InputError, option
from simcore.model.kernels import Precision
from simcore.model.pod import Pod
from simcore.model.transformer import Layer, Transformer
from simcore.workloads.llm.degrees import Degrees, resolve_degrees
from simcore.workloads.llm.options import Options, refuse_misuse
from simcore.workloads.llm.recompute import Recompute, read_recompute
from simcore.workloads.llm.software import GRAPHS, Profile, find_profile, graph_parts, read_profiles

LONGEST_DEFAULT = 8192  # sequence; models state the longest they take, not the one they train on

_TRAINED = ("bf16", "fp16", "fp8", "fp8_block", "mxfp8", "nvfp4")  # the others narrow only weights

Format = tuple[Precision, Precision | None]  # of the arithmetic, and of weights that are narrower


@dataclass(frozen=True)
class LlmJob:
    model: Transformer
    gpu: Pod
    options: Options
    profile: Profile
    degrees: Degrees
    seq_len: int
    micro_batch: int
    microbatches: int
    chunks: tuple[tuple[Layer, ...], ...]  # chunk c is on stage c mod pp
    sequence_parallel: bool
    recompute: Recompute
    graphs: frozenset[str]
    warnings: tuple[CodedWarning, ...]

    @property
    def training(self) -> bool:
        return self.options.phase == "train"

    @property
    def decoding(self) -> bool:
        return self.options.phase == "decode"

    @property
    def pace(self) -> dict[str, float]:
        """The profile's, less what `efficiency` replaces."""
        replaced = ("products", "experts", "block_experts") if self.options.efficiency else ()
        return dict(self.profile.pace) | dict.fromkeys(replaced, 1)

    @property
    def dense_format(self) -> Format:
        """Checkpoints in mxfp4 have only their experts so."""
        only_experts = self.options.precision == "mxfp4" and self.model.experts
        return _format("bf16" if only_experts else self.options.precision)

    @property
    def expert_format(self) -> Format:
        return _format(self.options.expert_precision or self.options.precision)

    @property
    def cache_format(self) -> Precision:
        narrow = not self.training and self.options.precision in _TRAINED[2:]
        return self.options.kv_precision or ("fp8" if narrow else "bf16")

    @property
    def own_experts(self) -> int:
        return -(-self.model.experts // self.degrees.ep)

    @property
    def dispatches(self) -> bool:
        """Whether tokens go to their experts. In serving, a tensor group has all its tokens."""
        tp, ep, etp = self.degrees.tp, self.degrees.ep, self.degrees.expert_tp
        return etp * ep != tp or (ep > 1 and self.training)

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
    def decode_steps(self) -> float:
        """That an iteration lasts: its new tokens, and the filling of the pipeline."""
        fewer, more = sorted((self.microbatches, self.degrees.pp))
        return self.options.new_tokens + (fewer - 1) / more if self.decoding else 0

    @property
    def model_flops(self) -> int:
        per_token = self.model.forward_flops(self.seq_len, logits=self.options.phase != "prefill")
        return self.tokens * per_token * (3 if self.training else 1)


def _format(precision: Precision) -> Format:
    return (precision, None) if precision in _TRAINED else ("bf16", precision)


def resolve_job(
    model: Transformer, gpu: Pod, given: Options, profiles: Sequence[Profile] | None = None
) -> LlmJob:
    """Raises `InputError`, with values that would work."""
    refuse_misuse(model, given)
    training = given.phase == "train"
    profile, said = find_profile(
        profiles or read_profiles(), given.framework, given.release, serving=not training
    )
    options = _settled(given, profile)
    if training and options.precision not in _TRAINED:
        raise InputError(
            f"Nothing is trained in {options.precision}.", f"Use one of {', '.join(_TRAINED)}."
        )
    seq_len = options.seq_len or min(model.context, LONGEST_DEFAULT)
    asked = degrees_of(options)
    degrees, warnings = resolve_degrees(model, asked, seq_len, options.gpus, gpu.gpu_total)
    micro_batch = options.micro_batch or (32 if options.phase == "decode" else 1)
    split = training if options.sequence_parallel is None else options.sequence_parallel
    microbatches = _microbatches(options, degrees, micro_batch)
    if microbatches == 1:
        if given.ep_overlap:
            raise InputError(
                f"{option('ep_overlap', True)} needs a second microbatch to run beside.",
                f"Split the batch, as with {option('microbatches', 2)}.",
            )
        options = replace(options, ep_overlap=False)
    return LlmJob(
        model,
        gpu,
        options,
        profile,
        degrees,
        seq_len,
        micro_batch,
        microbatches,
        chunks_of(model, options),
        sequence_parallel=split and degrees.tp > 1,
        recompute=read_recompute(options.recompute),
        graphs=_graphs(options.cuda_graphs),
        warnings=(*model.warnings, *said, *warnings),
    )


def degrees_of(options: Options) -> Degrees:
    """With a `dp` of 0 where that is left open."""
    counts = options.tp, options.pp, options.dp or 0, options.ep, options.cp
    return Degrees(*counts, options.etp, options.phase != "train", options.order == "tp-pp-dp")


def _settled(given: Options, profile: Profile) -> Options:
    """What is left open is as a named framework's recipes have it, or else plain."""
    usual: dict[str, Any] = {"zero": 1, "dispatcher": "alltoall", "imbalance": 0.1}
    usual["cuda_graphs"] = profile.habits.cuda_graphs  # they belong to its pace
    if given.framework:
        usual |= profile.habits.stated()
    if (usual.pop("whole_experts", False) and given.ep > 1) or given.whole_experts:
        usual["etp"] = 1
    return replace(
        given, **{key: value for key, value in usual.items() if getattr(given, key) is None}
    )


def _graphs(given: str | None) -> frozenset[str]:
    if not (parts := graph_parts(given)) <= {*GRAPHS}:
        raise InputError(
            f"{option('cuda_graphs')} cannot be {given!r}.",
            f"Use none, full, or some of {', '.join(GRAPHS[2:])} joined by +.",
        )
    return parts | ({"moe_router"} if "moe" in parts else set())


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


def chunks_of(model: Transformer, options: Options) -> tuple[tuple[Layer, ...], ...]:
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
