"""The figures of one run, which follow from its inputs and its timings."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from simcore.errors import CodedWarning, warnings_json
from simcore.model.arrays import Ints
from simcore.model.fold import Fold
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.results import statistics
from simcore.results.bottlenecks import Bottlenecks
from simcore.results.rank_timings import Timeline
from simcore.results.recording import Recording
from simcore.units import format_time
from simcore.validation import hbm_violation

# Goes up with every deliberate change to the timings that a given input yields.
MODEL_VERSION = 2

_MOST_POINTS = 200


class Rerun(Protocol):
    """The same run with twice the lanes."""

    @property
    def saving(self) -> float | None: ...


class SavedRerun(NamedTuple):
    saving: float | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunFigures:
    """All of a `Result` but its file."""

    pod: Pod
    workload: Workload
    mapping: Mapping
    mode: str
    engine: str
    seed: int
    until_ps: int | None
    warnings: tuple[CodedWarning, ...]
    folded: Fold | None = None  # which ranks were alike, if that is known
    algorithms: NDArray[np.int8]  # of each match of `fold`
    protocols: NDArray[np.int8]  # likewise
    timeline: Timeline
    recording: Recording
    wall_s: dict[str, float]
    alone_ps: Ints | None = None  # job × (iterations, their time), had each the pod to itself
    model_version: int = MODEL_VERSION
    later_seeds: tuple[Self, ...] = ()
    rerun: Rerun | None = None  # of the first seed

    @property
    def seeds(self) -> tuple[Self, ...]:
        """The run of each seed, in order. This one is the first."""
        return self, *self.later_seeds

    @cached_property
    def fold(self) -> Fold:
        return self.folded or Fold(self.workload)

    @cached_property
    def bottlenecks(self) -> Bottlenecks:
        """Why it took that long."""
        pull, overfull = self.mode == "pull", hbm_violation(self.pod, self.workload.memory_need)
        run = self.recording, self.pod, self.mapping, self.sim_time_ps, pull, overfull
        saving = partial(getattr, self.rerun, "saving", None)
        return Bottlenecks(*run, self.workload.has_unsimulated, saving)

    @property
    def links(self) -> list[dict[str, Any]] | None:
        """A record for each link of a fabric that was used; None without a fabric."""
        links = self.bottlenecks.links
        return links.records() if links else None

    @property
    def flows(self) -> list[dict[str, Any]]:
        """A record for each transfer of a run with `flows`, in the order in which they ended."""
        from simcore.results.flows import flow_records

        return flow_records(self.recording.links, self.workload, self.mapping)

    @cached_property
    def jobs(self) -> list[dict[str, Any]]:
        """A record for each job of a workload that lists several."""
        if not self.workload.jobs:
            return []
        from simcore.results.jobs import job_records

        links = self.bottlenecks.links
        return job_records(self.workload, self.mapping, self.timeline, self.alone_ps, links)

    @cached_property
    def straddling(self) -> list[dict[str, Any]]:
        """The collectives that lose time to a slow boundary inside their groups."""
        if self.pod.pod_total == 1 and not self.pod.fabric:
            return []
        from simcore.results.straddling import straddling

        return straddling(self.pod, self.fold, self.mapping, self._timeline)

    @property
    def software(self) -> str:
        """`typical`, `calibrated`, `custom` or `ideal`."""
        return self.pod.software

    @property
    def memory_bytes(self) -> int | None:
        """The HBM that the fullest rank needs, if the workload says."""
        return self.workload.memory_bytes

    @property
    def fits_hbm(self) -> bool | None:
        """None where the need or the capacity is not stated."""
        return self.workload.memory_need.fits(self.pod)

    @cached_property
    def digest(self) -> str:
        """SHA-256 over the start and end of every operation on every rank."""
        return self.timeline.digest()

    @property
    def sim_time_ps(self) -> int:
        return self.until_ps or int(self.timeline.iteration_end_ps.max())

    @property
    def sim_time_us(self) -> float:
        return self.sim_time_ps / 1e6

    @cached_property
    def iteration_end_ps(self) -> Ints:
        """When each iteration that every rank has finished ended."""
        return self.timeline.finished_ps()

    @property
    def iterations(self) -> int:
        return len(self.iteration_end_ps)

    @property
    def tokens_per_sec(self) -> float | None:
        """Of the finished iterations; None without tokens, or if they took no time."""
        last_ps = int(self.iteration_end_ps.max(initial=0))
        if self.workload.tokens is None or not last_ps:
            return None
        return self.workload.tokens * self.iterations * 10**12 / last_ps

    @property
    def tokens_per_sec_per_gpu(self) -> float | None:
        """Over the GPUs that have a rank."""
        return None if (total := self.tokens_per_sec) is None else total / self.workload.ranks

    @property
    def tokens_over_time(self) -> list[dict[str, float]]:
        """`tokens_per_sec` since the point before, at the end of every k-th iteration."""
        if self.tokens_per_sec is None or self.workload.tokens is None:
            return []
        stride = -(-self.iterations // _MOST_POINTS)
        counts = [*range(stride, self.iterations, stride), self.iterations]
        # Iterations that end in the same instant make one point.
        done = {0: 0} | {int(self.iteration_end_ps[count - 1]): count for count in counts}
        return [
            {
                "time_us": end_ps / 1e6,
                "tokens_per_sec": self.workload.tokens
                * (count - before)
                * 10**12
                / (end_ps - start_ps),
            }
            for (start_ps, before), (end_ps, count) in pairwise(done.items())
        ]

    @property
    def ttft_ms(self) -> float | None:
        """The time to the first token, of a prefill that waits for no other."""
        return self._iteration_ms if self.workload.decode_steps == 0 else None

    @property
    def tpot_ms(self) -> float | None:
        """The time for each later token, with no prefill in between."""
        count, time_ms = self.workload.decode_steps, self._iteration_ms
        return time_ms / count if count and time_ms else None

    @property
    def _iteration_ms(self) -> float | None:
        return int(self.iteration_end_ps[-1]) / 1e9 / self.iterations if self.iterations else None

    @property
    def mfu(self) -> float | None:
        """Model FLOPs utilisation: the model's FLOPs a second, over the peak of the ranks' GPUs."""
        flops = self.workload.model_flops
        tflops = (self.pod.node if self.workload.kernels else self.workload).peak_tflops
        last_ps = int(self.iteration_end_ps.max(initial=0))
        if flops is None or tflops is None or not last_ps:
            return None
        flops_per_ps = self.workload.ranks * tflops * self.pod.node.speed_factor
        return flops * self.iterations / (flops_per_ps * last_ps)

    @property
    def compute_times(self) -> str | None:
        """`pod` if its GPU timed the compute, `fixed` if it played no part, `mixed`, or None."""
        return self.workload.compute_times

    @property
    def recorded_us(self) -> float | None:
        """Of a profile: how long one iteration really took."""
        return None if (ps := self.workload.recorded_ps) is None else ps / 1e6

    @property
    def transfers(self) -> int:
        return int(self.timeline.traffic["received_transfers"].sum())

    @property
    def bytes_moved(self) -> int:
        return int(self.timeline.traffic["received_bytes"].sum())

    @cached_property
    def completion_us(self) -> dict[str, float | None]:
        """`p50`, `p95`, `p99` and `max` over the communication operations."""
        durations_ps = np.repeat(self._completions_ps, self.fold.weights, axis=1)
        return statistics.percentiles(durations_ps[durations_ps >= 0])

    @cached_property
    def ops(self) -> list[dict[str, Any]]:
        """By name: `name`, `type`, `count`, `mean_us`, `max_us`, `algorithms`, `protocols`."""
        return statistics.by_name(
            self.fold, self._timeline, self._completions_ps, self.algorithms, self.protocols
        )

    @property
    def utilisation(self) -> dict[str, dict[str, float]]:
        """`mean` and `max` over the ranks, of `port_out`, `port_in`, `hbm_read`, `hbm_write`."""
        return statistics.utilisation(self.timeline, self.sim_time_ps)

    def timings_ps(self, rank: int) -> Ints:
        """A rank's iteration × operation × (start, end); -1 where not reached."""
        spans = self.timeline.spans_ps[rank].view()
        spans.flags.writeable = False
        return spans

    def to_dict(self, *, flows: bool = True) -> dict[str, Any]:
        """The result as JSON, as `simrun run` prints it."""
        gpus = list(self.mapping)
        return {
            "pod": self.pod.name,
            "workload": self.workload.name,
            "gpu_total": self.pod.gpu_total,
            "ranks": self.workload.ranks,
            "mapping": "linear" if gpus == list(range(len(gpus))) else gpus,
            **{key: getattr(self, key) for key in _REPORTED},
            **warnings_json(self.warnings),
            "wall_s": dict(self.wall_s),
            "seeds": [{key: getattr(run, key) for key in _OF_EACH_SEED} for run in self.seeds],
            **self.bottlenecks.to_dict(),
            **({"flows": rows} if flows and self.recording.links and (rows := self.flows) else {}),
        }

    @cached_property
    def completions_ps(self) -> Ints:
        """Iteration × match; -1 where unfinished."""
        return self.fold.spread(self._completions_ps)

    @cached_property
    def _timeline(self) -> Timeline:
        """This and the next: of the fold's representatives."""
        return self.timeline.of_ranks(self.fold.representatives)

    @cached_property
    def _completions_ps(self) -> Ints:
        return statistics.completions(self.fold.matching, self._timeline)

    def _repr_html_(self) -> str:
        from simcore.io.tables import html_of

        took = f"{self.workload.name} on {self.pod.name} takes {format_time(self.sim_time_us)}."
        return html_of(f"{took} {self.bottlenecks.verdict}", self.ops)

    def __repr__(self) -> str:
        return (
            f"<Result of {self.workload.name!r} on {self.pod.name!r}: {self.sim_time_us} µs, "
            f"digest {self.digest[:12]}>"
        )


_OF_EACH_SEED = ("seed", "digest", "sim_time_us", "tokens_per_sec", "completion_us")
_REPORTED = (
    *("software", "compute_times", "memory_bytes", "fits_hbm"),
    *("mode", "engine", "seed", "model_version", "digest", "sim_time_us", "iterations"),
    *("tokens_per_sec", "tokens_per_sec_per_gpu", "tokens_over_time", "mfu", "recorded_us"),
    *("ttft_ms", "tpot_ms"),
    *("transfers", "bytes_moved", "completion_us", "utilisation", "ops", "jobs", "straddling"),
)
