"""The whole of a calibration: the fit, its check on sizes it has not seen, and the new pod."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

from simcore.analysis.calibration.accuracy import LARGE_B, Errors, simulated_us
from simcore.analysis.calibration.fit import Fit, fit
from simcore.analysis.calibration.points import MeasuredCase, MeasuredPoint, curves
from simcore.compile.calibrated_range import fingerprint
from simcore.compile.hardware import Hardware
from simcore.errors import CodedWarning, MeasurementError
from simcore.model.pod import Pod, with_fields
from simcore.model.runtime import BOUNDS, Calibration, Measured, Runtime
from simcore.units import format_size

# No fit is offered past these, in per cent. Real systems stay well under each.
_WORST_MEDIAN, _WORST_P90, _WORST_CURVE = 10, 40, 35


@dataclass(frozen=True)
class Calibrated:
    """The three lists of times are in the order of `points`."""

    pod: Pod
    start: Runtime
    fit: Fit
    points: Sequence[MeasuredPoint]
    before_us: list[float]
    after_us: list[float]
    held_out_us: list[float]  # each from a fit to the other half of the sizes

    def errors(self) -> dict[str, Errors]:
        stages = {"before": self.before_us, "after": self.after_us, "held_out": self.held_out_us}
        return {stage: Errors.of(self.points, times) for stage, times in stages.items()}

    def errors_by_collective(self) -> dict[str, Errors]:
        rows = list(zip(self.points, self.after_us, strict=True))
        return {
            name: Errors.of(*zip(*(r for r in rows if r[0].case.collective == name), strict=True))
            for name in sorted({point.case.collective for point in self.points})
        }

    def outliers(self) -> list[CodedWarning]:
        """A warning that names the measurements which the fit has all but ignored."""
        missed = {
            f"{case.collective} of {format_size(case.size_bytes)} on {case.gpus} GPUs": case
            for (case, measured_us), time_us in zip(self.points, self.after_us, strict=True)
            if not 0.5 < time_us / measured_us < 2
        }
        if not missed:
            return []
        listed = list(missed)[:5]
        cases = [missed[name]._asdict() for name in listed]
        if len(missed) > 5:
            listed.append(f"and {len(missed) - 5} more")
        text = f"The fit is off by more than a factor of 2 for {'; '.join(listed)}."
        return [CodedWarning("FIT_OUTLIERS", text, cases=cases, count=len(missed))]

    def to_dict(self) -> dict[str, Any]:
        errors = self.errors_by_collective()
        return {
            "pod": self.pod.name,
            "error_pct": {stage: asdict(summary) for stage, summary in self.errors().items()},
            "error_pct_by_collective": {name: asdict(summary) for name, summary in errors.items()},
            "start": dict(self.start),
            "runtime": dict(self.fit.runtime),
            "undetermined": list(self.fit.undetermined),
            "bounded": list(self.fit.bounded),
            "at_bounds": list(self.fit.at_bounds),
            "rows": [
                {**point.case._asdict(), "measured_us": point.time_us, "simulated_us": time_us}
                for point, time_us in zip(self.points, self.after_us, strict=True)
            ],
        }


def calibrate(
    pod: Pod,
    points: Sequence[MeasuredPoint],
    *,
    data: str,
    fresh: bool = False,
    progress: Callable[[float, float], None] | None = None,
) -> Calibrated:
    """Fit a valid pod's runtime, from its present values or, if `fresh`, from the typical ones.

    `data` names the measurements. Raises `MeasurementError` if the model cannot follow them.
    """
    start = pod.runtime or Runtime()
    if fresh:
        start = start.with_typical_library()
    runs, total = count(1), 3 * len({point.case for point in points})

    def tick() -> None:
        if progress:
            progress(next(runs) / total, 0)

    before_us = simulated_us(pod, points, tick)
    best = fit(Hardware.of(pod), points, start)
    fitted = with_fields(pod, {"runtime": best.runtime, "calibration": None})
    after_us = simulated_us(fitted, points, tick)
    errors = Errors.of(points, after_us)
    if misfit := next(_misfits(points, after_us, errors, best), None):
        raise MeasurementError(
            f"{data}: no runtime makes {pod.name} follow these times: {misfit}.",
            "Check that the pod's links and delays are the machine's, that every run is from that "
            "one machine and stayed on its fabric, and that nothing else was running on it.",
        )

    # Neighbouring sizes fall in different halves, and curves start in each half by turns.
    odd = {
        MeasuredCase(*curve, size)
        for turn, (curve, sizes) in enumerate(curves(points).items())
        for size in sizes[turn % 2 :: 2]
    }
    unseen_us = predicted_us(pod, points, start, odd.__contains__, tick)
    unseen_us |= predicted_us(pod, points, start, lambda case: case not in odd, tick)

    record = Calibration(
        pod=pod.name,
        fingerprint=fingerprint(fitted, Hardware.of(fitted)),
        data=data,
        measurements=errors.count,
        **{
            f"{key}_error_pct": round(getattr(errors, key), 1) for key in ("median", "p90", "worst")
        },
        range=tuple(
            Measured(
                collective=name,
                gpus=gpus,
                algorithm=forced,
                smallest_B=sizes[0],
                largest_B=sizes[-1],
            )
            for (name, gpus, forced), sizes in curves(points).items()
        ),
    )
    fitted = with_fields(fitted, {"calibration": record})
    held_out_us = [unseen_us[point] for point in points]
    return Calibrated(fitted, start, best, points, before_us, after_us, held_out_us)


def predicted_us(
    pod: Pod,
    points: Sequence[MeasuredPoint],
    start: Runtime,
    hidden: Callable[[MeasuredCase], bool],
    tick: Callable[[], None] = lambda: None,
) -> dict[MeasuredPoint, float]:
    """The engine's times for the `hidden` points, after a fit to the others."""
    seen = [point for point in points if not hidden(point.case)]
    unseen = [point for point in points if hidden(point.case)]
    fitted = with_fields(pod, {"runtime": fit(Hardware.of(pod), seen, start).runtime})
    return dict(zip(unseen, simulated_us(fitted, unseen, tick), strict=True))


def _misfits(
    points: Sequence[MeasuredPoint], times_us: list[float], errors: Errors, best: Fit
) -> Iterator[str]:
    """A robust fit passes over a whole bad run, so each curve and its large end are judged too."""
    parts: dict[str, list[tuple[MeasuredPoint, float]]] = {}
    for point, time_us in zip(points, times_us, strict=True):
        curve = f"{point.case.collective} on {point.case.gpus} GPUs"
        parts.setdefault(curve, []).append((point, time_us))
        if point.case.size_bytes >= LARGE_B:
            parts.setdefault(f"{curve} from 64 MiB", []).append((point, time_us))
    for name, rows in parts.items():
        if len(rows) > 1 and (off := Errors.of(*zip(*rows, strict=True)).median) > _WORST_CURVE:
            yield f"the best is off by {off:.0f} % in the median for {name}"
    if errors.median > _WORST_MEDIAN or errors.p90 > _WORST_P90:
        yield f"the best is off by {errors.median:.0f} % in the median, {errors.p90:.0f} % at P90"
    for name in ("simple_efficiency", "p2p_efficiency"):
        if name in best.at_bounds and getattr(best.runtime, name) < BOUNDS[name].high / 2:
            yield f"they are slower than the least {name} allows"
