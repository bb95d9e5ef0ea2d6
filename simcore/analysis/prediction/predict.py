"""Simulates each row of a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any, NamedTuple

from simcore import api
from simcore.analysis.prediction.cases import Case, as_column, case_of
from simcore.analysis.prediction.closed_loop import closed_loop_us
from simcore.analysis.prediction.table import Row
from simcore.compile.kernel_times import time_of
from simcore.errors import (
    CodedWarning,
    InputError,
    SimcoreError,
    Violation,
    spelling_options,
    warnings_json,
)
from simcore.io.documents import parse_document
from simcore.model.pod import Pod
from simcore.model.transformer import Transformer
from simcore.workloads.llm.generate import generate
from simcore.workloads.llm.options import Options
from simcore.workloads.llm.software import Profile
from simcore.workloads.llm.work import Work
from simcore.workloads.llm.yaml_writer import Block, Item

_SERVED = ("ttft_ms", "tpot_ms", "latency_ms")
MEASURES = ("step_s", *_SERVED)

_ON_THE_GPU = ("compute", "hbm", "host")  # parts of the critical path


class Timed(NamedTuple):
    time_us: float
    on_gpu_us: float  # of that, along the critical path
    works: dict[Work, float]  # how often the slowest stage does each


class Prediction(NamedTuple):
    row: Row
    case: Case | None = None
    times: Sequence[Timed] = ()
    measured: Mapping[str, float] = {}
    warnings: Sequence[CodedWarning] = ()
    errors: Sequence[Violation] = ()

    @property
    def figures(self) -> dict[str, float]:
        """By the names in `MEASURES`."""
        if self.case is None:
            return {}
        times_us = [timed.time_us for timed in self.times]
        return figures_of(self.case, times_us, dict(self.case.profile.pace))

    def to_dict(self) -> dict[str, Any]:
        if self.case is None:
            errors = [asdict(error) for error in self.errors]
            return {"id": self.row.id, "errors": errors}
        return {
            "id": self.row.id,
            **dict.fromkeys(_SERVED if self.case.batching else ()),
            **self.figures,
            "profile": self.case.profile.name,
            "error_pct": errors_pct(self.figures, self.measured),
            **warnings_json(self.warnings),
        }


def figures_of(
    case: Case, times_us: Sequence[float], pace: Mapping[str, float]
) -> dict[str, float]:
    if case.batching is None:
        return {"step_s": times_us[0] / 1e6}
    (first_us, step_us), later = times_us, case.output_len - 1
    if case.batching == "decode_only":
        return {"tpot_ms": step_us / 1e3}
    if case.batching == "closed_loop":
        first_us, step_us = closed_loop_us(first_us, step_us, case.clients, later, pace)
    whole_us = first_us + later * step_us
    return {"ttft_ms": first_us / 1e3, "tpot_ms": step_us / 1e3, "latency_ms": whole_us / 1e3}


def errors_pct(figures: Mapping[str, float], measured: Mapping[str, float]) -> dict[str, float]:
    return {
        key: 100 * (figures[key] / value - 1) for key, value in measured.items() if key in figures
    }


def predict(
    rows: Sequence[Row],
    models: Mapping[str, Transformer | SimcoreError],
    profiles: Sequence[Profile],
    processes: int,
) -> Iterator[Prediction]:
    """In the order of the rows. One that cannot run has `errors`."""
    one = partial(_predict, models=models, profiles=profiles)
    if min(processes, len(rows)) == 1:
        yield from map(one, rows)
        return
    pool = ProcessPoolExecutor(min(processes, len(rows)))
    try:
        yield from pool.map(one, rows)
    finally:
        pool.shutdown(cancel_futures=True)


@spelling_options(as_column)
def _predict(
    row: Row, models: Mapping[str, Transformer | SimcoreError], profiles: Sequence[Profile]
) -> Prediction:
    try:
        row.check()
        measured = {key: value for key in MEASURES if (value := row.number(key))}
        case = case_of(row, _model(row, models), profiles)
        warnings = {warning.code: warning for warning in case.warnings}
        times = []
        for terms in case.times:
            time_us = on_gpu_us = 0.0
            works: dict[Work, float] = defaultdict(float)
            for weight, options in terms:
                timed, said = _simulate(case.model, case.pod, options, profiles)
                time_us += weight * timed.time_us
                on_gpu_us += weight * timed.on_gpu_us
                for work, count in timed.works.items():
                    works[work] += weight * count
                warnings |= {warning.code: warning for warning in said if weight > 0}
            times.append(Timed(time_us, on_gpu_us, dict(works)))
    except SimcoreError as error:
        named = [replace(e, message=f"{row.place}: {e.message}") for e in error.violations]
        return Prediction(row, errors=named)
    return Prediction(row, case, times, measured, list(warnings.values()))


def _model(row: Row, models: Mapping[str, Transformer | SimcoreError]) -> Transformer:
    model = models.get(row.cells["model"].lower())
    if model is None:
        raise InputError(
            f"there is no model {row.cells['model']!r}.",
            "Add its configuration to the file of models, or name one that is there or bundled.",
        )
    if isinstance(model, SimcoreError):
        raise model
    return model


def _simulate(
    model: Transformer, pod: Pod, options: Options, profiles: Sequence[Profile]
) -> tuple[Timed, Sequence[CodedWarning]]:
    generated = generate(model, pod, options, profiles=profiles)
    workload = api.load_workload(parse_document(generated.text, model.name).data)
    result = api.simulate(pod, workload, mapping="linear")
    path_us = result.bottlenecks.critical_path_us
    on_gpu_us = sum(path_us[part] for part in _ON_THE_GPU)
    return Timed(result.sim_time_us, on_gpu_us, _slowest(generated.stages, pod)), generated.warnings


def _slowest(stages: Sequence[Block], pod: Pod) -> dict[Work, float]:
    @cache
    def works_in(item: Item) -> dict[Work, float]:
        if not isinstance(item, Block):
            return {work: 1} if isinstance(work := item["work"], Work) else {}
        works: dict[Work, float] = defaultdict(float)
        for inner in item.items:
            for work, count in works_in(inner).items():
                works[work] += item.repeat * count
        return works

    @cache
    def kernels_us(work: Work) -> float:
        return sum(time_of(pod.node, kernel)[0] for _, kernel in work.kernels)

    return max(
        map(works_in, stages), key=lambda works: sum(kernels_us(w) * n for w, n in works.items())
    )
