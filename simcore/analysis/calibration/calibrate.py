"""The whole of a calibration: the fit, its check on sizes it has not seen, and the new pod."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, NamedTuple

from simcore.analysis.calibration.accuracy import LARGE_B, Errors, simulated_us
from simcore.analysis.calibration.fit import Fit, fit
from simcore.analysis.calibration.network_fit import NetworkFit, fit_cluster
from simcore.analysis.calibration.points import MeasuredCase, MeasuredPoint, curves
from simcore.compile.calibrated_range import fingerprint
from simcore.compile.hardware import Hardware
from simcore.errors import CodedWarning, MeasurementError, option
from simcore.model.pod import Pod, with_fields
from simcore.model.runtime import BOUNDS, Calibration, Measured, Runtime
from simcore.units import format_size

# No fit is offered past these, in per cent. Real systems stay well under each.
_WORST_MEDIAN, _WORST_P90, _WORST_CURVE = 10, 40, 35
_WORST_NETWORK, _WORST_LARGE = 30, 15  # medians: of all sizes, and of the largest

_Row = tuple[MeasuredPoint, float]  # with its simulated time


@dataclass(frozen=True)
class Calibrated:
    """The three lists of times are in the order of `points`."""

    pod: Pod
    start: Runtime
    fit: Fit
    network: NetworkFit | None  # if any run crossed it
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
            name: _errors([row for row in rows if row[0].case.collective == name])
            for name in sorted({point.case.collective for point in self.points})
        }

    def outliers(self) -> list[CodedWarning]:
        """A warning that names the measurements which the fit has all but ignored."""
        missed = {
            f"{case.collective} of {format_size(case.size_bytes)} on {case.where}": case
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
            "scale_out": self.network and self.network._asdict(),
            "rows": [
                {**point.case._asdict(), "measured_us": point.time_us, "simulated_us": time_us}
                for point, time_us in zip(self.points, self.after_us, strict=True)
            ],
        }


class _Fitted(NamedTuple):
    pod: Pod
    runtime: Fit
    network: NetworkFit | None


def calibrate(
    pod: Pod,
    points: Sequence[MeasuredPoint],
    *,
    data: str,
    fresh: bool = False,
    progress: Callable[[float, float], None] | None = None,
) -> Calibrated:
    """Fit a valid pod's runtime, from its present values or, if `fresh`, from the typical ones.

    Runs between pods then fit its `scale_out`. `data` names the measurements.
    Raises `MeasurementError` if the model cannot follow them.
    """
    start = pod.runtime or Runtime()
    if fresh:
        start = start.with_typical_library()
    runs, total = count(1), 3 * len({point.case for point in points})

    def tick() -> None:
        if progress:
            progress(next(runs) / total, 0)

    before_us = simulated_us(pod, points, tick)
    fitted, best, network = _fit(pod, points, start)
    after_us = simulated_us(fitted, points, tick)
    rows = list(zip(points, after_us, strict=True))
    inside = [row for row in rows if row[0].case.pods == 1]
    if misfit := next(_misfits(inside, best), None):
        raise MeasurementError(
            f"{data}: no runtime makes {pod.name} follow these times: {misfit}.",
            "Check that the pod's links and delays are the machine's, that every run is from that "
            "one machine and stayed on its fabric, and that nothing else was running on it.",
        )
    across = [row for row in rows if row[0].case.pods > 1]
    if network and (misfit := next(_network_misfits(across, network), None)):
        assert pod.scale_out
        nics, example = pod.scale_out.nics or pod.node.gpu_count, "scale_out.nics=4"
        raise MeasurementError(
            f"{data}: these runs crossed a network, and the pod's, with {nics} NICs of "
            f"{pod.scale_out.nic_gbps:g} Gb/s a node, cannot follow them: {misfit}.",
            f"Give the machine's nics, nic_gbps and transport, as with {option('set', example)}.",
        )

    # Neighbouring sizes fall in different halves, and curves start in each half by turns.
    odd = {
        curve._replace(size_bytes=size)
        for turn, (curve, sizes) in enumerate(curves(points).items())
        for size in sizes[turn % 2 :: 2]
    }
    unseen_us = predicted_us(pod, points, start, odd.__contains__, tick)
    unseen_us |= predicted_us(pod, points, start, lambda case: case not in odd, tick)

    if inside:
        fitted = with_fields(fitted, {"calibration": _record(fitted, inside, data)})
    if network:
        fitted = with_fields(fitted, {"scale_out.fitted_to": data})
    held_out_us = [unseen_us[point] for point in points]
    return Calibrated(fitted, start, best, network, points, before_us, after_us, held_out_us)


def _fit(pod: Pod, points: Sequence[MeasuredPoint], start: Runtime) -> _Fitted:
    inside, across = ([p for p in points if (p.case.pods > 1) == side] for side in (False, True))
    best = fit(Hardware.of(pod), inside, start) if inside else Fit(start, tuple(BOUNDS), (), ())
    pod = with_fields(pod, {"runtime": best.runtime})
    if not across:
        return _Fitted(pod, best, None)
    network = fit_cluster(pod, across)
    moved = [name for name in network.values if name not in network.undetermined]
    fields = {f"scale_out.{name}": network.values[name] for name in moved}
    return _Fitted(with_fields(pod, fields), best, network)


def _record(pod: Pod, rows: Sequence[_Row], data: str) -> Calibration:
    points, errors = [point for point, _ in rows], _errors(rows)
    return Calibration(
        pod=pod.name,
        fingerprint=fingerprint(pod, Hardware.of(pod)),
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
            for (name, gpus, forced, *_), sizes in curves(points).items()
        ),
    )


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
    fitted = _fit(pod, seen, start).pod
    return dict(zip(unseen, simulated_us(fitted, unseen, tick), strict=True))


def _errors(rows: Sequence[_Row]) -> Errors:
    return Errors.of(*zip(*rows, strict=True))


def _misfits(rows: Sequence[_Row], best: Fit) -> Iterator[str]:
    """A robust fit passes over a whole bad run, so each curve and its large end are judged too."""
    parts: dict[str, list[_Row]] = {}
    for point, time_us in rows:
        curve = f"{point.case.collective} on {point.case.where}"
        parts.setdefault(curve, []).append((point, time_us))
        if point.case.size_bytes >= LARGE_B:
            parts.setdefault(f"{curve} from 64 MiB", []).append((point, time_us))
    for name, part in parts.items():
        if len(part) > 1 and (off := _errors(part).median) > _WORST_CURVE:
            yield f"the best is off by {off:.0f} % in the median for {name}"
    if rows and ((errors := _errors(rows)).median > _WORST_MEDIAN or errors.p90 > _WORST_P90):
        yield f"the best is off by {errors.median:.0f} % in the median, {errors.p90:.0f} % at P90"
    for name in ("simple_efficiency", "p2p_efficiency"):
        if name in best.at_bounds and getattr(best.runtime, name) < BOUNDS[name].high / 2:
            yield f"they are slower than the least {name} allows"


def _network_misfits(rows: Sequence[_Row], best: NetworkFit) -> Iterator[str]:
    """Other NICs show in the largest size of each curve, which no latency can make up for."""
    by_size = sorted(rows, key=lambda row: row[0].case.size_bytes)
    last = {point.case.curve: (point, time_us) for point, time_us in by_size}
    large = [row for row in last.values() if row[0].case.size_bytes >= LARGE_B]
    for part, most, where in ((large, _WORST_LARGE, "the largest"), (rows, _WORST_NETWORK, "all")):
        if part and (off := _errors(part).median) > most:
            yield f"the best is off by {off:.0f} % in the median of {where} sizes"
    for name in {"efficiency", "p2p_efficiency"} & {*best.at_bounds}:
        if best.values[name] < best.start[name]:
            yield "they use less than half of that rate"
