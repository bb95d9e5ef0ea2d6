"""Simulates layouts, each once, and keeps count of the effort."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from simcore import api
from simcore.analysis.planning.space import Space
from simcore.analysis.scale_up_score import inside_share, without_bytes
from simcore.errors import CodedWarning
from simcore.io.documents import parse_document
from simcore.model.workload import Workload
from simcore.run.simulation import Simulation
from simcore.workloads.llm.generate import Generated, generate
from simcore.workloads.llm.options import Options

# Effort is in seconds of a usual core. It is counted, not timed, so that a plan repeats anywhere.
_RUN_S, _STATEMENT_S, _OP_S, _SHORTCUT_GAIN = 0.02, 2e-4, 2e-6, 6
_LONG_S = 1.0
_FEW_ROUNDS, _FEW_PASSES = 6, 16_384  # through the pipeline; through a layer


class Run(NamedTuple):
    time_us: float
    limit: str | None
    inside_share: float | None
    extrapolated: bool = False


def workload_of(generated: Generated) -> Workload:
    return api.load_workload(parse_document(generated.text, generated.job.model.name).data)


class Runs:
    """With `unlimited`, on links of unlimited bandwidth."""

    def __init__(
        self, space: Space, mode: str, tick: Callable[[float], None], *, unlimited: bool = False
    ) -> None:
        self._space, self._mode, self._tick, self._unlimited = space, mode, tick, unlimited
        self.known: dict[Options, Run] = {}
        self.effort_s = self._fixed_s = 0.0
        self.warnings: dict[Options, tuple[CodedWarning, ...]] = {}

    def of(self, options: Options) -> Run:
        if options not in self.known:
            self.known[options] = self._step(options)
        return self.known[options]

    def _step(self, options: Options) -> Run:
        """Once a pipeline is full each round of microbatches adds the same, which two runs show."""
        job, pod = self._space.resolve(options), self._space.pod
        microbatches, stages = job.microbatches, options.pp
        folds = not (pod.fabric or pod.faults or (options.ep > 1 and job.options.imbalance))
        folds &= options.gpus == pod.gpu_total and not options.jitter
        is_short = folds and microbatches * len(job.model.layers) <= _FEW_PASSES
        if not job.training or is_short or microbatches <= _FEW_ROUNDS * stages:
            return self._simulate(options, options)
        rounds, before_s = microbatches / stages, self.effort_s
        two, three = (replace(options, global_batch=None, microbatches=n * stages) for n in (2, 3))
        short = self._simulate(two, options)
        if (self.effort_s - before_s - self._fixed_s) * rounds / 2 < _LONG_S:
            return self._simulate(options, options)
        longer = self._simulate(three, options)
        time_us = longer.time_us + (rounds - 3) * (longer.time_us - short.time_us)
        return longer._replace(time_us=time_us, extrapolated=True)

    def _simulate(self, options: Options, stands_for: Options) -> Run:
        space = self._space
        generated = generate(
            space.model, space.pod, replace(options, steps=1), profiles=space.profiles
        )
        workload = workload_of(generated)
        if self._unlimited:
            workload = without_bytes(workload)
        simulation = Simulation(space.pod, workload, "linear", self._mode)
        result = simulation.run()
        assert result
        self._fixed_s = _RUN_S + _STATEMENT_S * generated.text.count("\n")
        events_s = simulation.forecast("rate").time_s / (
            _SHORTCUT_GAIN if simulation.shortcuts else 1
        )
        self.effort_s += self._fixed_s + _OP_S * simulation.compiled.ops + events_s
        self.warnings[stands_for] = (*generated.warnings, *result.warnings)
        self._tick(self.effort_s)
        return Run(result.sim_time_us, result.bottlenecks.limit, inside_share(result))
