"""Says where a run leaves the range over which its pod was calibrated."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import astuple

from simcore.compile.hardware import Hardware
from simcore.compile.software import bypasses_library, considered
from simcore.errors import CodedWarning
from simcore.model.operations import Algorithm, OpType
from simcore.model.pod import Pod
from simcore.model.runtime import BOUNDS, Measured
from simcore.model.scale_out import ScaleOut
from simcore.units import format_size

Case = tuple[int, ...]  # an OpType, ranks, bytes, and the Algorithm requested for

_ALL_LATENCY_B = 4096  # up to here the size hardly matters, so one measurement stands for all
_SHOWN = 6


def fingerprint(pod: Pod, hardware: Hardware) -> str:
    """Of all in a valid pod that bears on the time of a collective."""
    figures = astuple(hardware), pod.runtime and tuple(getattr(pod.runtime, n) for n in BOUNDS)
    fabric = repr(pod.fabric.to_dict(defaults=False)) if pod.fabric else ""
    return f"sha256:{hashlib.sha256((repr(figures) + fabric).encode()).hexdigest()[:12]}"


def is_as_calibrated(pod: Pod, hardware: Hardware) -> bool:
    return pod.calibration is not None and pod.calibration.fingerprint == fingerprint(pod, hardware)


def caveats(
    pod: Pod, hardware: Hardware, cases: Iterable[Case], *, pull: bool
) -> list[CodedWarning]:
    """Warnings for a run of these collectives. Only a calibration claims a range."""
    if pod.runtime is None or (calibration := pod.calibration) is None:
        return []
    differences = {
        "other rates, delays or runtime values": not is_as_calibrated(pod, hardware),
        "pull mode": pull,
        "faults": bool(pod.faults),
    }
    reasons = [reason for reason, applies in differences.items() if applies]
    for code, ranks, size, requested in cases:
        kind = OpType(code)
        if ranks > 1 and not bypasses_library(kind, Algorithm(requested)):
            alike = _alike(kind, Algorithm(requested), pod)
            measured = [run for run in calibration.range if run.algorithm in alike]
            found = _unmeasured(measured, kind, ranks, size)
            if found == [kind.label] and (requested or len(measured) < len(calibration.range)):
                found = [f"{kind.label} by {Algorithm(requested).label}"]
            reasons += found
    if not (reasons := list(dict.fromkeys(reasons))):
        return []
    listed = reasons[:_SHOWN]
    if len(reasons) > _SHOWN:
        listed.append(f"and {len(reasons) - _SHOWN} more")
    text = (
        f"Outside the range in which {calibration.pod} was calibrated, so the error is not known: "
        f"{'; '.join(listed)}."
    )
    return [CodedWarning("OUTSIDE_CALIBRATION", text, pod=calibration.pod, reasons=reasons)]


def network_caveat(scale_out: ScaleOut, *, blocks: bool = False) -> CodedWarning:
    """A fabric's network `blocks`, but is lossless."""
    host = ", and the hosts' CPUs keep up with TCP" if scale_out.transport == "tcp" else ""
    if data := scale_out.fitted_to:
        never = "drops" if blocks else "blocks or drops"
        text = f"The network between pods is fitted to {data}, but never {never}{host}."
        return CodedWarning("NETWORK_NEVER_BLOCKS", text, transport=scale_out.transport)
    never = "drops" if blocks else "blocks"
    text = f"The network between pods is not calibrated for this cluster, and never {never}{host}."
    return CodedWarning("NETWORK_NOT_CALIBRATED", text, transport=scale_out.transport)


def _alike(kind: OpType, requested: Algorithm, pod: Pod) -> set[str]:
    """The forced algorithms whose measurements speak for this one."""
    mesh = pod.fabric is not None and pod.fabric.shape == "mesh"
    options = considered(kind, reduction=pod.switch.reduction, mesh=mesh)
    if requested == Algorithm.AUTO and len(options) == 1:
        (requested,) = options
    return {requested.label, "auto"} if requested in options else {requested.label}


def _unmeasured(measured: Sequence[Measured], kind: OpType, ranks: int, size: int) -> list[str]:
    """A point is covered where its size was measured on as few GPUs or fewer, and on as many."""
    name = {OpType.BARRIER: "all_reduce", OpType.SEND: "sendrecv"}.get(kind, kind.label)
    if not (runs := [run for run in measured if run.collective == name]):
        return [kind.label]
    sides = [runs]
    if kind != OpType.SEND:
        sides = [[m for m in runs if m.gpus <= ranks], [m for m in runs if m.gpus >= ranks]]
    if not all(sides):
        return [f"{kind.label} on {ranks} GPUs"]
    # Sizes are rounded to whole elements for each rank, so allow the ends a little room.
    smallest = max(min(m.smallest_B for m in side) for side in sides)
    largest = min(max(m.largest_B for m in side) for side in sides)
    where = "" if kind == OpType.SEND else f" on {ranks} GPUs"
    if size < smallest * 0.99 and smallest > _ALL_LATENCY_B:
        return [f"{kind.label} below {format_size(smallest)}{where}"]
    if size > largest * 1.01:
        return [f"{kind.label} above {format_size(largest)}{where}"]
    return []
