"""A workload file for training or serving a language model."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simcore.errors import CodedWarning, LimitError, option, warnings_json
from simcore.limits import MAX_DISTINCT_OPS, MAX_OPS, MAX_OPS_PER_RANK
from simcore.model.kernel_curves import curves_of, speedup_of
from simcore.model.pod import Pod
from simcore.model.transformer import Transformer
from simcore.units import format_size
from simcore.workloads.llm.job import LlmJob, resolve_job
from simcore.workloads.llm.memory import fullest
from simcore.workloads.llm.options import Options, changed
from simcore.workloads.llm.software import Profile
from simcore.workloads.llm.step import Step
from simcore.workloads.llm.yaml_writer import Block, yaml_text


@dataclass(frozen=True)
class Generated:
    job: LlmJob
    text: str
    stages: Sequence[Block]  # all that each does
    memory_bytes: dict[str, int]  # on a GPU of the fullest stage
    warnings: tuple[CodedWarning, ...]

    def to_dict(self) -> dict[str, Any]:
        job, capacity_GiB = self.job, self.job.gpu.node.hbm_GiB
        return {
            "model": job.model.name,
            "gpu": job.gpu.name,
            "phase": job.options.phase,
            "parameters": job.model.parameters(),
            "active_parameters": job.model.parameters(active=True),
            "ranks": job.degrees.gpus,
            **job.degrees.named,
            **{key: getattr(job, key) for key in ("seq_len", "micro_batch", "microbatches")},
            "stage_layers": list(map(len, job.chunks)),
            "tokens": job.tokens,
            "model_flops": job.model_flops,
            "precision": job.options.precision,
            "profile": job.profile.name,
            "memory_bytes": self.memory_bytes,
            "hbm_bytes": capacity_GiB and round(capacity_GiB * 2**30),
            **warnings_json(self.warnings),
        }


def generate(
    model: Transformer,
    gpu: Pod,
    options: Options,
    command: str = "",
    *,
    profiles: Sequence[Profile] | None = None,
) -> Generated:
    """`gpu`, a valid pod, sizes the job and checks its memory. Raises `InputError` or `LimitError`.

    `command` makes the file again, and is its first line. Without one, that line lists the options.
    """
    job = resolve_job(model, gpu, options, profiles)
    refuse_missing_precision(job)
    _refuse_excess(job, job.microbatches * len(model.layers))
    items, stages = Step(job).items()
    _refuse_excess(job, sum(item.size for item in items))
    memory = fullest(job)
    warnings = (*job.warnings, *_overfull(job, memory))
    header = {
        "name": _plain(f"{model.name}-{options.phase}"),
        "ranks": job.degrees.gpus,
        "repeat": options.steps,
        "tokens": job.tokens,
        "decode_steps": None if job.training else job.decode_steps,
        "model_flops": job.model_flops,
        "memory_bytes": sum(memory.values()),
        "hbm_GiB": gpu.node.hbm_GiB,
    }
    comments = _comments(job, warnings, command or _origin(job, options))
    return Generated(job, yaml_text(comments, header, items, job.pace), stages, memory, warnings)


def refuse_missing_precision(job: LlmJob) -> None:
    node = job.gpu.node
    for precision, _ in (job.dense_format, job.expert_format):
        speedup_of(precision, node.gpu, curves_of(node.gpu, node.kernels))


def _refuse_excess(job: LlmJob, ops: int) -> None:
    """What no machine could run. Whether memory holds the rest shows on the one that runs it."""
    degrees = job.degrees
    most = min(MAX_OPS_PER_RANK, MAX_OPS // degrees.stage_gpus, MAX_DISTINCT_OPS // degrees.pp)
    if ops > most:
        fewer = [option("microbatches")]
        if job.decoding:
            fewer.append(option("new_tokens"))
        raise LimitError(
            f"One iteration would have at least {ops:,} operations over its stages, and "
            f"{most:,} is the limit for a job of this size.",
            f"Use fewer {' or '.join(fewer)}.",
        )


def _overfull(job: LlmJob, memory: dict[str, int]) -> list[CodedWarning]:
    capacity_GiB, needed = job.gpu.node.hbm_GiB, sum(memory.values())
    if capacity_GiB is None:
        text = (
            f"{job.gpu.name} has no node.hbm_GiB, so the {format_size(needed)} a GPU may not fit."
        )
        return [CodedWarning("HBM_UNKNOWN", text, required=needed)]
    if needed <= capacity_GiB * 2**30:
        return []
    parts = ", ".join(f"{name} {format_size(size)}" for name, size in memory.items())
    text = (
        f"This does not fit in HBM: a GPU needs {format_size(needed)} ({parts}) and has "
        f"{capacity_GiB:g} GiB. Try {_advice(job, memory)}."
    )
    return [CodedWarning("HBM_EXCEEDED", text, required=needed, actual=int(capacity_GiB * 2**30))]


def _advice(job: LlmJob, memory: dict[str, int]) -> str:
    """Against the largest part, and only what is not in force already."""
    largest, zero = max(memory, key=memory.__getitem__), job.options.zero or 0
    if largest == "KV cache":
        return f"a smaller {option('micro_batch')} or a shorter {option('seq_len')}"
    if largest == "activations":
        advice = f"more {option('cp')} or a shorter {option('seq_len')}"
        return (
            advice
            if job.recompute.layers > len(job.model.layers)
            else f"{option('recompute', True)}, {advice}"
        )
    level = 1 if largest == "optimiser" else 3
    degrees = ["tp", "ep"] if job.model.experts else ["tp"]
    if job.training and zero >= level:
        degrees.append("dp")
    advice = f"more {', '.join(map(option, degrees))} or {option('pp')}"
    if job.training and zero < level and job.degrees.size("data") > 1:
        return f"{option('zero', level)}, or {advice}"
    return advice


def _origin(job: LlmJob, options: Options) -> str:
    given = {"model": job.model.name, "gpu": job.gpu.name, **changed(options)}
    return f"Generated with {', '.join(option(name, value) for name, value in given.items())}"


def _comments(job: LlmJob, warnings: tuple[CodedWarning, ...], first_line: str) -> list[str]:
    paragraphs = [
        f"{job.model.parameters() / 1e9:.4g} billion parameters on {job.degrees.gpus} GPUs. Each "
        f"of {job.degrees.dp} replicas takes {job.microbatches} microbatches of "
        f"{job.micro_batch} × {job.seq_len} tokens. The pod's GPU times the kernels; their "
        f"`times`, `host_us` and `overhead_us` hold the pace of {job.profile.name}.",
        "Each stage has a block under `ops`; what it refers to is defined in the order of its "
        "first use. If you change a `repeat`, change `tokens` and `model_flops` to match.",
        *warnings,
    ]
    lines = [line for text in paragraphs for line in textwrap.wrap(_plain(text), 98)]
    return [_plain(first_line), "", *lines]


def _plain(text: str) -> str:
    """Names come from users' files, and must not end a comment or hold a control."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
