"""What a search finds."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from simcore.analysis.planning.runs import Runs
from simcore.analysis.planning.space import Space, layout_of
from simcore.workloads.llm.memory import fullest
from simcore.workloads.llm.options import Options

_T = TypeVar("_T")


class Candidate(NamedTuple):
    options: Options
    figures: dict[str, Any]  # as JSON


class Found(NamedTuple):
    considered: int
    candidates: list[Candidate]  # simulated


def front_of(entries: Iterable[tuple[tuple[float, float], _T]]) -> list[_T]:
    """Those that no other beats on both figures, by the first figure downwards."""
    front, fastest = [], 0.0
    for (_, speed), item in sorted(entries, key=lambda entry: entry[0], reverse=True):
        if speed > fastest:
            front.append(item)
            fastest = speed
    return front


def candidate(space: Space, runs: Runs, options: Options, **more: Any) -> Candidate:
    job, run = space.resolve(options), runs.of(options)
    tokens_per_sec = more.get("tokens_per_sec") or job.tokens * 1e6 / run.time_us
    figures = {
        "layout": layout_of(options),
        "sim_time_us": run.time_us * options.steps,
        "tokens_per_sec": tokens_per_sec,
        "tokens_per_sec_per_gpu": tokens_per_sec / space.gpus,
        "hbm_GiB": sum(fullest(job).values()) / 2**30,
        "limit": run.limit,
        "inside_share": run.inside_share,
    }
    if job.training:
        node = space.pod.node
        peak = (node.peak_tflops or 0) * node.speed_factor * 1e6 * space.gpus
        mfu = job.model_flops / (peak * run.time_us) if peak else None
        figures |= {"mfu": mfu, "extrapolated": run.extrapolated}
    return Candidate(options, figures | more)
