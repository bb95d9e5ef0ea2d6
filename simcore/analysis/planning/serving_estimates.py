"""The time of a pass in serving: simulated where it has been, and else estimated."""

from collections import Counter
from dataclasses import replace
from functools import cache, cached_property

from simcore.analysis.planning.runs import Runs
from simcore.analysis.planning.space import Space
from simcore.analysis.planning.unit_times import UnitTimes
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.layers import Layers, Unit
from simcore.workloads.llm.memory import memory_bytes
from simcore.workloads.llm.options import Options
from simcore.workloads.llm.stages import units

LARGEST_BATCH = 4096


class Pool:
    """GPUs that serve in one layout, with any size of microbatch. Times are in µs."""

    def __init__(self, options: Options, pools: "Pools") -> None:
        self.options, self._pools = options, pools
        self.job = job = pools.space.resolve(self.sized(1))
        self._stages = [Counter(units(job, stage)) for stage in range(options.pp)]
        self._estimates_us: dict[int, float] = {}
        self.simulated_us: dict[int, float] = {}

    def sized(self, batch: int) -> Options:
        return replace(self.options, micro_batch=batch)

    @cached_property
    def largest_batch(self) -> int:
        """That fits in HBM, with one answer at its end; 0 if none does."""
        batch, room = LARGEST_BATCH, self._pools.space.hbm_bytes
        more_tokens = self._pools.output_len / 2 * self.job.decoding
        for stage in range(self.options.pp):
            weights, each = memory_bytes(self.job, stage).values()
            spare = each * more_tokens / (self.job.seq_len * self.job.microbatches)
            batch = min(batch, int((room - weights - spare) // (each + 1)))
        return max(batch, 0)

    def pass_us(self, batch: int) -> float:
        """For a prefill, or for each token. The nearest run corrects an estimate."""
        if batch in self.simulated_us:
            return self.simulated_us[batch]
        if not self.simulated_us:
            return self._estimate_us(batch)
        nearest = min(self.simulated_us, key=lambda known: max(known / batch, batch / known))
        return self._estimate_us(batch) * self.simulated_us[nearest] / self._estimate_us(nearest)

    def simulate(self, batch: int) -> None:
        time_us = self._pools.runs.of(self.sized(batch)).time_us
        self.simulated_us[batch] = time_us / (self.job.decode_steps or 1)

    def _estimate_us(self, batch: int) -> float:
        """Between powers of two it is linear."""
        if batch not in self._estimates_us:
            if batch & (batch - 1):
                low = 1 << batch.bit_length() - 1
                low_us, high_us = self._estimate_us(low), self._estimate_us(2 * low)
                self._estimates_us[batch] = low_us + (high_us - low_us) * (batch / low - 1)
            else:
                self._estimates_us[batch] = self._piped_us(batch)
        return self._estimates_us[batch]

    def _piped_us(self, batch: int) -> float:
        job = self.job
        unit_us, held_bytes = self._pools.unit_us(job, batch)
        stage_us = [sum(unit_us[unit] * n for unit, n in held.items()) for held in self._stages]
        send_us = self._pools.times.of_send(job.degrees, held_bytes)
        through_us = sum(stage_us) + send_us * (len(stage_us) - 1)
        if job.decoding:
            return max(through_us, job.microbatches * max(stage_us))
        return through_us + (job.microbatches - 1) * max(*stage_us, send_us)


class Pools:
    def __init__(self, space: Space, runs: Runs, output_len: int) -> None:
        self.output_len = output_len
        self.space, self.runs, self.times = space, runs, UnitTimes(space.pod)
        self.of = cache(lambda options: Pool(options, self))
        self._known: dict[object, tuple[dict[Unit, float], int]] = {}

    def unit_us(self, job: LlmJob, batch: int) -> tuple[dict[Unit, float], int]:
        """The time of each unit, and the bytes that pass between two. Stages do not change them."""
        degrees, options = job.degrees, job.options
        split = degrees.tp, degrees.cp, degrees.ep, degrees.expert_tp, options.ep_overlap
        if (key := (*split, options.phase, batch)) not in self._known:
            layers = Layers(replace(job, micro_batch=batch))
            every: list[Unit] = ["embedding", "output", *dict.fromkeys(job.model.layers)]
            unit_us = {unit: self.times.of_block(layers.forward(unit), layers) for unit in every}
            self._known[key] = unit_us, layers.costs.held_bytes
        return self._known[key]
