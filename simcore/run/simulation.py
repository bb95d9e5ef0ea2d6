"""A run from end to end: validate, compile, simulate, and build the result."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from simcore.compile.calibrated_range import Case, caveats, network_caveat
from simcore.compile.compiler import Compiled, compile_program
from simcore.compile.folding import folded
from simcore.compile.hardware import Hardware
from simcore.errors import CodedWarning, InputError, LimitError, ValidationError, option
from simcore.limits import MAX_FLOWS, MAX_REAL_TIME_S
from simcore.machine import most_timings
from simcore.model.arrays import distinct, members
from simcore.model.check_workload import checked
from simcore.model.fold import Fold
from simcore.model.mapping import Mapping, Placement
from simcore.model.operations import Algorithm, CustomAlgorithm
from simcore.model.pod import DEFAULT_TFLOPS, Pod
from simcore.model.symmetry import Digit
from simcore.model.workload import Workload
from simcore.results.figures import MODEL_VERSION
from simcore.results.result import Result
from simcore.run.collect import collect
from simcore.run.executor import Executor, Progress
from simcore.run.forecast import Forecast
from simcore.run.sharing import share
from simcore.run.twice_the_lanes import TwiceTheLanes
from simcore.run.windows import AmbiguousFold, run_windows
from simcore.validation import hbm_warnings, validate

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_RECORD = 450  # timings that would take as much room as what is recorded of one rank


def executor_of(comm: "Intracomm | Executor | None", *, partition: bool = True) -> Executor:
    if isinstance(comm, Executor):
        return comm
    if comm is None or comm.size == 1:
        return Executor()
    from simcore.run.mpi import MpiExecutor  # which starts MPI

    return MpiExecutor(comm, may_choose=not partition)


class Simulation:
    """A workload compiled for a pod. Making one checks all that can be checked without running."""

    def __init__(
        self,
        pod: Pod,
        workload: Workload,
        mapping: Placement = None,
        mode: str = "push",
        until_ps: int | None = None,
        algorithm: Algorithm | CustomAlgorithm = Algorithm.AUTO,
        model_version: int = MODEL_VERSION,
        shortcuts: bool = True,
        flows: bool = False,
        validated: bool = False,
    ) -> None:
        started, reading_s = time.perf_counter(), workload.reading_s
        mapping = workload.placed(mapping)
        jobs = [job[:2] for job in workload.jobs]
        ranks = workload.ranks_on(pod.gpu_total)
        if not validated and (violations := validate(pod, ranks, mapping, jobs=jobs)):
            raise ValidationError(violations)
        if workload.resize:
            workload = checked(workload.for_gpus(pod.gpu_total))
        if flows and not pod.fabric:
            raise InputError(
                f"{option('flows', True)} needs a pod with a fabric, and {pod.name} has none.",
                "Add `fabric: {}` to the pod.",
            )
        given, workload = workload, workload.preferring(algorithm)
        asked = _algorithm_warnings(given, workload, algorithm)
        if workload.kernels:
            from simcore.compile.kernel_times import with_curves  # only kernels need it

            pod = with_curves(pod)
        self.pod, self.workload, self.mode, self.until_ps = pod, workload, mode, until_ps
        self.shortcuts = shortcuts = shortcuts and not (pod.fabric or workload.jobs)
        self._most_flows = MAX_FLOWS if flows else 0
        self._tied: list[Digit] = []
        if mapping == "best" and (
            tried := Simulation(pod, workload, "linear", mode).tried_mappings()
        ):
            mapping = min(tried, key=lambda result: result.sim_time_ps).mapping
        self.mapping = mapping if isinstance(mapping, Mapping) else Mapping(range(workload.ranks))
        self._gpus = gpus = np.array(self.mapping.gpus)
        self._compile = partial(
            compile_program,
            pod,
            gpus=gpus,
            pull=mode == "pull",
            until_ps=until_ps,
            model_version=model_version,
        )
        self.compiled = (
            folded(pod, workload, gpus, self._compile)
            if shortcuts
            else self._compile(Fold(workload))
        )
        self.warnings = (
            *workload.warnings,
            *_warnings(pod, self.compiled.hardware, self.compiled.fold, mode),
            *asked,
        )
        if pod.scale_out and self.compiled.program.classes["remote"].any():
            self.warnings += (network_caveat(pod.scale_out, blocks=bool(pod.fabric)),)
        self._wired_for: str | None = None
        self.wire("rate")
        self._preprocessing_s = reading_s + time.perf_counter() - started

    def run(
        self,
        engine: str = "rate",
        seed: int = 0,
        *,
        executor: Executor | None = None,
        progress: Progress | None = None,
        time_limit_s: float = MAX_REAL_TIME_S,
    ) -> Result | None:
        """The result; None on every process of an executor but the first."""
        started, executor = time.perf_counter(), executor or Executor()
        if engine == "line" or executor.size > 1:
            self._unfold()
        self.wire(engine)
        forecast, jobs = self.forecast(engine), self.workload.jobs
        try:
            outcome = run_windows(
                forecast,
                executor,
                seed=seed,
                shortcuts=self.shortcuts,
                progress=_half_of(progress, 0) if len(jobs) > 1 else progress,
            )
        except AmbiguousFold:  # mostly within a group, so the digits between groups may stay
            self._tied.append(min(self.compiled.fold.digits, key=lambda digit: digit.stride))
            self._take(folded(self.pod, self.workload, self._gpus, self._compile, self._tied))
            self.forecast(engine).check(self.workload.name, executor, time_limit_s)
            return self.run(engine, seed, executor=executor, progress=progress)
        if not outcome.timings:
            return None
        compiled = forecast.compiled
        timeline, recording = collect(compiled, outcome, self._gpus, self.pod, self.until_ps)
        alone_ps = None
        if jobs:
            from simcore.run.alone import times_alone

            alone_ps = times_alone(forecast, self.workload, timeline, seed, _half_of(progress, 1))
        warnings = self.warnings
        if recording.links and len(recording.links.flows) == MAX_FLOWS:
            text = f"Only the first {MAX_FLOWS:,} transfers to end are recorded as flows."
            warnings += (CodedWarning("FLOWS_CUT_SHORT", text, limit=MAX_FLOWS),)
        if not len(timeline.finished_ps()):
            text = (
                f"No iteration ended on every rank before {option('until')}, so there is no "
                "tokens/s. Transfers still under way count in no figure, utilisation included."
            )
            warnings += (CodedWarning("NO_ITERATION", text),)
        return Result(
            pod=self.pod,
            workload=self.workload,
            mapping=self.mapping,
            mode=self.mode,
            engine=engine,
            seed=seed,
            until_ps=self.until_ps,
            warnings=warnings,
            folded=compiled.fold,
            algorithms=compiled.algorithms,
            protocols=compiled.protocols,
            timeline=timeline,
            recording=recording,
            alone_ps=alone_ps,
            wall_s={
                "preprocessing": self._preprocessing_s,
                "engine": time.perf_counter() - started,
                "publish": 0.0,
            },
        )

    def run_seeds(
        self,
        engine: str,
        seeds: range,
        *,
        executor: Executor,
        progress: Progress | None = None,
        time_limit_s: float = MAX_REAL_TIME_S,
    ) -> Result | None:
        """One result that holds the run of each seed."""
        if engine == "line" or (executor.size > 1 and not executor.may_choose):
            self._unfold()
        self.wire(engine)
        if len(seeds) > 1:
            self._refuse_too_many(len(seeds))
        forecast, started = self.forecast(engine, len(seeds)), time.perf_counter()
        runs = share(
            lambda seed, on, report: self.run(
                engine, seed, executor=on, progress=report, time_limit_s=time_limit_s
            ),
            seeds,
            executor,
            forecast,
            lambda on: forecast.check(self.workload.name, on, time_limit_s),
            preprocessing_s=self._preprocessing_s,
            progress=progress,
        )
        if not runs:
            return None
        rerun = TwiceTheLanes.of(runs[0], self.forecast("rate"), Simulation)
        first, *later = (replace(run, rerun=rerun) for run in runs)
        if not later:
            return first
        wall_s = first.wall_s | {"engine": time.perf_counter() - started}
        warnings = first.warnings
        if not self.compiled.program.jitters.any():
            text = "The workload has no jitter, so every seed gives the same timings."
            warnings += (CodedWarning("NO_JITTER", text),)
        return replace(first, wall_s=wall_s, warnings=warnings, later_seeds=tuple(later))

    def tried_mappings(self, progress: Progress | None = None) -> list[Result]:
        """`try_mappings`, each on the workload as it is written, in `rate` and with seed 0."""
        from simcore.run.best_mapping import try_mappings

        def run(mapping: Mapping, report: Progress) -> Result | None:
            return Simulation(self.pod, self.workload, mapping, self.mode).run(progress=report)

        run_s = self.forecast("rate").iteration_s * self.workload.repeat
        return try_mappings(self.pod, self.workload, run, run_s, progress)

    def _unfold(self) -> None:
        """Only `rate` on one partition runs a folded Program."""
        if self.compiled.fold.digits:
            self._take(self._compile(Fold(self.workload)))

    def wire(self, engine: str) -> None:
        """Gives the Program of a pod with a fabric the links that this engine simulates."""
        if self.pod.fabric and self._wired_for != engine:
            from simcore.compile.links import simulated_wiring, with_links

            wiring = simulated_wiring(self.pod, by_line=engine == "line")
            program = with_links(self.compiled.program, self.pod, wiring)
            program = replace(program, most_flows=self._most_flows)
            self.compiled = self.compiled._replace(program=program, wiring=wiring)
            self._wired_for = engine

    def _take(self, compiled: Compiled) -> None:
        program = replace(compiled.program, iterations=self.compiled.program.iterations)
        self.compiled = compiled._replace(program=program)

    def forecast(self, engine: str, seeds: int = 1) -> Forecast:
        by_line, endless = engine == "line", self.until_ps is not None
        return Forecast(self.compiled, by_line, seeds, endless, self.shortcuts and not by_line)

    def _refuse_too_many(self, seeds: int) -> None:
        """All their timings are kept. A run until a time gets its share of the room."""
        program = self.compiled.program
        ranks = self.workload.ranks
        ops = self.compiled.ops * self.compiled.fold.copies
        most = (most_timings() // seeds - ranks * _RECORD) // (ops + ranks)
        if most < (program.iterations if self.until_ps is None else 1):
            raise LimitError(
                f"{seeds:,} seeds of this run are too many: together they may time "
                f"{most_timings():,} operations in this machine's memory.",
                "Use fewer seeds, or fewer iterations.",
            )
        fewer = replace(program, iterations=min(program.iterations, most))
        self.compiled = self.compiled._replace(program=fewer)


def _half_of(progress: Progress | None, half: int) -> Progress | None:
    return progress and (lambda done, now_us: progress((half + done) / 2, now_us))


def _algorithm_warnings(
    workload: Workload, preferring: Workload, algorithm: Algorithm | CustomAlgorithm
) -> list[CodedWarning]:
    if isinstance(algorithm, CustomAlgorithm):
        text = (
            f"algorithm cannot change the time: the workload has no even {algorithm.kind.label} "
            f"on {algorithm.ranks} ranks that leaves its algorithm open."
        )
        warning = CodedWarning("ALGORITHM_WITHOUT_EFFECT", text, algorithm="custom")
        return [warning] if preferring is workload else []
    if algorithm == Algorithm.AUTO or workload.leaves_algorithm_open:
        return []
    text = (
        "algorithm cannot change the time: no collective of the workload leaves its algorithm open."
    )
    return [CodedWarning("ALGORITHM_WITHOUT_EFFECT", text, algorithm=algorithm.label)]


def _warnings(pod: Pod, hardware: Hardware, fold: Fold, mode: str) -> list[CodedWarning]:
    workload = fold.whole
    warnings = [*hbm_warnings(pod, workload.memory_need)]

    if (idle := pod.gpu_total - workload.ranks) and not workload.jobs:
        text = f"The workload leaves {idle} of the pod's {pod.gpu_total} GPUs idle."
        warnings.append(CodedWarning("IDLE_GPUS", text, idle=idle, gpus=pod.gpu_total))
    if pod.node.tflops is None and fold.workload.has_flops:
        text = (
            f"Compute is given as FLOPs and the pod has no node.tflops, so {DEFAULT_TFLOPS:g} "
            "TFLOP/s is assumed."
        )
        warnings.append(CodedWarning("TFLOPS_ASSUMED", text, tflops=DEFAULT_TFLOPS))
    of_another_gpu = workload.format not in ("simcore", "jobs") or workload.model_flops is not None
    if of_another_gpu and workload.compute_times == "fixed":
        text = (
            "The workload's compute times are fixed, so the pod's GPU played no part in them. "
            "node.speed_factor scales them."
        )
        warnings.append(CodedWarning("COMPUTE_TIMES_FIXED", text))
    if pod.node.gpu is None and any(workload.kernels):
        node = pod.node
        tflops = node.tflops or node.peak_tflops or DEFAULT_TFLOPS
        text = (
            f"The pod names no node.gpu, so kernels are timed by a B200's curves at {tflops:g} "
            f"TFLOP/s and {node.hbm_bw_gbps:g} GB/s of HBM."
        )
        warnings.append(CodedWarning("GPU_ASSUMED", text, tflops=tflops))
    return [*warnings, *caveats(pod, hardware, _extremes(fold), pull=mode == "pull")]


def _extremes(fold: Fold) -> Iterator[Case]:
    """The smallest and the largest of each kind of match: a calibration covers a range."""
    workload, matching = fold.workload, fold.matching
    size, requested = (
        workload.column(key, *matching.first_participants) for key in ("bytes", "algorithm")
    )
    kinds, kind_of = distinct(matching.type, fold.sizes, requested)
    yield from sorted(
        (kind, ranks, int(extreme), algorithm)
        for (kind, ranks, algorithm), matches in zip(kinds, members(kind_of), strict=True)
        for extreme in (size[matches].min(), size[matches].max())
    )
