"""A workload file for training or serving a language model."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simcore.errors import LimitError
from simcore.limits import MAX_OPS_PER_RANK, MAX_TIMINGS
from simcore.model.pod import Pod
from simcore.model.transformer import Transformer
from simcore.units import format_size
from simcore.workloads.llm.job import Job, Options, changed, flag, settle
from simcore.workloads.llm.layers import ATTENTION_SHARE, HBM_SHARE
from simcore.workloads.llm.stages import memory_bytes
from simcore.workloads.llm.step import Step
from simcore.workloads.llm.yaml_writer import yaml_text


@dataclass(frozen=True)
class Generated:
    job: Job
    text: str
    memory_bytes: dict[str, int]  # on a GPU of the fullest stage
    warnings: tuple[str, ...]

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
            "tflops": job.tflops,
            "memory_bytes": self.memory_bytes,
            "hbm_bytes": capacity_GiB and round(capacity_GiB * 2**30),
            "warnings": list(self.warnings),
        }


def generate(
    model: Transformer, gpu: Pod, options: Options, sources: Sequence[str] = ()
) -> Generated:
    """For GPUs like those of a valid pod. Raises `InputError` or `LimitError`.

    `sources` are the model and the pod as the user named them.
    """
    job = settle(model, gpu, options)
    _refuse_excess(job, job.microbatches * len(model.layers))
    items = Step(job).items()
    _refuse_excess(job, sum(item.size for item in items))
    by_stage = (memory_bytes(job, stage) for stage in range(job.degrees.pp))
    memory = max(by_stage, key=lambda parts: sum(parts.values()))
    warnings = (*job.warnings, *_overfull(job, memory))
    header = {
        "name": _plain(f"{model.name}-{options.phase}"),
        "ranks": job.degrees.gpus,
        "repeat": options.steps,
        "tokens": job.tokens,
        "model_flops": job.model_flops,
        "peak_tflops": gpu.node.peak_tflops,
        "memory_bytes": sum(memory.values()),
        "hbm_GiB": gpu.node.hbm_GiB,
    }
    return Generated(
        job, yaml_text(_comments(job, warnings, sources), header, items), memory, warnings
    )


def _refuse_excess(job: Job, ops: int) -> None:
    most = min(
        MAX_OPS_PER_RANK,
        MAX_TIMINGS // max(job.degrees.stage_gpus * job.options.steps, job.degrees.pp),
    )
    if ops > most:
        fewer = (
            "--microbatches"
            + " or --new-tokens" * job.decoding
            + " or --steps" * (job.options.steps > 1)
        )
        raise LimitError(
            f"One iteration would have at least {ops:,} operations over its stages, and "
            f"{most:,} is the limit for a job of this size.",
            f"Use fewer {fewer}.",
        )


def _overfull(job: Job, memory: dict[str, int]) -> list[str]:
    capacity_GiB, needed = job.gpu.node.hbm_GiB, sum(memory.values())
    if capacity_GiB is None:
        return [
            f"{job.gpu.name} has no node.hbm_GiB, so the {format_size(needed)} a GPU may not fit."
        ]
    if needed <= capacity_GiB * 2**30:
        return []
    parts = ", ".join(f"{name} {format_size(size)}" for name, size in memory.items())
    return [
        f"This does not fit in HBM: a GPU needs {format_size(needed)} ({parts}) and has "
        f"{capacity_GiB:g} GiB. Try {_advice(job, memory)}."
    ]


def _advice(job: Job, memory: dict[str, int]) -> str:
    """Against the largest part, and only what is not in force already."""
    largest, options = max(memory, key=memory.__getitem__), job.options
    if largest == "KV cache":
        return "a smaller --micro-batch or a shorter --seq-len"
    if largest == "activations":
        return "--recompute, " * (not options.recompute) + "more --cp or a shorter --seq-len"
    level = 1 if largest == "optimiser" else 3
    sharding = job.training and options.zero < level and job.degrees.size("data") > 1
    degrees = [
        "--tp",
        *["--ep"] * (job.model.experts > 0),
        *["--dp"] * (job.training and options.zero >= level),
    ]
    return f"--zero {level}, or " * sharding + f"more {', '.join(degrees)} or --pp"


def _comments(job: Job, warnings: tuple[str, ...], sources: Sequence[str]) -> list[str]:
    model, gpu = map(shlex.quote, sources or (job.model.name, job.gpu.name))
    words = [f"simrun workload llm --model {model} --gpu {gpu}"]
    for name, value in changed(job.options).items():
        shown = ",".join(map(str, value)) if isinstance(value, tuple) else value
        switch = flag(name if value else f"no_{name}")
        words.append(switch if isinstance(value, bool) else f"{flag(name)} {shown}")
    paragraphs = [
        f"{job.model.parameters() / 1e9:.4g} billion parameters on {job.degrees.gpus} GPUs. Each "
        f"of {job.degrees.dp} replicas takes {job.microbatches} microbatches of "
        f"{job.micro_batch} × {job.seq_len} tokens. Durations are for {job.tflops:.4g} TFLOP/s in "
        f"matrix products, {ATTENTION_SHARE:.0%} of that in attention, and {HBM_SHARE:.0%} of "
        f"{job.gpu.node.hbm_bw_gbps:g} GB/s of HBM.",
        "Each stage has a block under `ops`; what it refers to is defined in the order of its "
        "first use. If you change a `repeat`, change `tokens` and `model_flops` to match.",
        *warnings,
    ]
    lines = [line for text in paragraphs for line in textwrap.wrap(_plain(text), 98)]
    return [_plain(" ".join(words)), "", *lines]


def _plain(text: str) -> str:
    """Names come from users' files, and must not end a comment or hold a control."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
