"""Says where a run leaves the range over which its pod was calibrated."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import astuple

from simcore.compile.hardware import Hardware
from simcore.compile.software import considered
from simcore.model.pod import Pod
from simcore.model.runtime import Measured
from simcore.model.scale_out import ScaleOut
from simcore.model.workload import Algorithm, OpType
from simcore.units import format_size

Case = tuple[int, ...]  # an OpType, ranks, bytes, and the Algorithm asked for

_ALL_LATENCY_B = 4096  # up to here the size hardly matters, so one measurement stands for all
_SHOWN = 6


def fingerprint(pod: Pod) -> str:
    """Of all in a valid pod that bears on the time of a collective."""
    figures = astuple(Hardware.of(pod)), pod.runtime and tuple(pod.runtime.model_dump().values())
    return f"sha256:{hashlib.sha256(repr(figures).encode()).hexdigest()[:12]}"


def is_as_calibrated(pod: Pod) -> bool:
    return pod.calibration is not None and pod.calibration.fingerprint == fingerprint(pod)


def caveats(pod: Pod, cases: Iterable[Case], *, pull: bool) -> list[str]:
    """Warnings for a run of these collectives. Only a calibration claims a range."""
    if pod.runtime is None or (calibration := pod.calibration) is None:
        return []
    reasons = ["other rates, delays or runtime values"] * (not is_as_calibrated(pod))
    reasons += ["pull mode"] * pull + ["faults"] * bool(pod.faults)
    for code, ranks, size, asked in cases:
        kind = OpType(code)
        if ranks > 1:
            alike = _alike(kind, Algorithm(asked), pod)
            measured = [each for each in calibration.range if each.algorithm in alike]
            found = _unmeasured(measured, kind, ranks, size)
            if found == [kind.label] and (asked or len(measured) < len(calibration.range)):
                found = [f"{kind.label} by {Algorithm(asked).label}"]
            reasons += found
    if not (reasons := list(dict.fromkeys(reasons))):
        return []
    listed = reasons[:_SHOWN] + [f"and {len(reasons) - _SHOWN} more"] * (len(reasons) > _SHOWN)
    return [
        f"Outside the range in which {calibration.pod} was calibrated, so the error is not known: "
        f"{'; '.join(listed)}."
    ]


def network_caveat(scale_out: ScaleOut) -> str:
    host = ", and the hosts' CPUs keep up with TCP" * (scale_out.transport == "tcp")
    return f"The network between pods is not calibrated: it never blocks or drops{host}."


def _alike(kind: OpType, asked: Algorithm, pod: Pod) -> set[str]:
    """The forced algorithms whose measurements speak for this one."""
    options = considered(kind, reduction=pod.switch.reduction)
    if asked == Algorithm.AUTO and len(options) == 1:
        (asked,) = options
    return {asked.label, "auto"} if asked in options else {asked.label}


def _unmeasured(measured: Sequence[Measured], kind: OpType, ranks: int, size: int) -> list[str]:
    """A point is covered where its size was measured on as few GPUs or fewer, and on as many."""
    name = {OpType.BARRIER: "all_reduce", OpType.SEND: "sendrecv"}.get(kind, kind.label)
    if not (own := [each for each in measured if each.collective == name]):
        return [kind.label]
    sides = [own]
    if kind != OpType.SEND:
        sides = [[m for m in own if m.gpus <= ranks], [m for m in own if m.gpus >= ranks]]
    if not all(sides):
        return [f"{kind.label} on {ranks} GPUs"]
    # Sizes are rounded to whole elements for each rank, so allow the ends a little room.
    smallest = max(min(m.smallest_B for m in side) for side in sides)
    largest = min(max(m.largest_B for m in side) for side in sides)
    where = f" on {ranks} GPUs" * (kind != OpType.SEND)
    if size < smallest * 0.99 and smallest > _ALL_LATENCY_B:
        return [f"{kind.label} below {format_size(smallest)}{where}"]
    return [f"{kind.label} above {format_size(largest)}{where}"] * (size > largest * 1.01)
