"""Decides which measured series can calibrate a pod, and turns them into points."""

import re
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import NamedTuple

from simcore.analysis.calibration import device
from simcore.bindings.nccl_tests import read_series
from simcore.bindings.nccl_tests.measurements import Series, bus_factor
from simcore.errors import CodedWarning, InputError, MeasurementError, option
from simcore.limits import MAX_BYTES
from simcore.model.operations import COLLECTIVES, OpType
from simcore.model.pod import Pod
from simcore.units import format_size

MOST_SIZES = 64  # of one collective on one number of GPUs; more are thinned out
FEWEST_SIZES = 4

_SIMULATED = ("sendrecv", *(kind.label for kind in COLLECTIVES if kind != OpType.BARRIER))
# Inside one domain NCCL's tree is no better than its ring, so without the switch it is a ring.
_FORCED: dict[str | None, str] = {None: "auto", "nvls": "switch", "switch": "switch"}
_FORCED |= dict.fromkeys(("ring", "ring,tree", "tree,ring", "^nvls", "^nvls,nvlstree"), "ring")
_FORCED_ACROSS = {None: "auto", "ring": "ring", "tree": "tree", "nvlstree": "switch"}
# By these sizes a healthy collective has passed these shares of the links' rate.
_SLOWEST = {2**26: 0.15}
_SLOWEST_ACROSS_HOSTS = _SLOWEST | {2**27: 0.25, 2**28: 0.45}
_SPANS_HOSTS = re.compile(r"\bGB\d{3}")  # the GPUs whose NVLink reaches other hosts
_LAUNCH_BOUND_B = 2**24  # from this size on, a collective outlasts its launches


class MeasuredCase(NamedTuple):
    """What one point measures."""

    collective: str
    gpus: int
    algorithm: str
    size_bytes: int
    pods: int = 1  # each has an equal part of the GPUs

    @property
    def curve(self) -> "MeasuredCase":
        """What it has in common with the other sizes of its run."""
        return self._replace(size_bytes=0)

    @property
    def where(self) -> str:
        return f"{self.gpus} GPUs" + (f" in {self.pods} pods" if self.pods > 1 else "")


class MeasuredPoint(NamedTuple):
    case: MeasuredCase
    time_us: float


def gather(
    pod: Pod,
    paths: Sequence[str | PathLike[str]],
    *,
    collective: str | None = None,
    system: str | None = None,
    one_domain: bool = False,
    any_device: bool = False,
) -> tuple[list[MeasuredPoint], list[CodedWarning]]:
    """The usable points, and warnings. Raises `MeasurementError` if a file has none.

    `one_domain` is the user's word that the hosts of a run share a scale-up fabric, and
    `any_device` that the runs are of this pod, whatever their device and their bandwidth say.
    """
    points: list[MeasuredPoint] = []
    warnings: list[CodedWarning] = []
    for path in paths:
        found = _of_system(read_series(path, collective=collective), path, system, pod.name)
        judged = [(series, list(_objections(series, pod, one_domain))) for series in found]
        mismatched = not any_device and _add_mismatches(judged, pod, one_domain)
        faults = [(series.source, "; ".join(why)) for series, why in judged if why]
        if len(faults) == len(found):
            fix = f"Give complete, error-free runs of {pod.name}."
            if mismatched:
                override = option("any_device", True)
                fix = f"Start from that machine's pod. If this is its pod, give {override}."
            lines = (f"{source}: {why}." for source, why in faults[:10])
            raise MeasurementError("\n".join(lines), fix)
        warnings += [
            CodedWarning("SERIES_LEFT_OUT", f"Left out {source}: {why}.", source=source, reason=why)
            for source, why in faults
        ]
        sound = [series for series, why in judged if not why]
        clusters = {series.origin for series in sound if _pods(series, pod, one_domain) > 1}
        if len(clusters) > 1:
            names = ", ".join(sorted(map(str, clusters))[:10])
            raise MeasurementError(
                f"{path}: its runs across a network have several sources ({names}).",
                "Keep the rows of one cluster.",
            )
        for series in sound:
            pods = _pods(series, pod, one_domain)
            warnings += _warnings(series, str(path), pods)
            if pods > 1 and not (any_device or device.is_confirmed(series, pod)):
                text = f"{path}: nothing shows that its GPUs are those of {pod.name}."
                warnings.append(CodedWarning("DEVICE_ASSUMED", text, source=str(path)))
            points += _points(series, pods)
    points = _thinned(points, warnings)
    if len(sizes := {point.case.size_bytes for point in points}) < FEWEST_SIZES:
        raise MeasurementError(
            f"{', '.join(map(str, paths))}: a fit needs {FEWEST_SIZES} sizes, and these runs have "
            f"{len(sizes)} that it can use.",
            "Run the benchmark over a range, as with -b 8 -e 8G -f 2 -g 1.",
        )
    return points, list(dict.fromkeys(warnings))


def curves(points: Sequence[MeasuredPoint]) -> dict[MeasuredCase, list[int]]:
    """The sizes of each, in order."""
    sizes: dict[MeasuredCase, list[int]] = {}
    for case in sorted({point.case for point in points}):
        sizes.setdefault(case.curve, []).append(case.size_bytes)
    return sizes


def _of_system(
    found: list[Series], path: str | PathLike[str], system: str | None, pod_name: str
) -> list[Series]:
    """A table may hold several systems. The pod's name chooses, unless the user has."""
    systems = list(dict.fromkeys(series.system for series in found if series.system))
    if not systems or (len(systems) == 1 and system is None):
        return found
    wanted = system or pod_name
    if chosen := [series for series in found if (series.system or "").lower() == wanted.lower()]:
        return chosen
    raise InputError(
        f"{path} has no rows of the system {wanted!r}.",
        f"Choose with {option('system')}: {', '.join(systems[:20])}.",
    )


def _add_mismatches(judged: list[tuple[Series, list[str]]], pod: Pod, one_domain: bool) -> bool:
    """Object to the sound series of one file that are from another device. Returns whether any is.

    Not every collective shows a slower machine, so one that does counts for the file's others.
    """
    sound = [(series, why) for series, why in judged if not why]
    unconfirmed = []
    for series, why in sound:
        if cause := device.other_device(series, pod):
            why.append(cause)
        elif _pods(series, pod, one_domain) == 1 and not device.is_confirmed(series, pod):
            unconfirmed.append((device.too_slow(series, pod), why))
    if any(cause for cause, _ in unconfirmed):
        for cause, why in unconfirmed:
            why.append(cause or "it is in one file with runs from a slower machine")
    return any(why for _, why in sound)


def _pods(series: Series, pod: Pod, one_domain: bool) -> int:
    """The scale-up domains that a run is known to have spanned."""
    hosts = series.hosts or 1
    if hosts > pod.nodes and _shares_fabric(series, one_domain):
        return -(-hosts // pod.nodes)
    return hosts if series.network or hosts > pod.nodes else 1


def _shares_fabric(series: Series, one_domain: bool) -> bool:
    return one_domain or bool(_SPANS_HOSTS.search(f"{series.device} {series.system}".upper()))


def _objections(series: Series, pod: Pod, one_domain: bool) -> Iterator[str]:
    yield from series.flaws
    hosts, pods = series.hosts or 1, _pods(series, pod, one_domain)
    if pods > 1:
        if pod.scale_out is None:
            yield f"it crossed a network between {hosts} hosts, and {pod.name} has no scale_out"
        if (series.gpus or 0) % pods:
            yield f"it crossed a network, and {pods} pods cannot share {series.gpus} ranks evenly"
    elif series.network:
        yield f"it crossed a network, but does not show its hosts ({series.network})"
    elif hosts > 1 and not _shares_fabric(series, one_domain):
        yield (
            f"it ran on {hosts} hosts, so it crossed a network such as InfiniBand (if they share "
            f"one scale-up fabric, say so with {option('one_domain', True)})"
        )
    elif series.gpus and series.collective in _SIMULATED and not series.flaws:
        yield from _implausible(series, pod)
    if series.gpus and series.gpus > (gpus := pods * pod.pod_nodes[0] * pod.node.gpu_count):
        copies = f"{pods} × " * (pods > 1)
        yield f"it has {series.gpus} ranks, more than the {gpus} GPUs of {copies}{pod.name}"
    if series.flaws:
        return
    if series.gpus is None or series.gpus < 2:
        yield "it has one rank" if series.gpus else "it does not show its number of ranks"
    if series.collective is None:
        maybe = f" ({' or '.join(series.candidates)})" if series.candidates else ""
        yield f"it does not name its collective{maybe}, so give that with {option('collective')}"
    elif series.collective not in _SIMULATED:
        yield f"simcore has no {series.collective}"
    if _algorithm(series, pods) is None:
        yield f"it forces the algorithm {series.algorithm}, which a runtime does not model"
    elif _algorithm(series, pods) == "switch" and not pod.switch.reduction:
        yield f"it reduces in the switch, and {pod.name} has switch.reduction false"
    if not any(series.sizes):
        yield "it has no row of more than 0 bytes"
    elif max(series.sizes) < _smallest(series):
        yield f"its sizes are so small that they time the thread of -g {series.gpus_per_thread}"
    elif max(series.sizes) > MAX_BYTES:
        yield f"it has a size above {format_size(MAX_BYTES)}"


def _implausible(series: Series, pod: Pod) -> Iterator[str]:
    """Rates that the pod's links cannot have given, whatever the software."""
    collective, gpus = series.collective or "", series.gpus or 0
    rows = zip(series.sizes, series.times_us, strict=True)
    rates = {size: size / time_us / 1e3 * bus_factor(collective, gpus) for size, time_us in rows}
    best = max(rates.values(), default=0)
    wire_GBps = device.wire_GBps(pod, gpus)
    most = wire_GBps * (2 if collective == "all_reduce" and pod.switch.reduction else 1)
    against = f"{best:.0f} GB/s of bus bandwidth, where {pod.name}'s links carry {wire_GBps:g}"
    floors = _SLOWEST_ACROSS_HOSTS if (series.hosts or 1) > 1 else _SLOWEST
    least = max((floors[size] for size in floors if size <= max(rates, default=0)), default=0)
    if best > 1.02 * most:
        cause = f"it reaches {against}, so it is from a faster machine"
        if collective == "all_reduce" and best <= 2 * wire_GBps:
            cause += ", or from one whose switch reduces (switch.reduction)"
        yield cause
    elif gpus > 1 and best < least * wire_GBps:
        yield f"it reaches only {against}, so it seems to have crossed a network or PCIe"


def _warnings(series: Series, path: str, pods: int) -> Iterator[CodedWarning]:
    """Of a series that is used: its reader's warnings, and what the fit assumes or leaves out."""
    for warning in series.warnings:
        text = f"{series.source}: {warning}."
        yield CodedWarning(warning.code, text, **warning.params | {"source": series.source})
    if (series.hosts or 1) > pods:
        fabrics = "one scale-up fabric" if pods == 1 else f"{pods} scale-up fabrics evenly"
        text = f"{path}: its {series.hosts} hosts are taken to share {fabrics}."
        yield CodedWarning("ONE_DOMAIN_ASSUMED", text, source=path, hosts=series.hosts)
    if any(0 < size < _smallest(series) for size in series.sizes):
        yield CodedWarning(
            "LAUNCH_BOUND_SIZES",
            f"{path}: one thread launches {series.gpus_per_thread} GPUs in turn, so sizes below "
            f"{format_size(_LAUNCH_BOUND_B)} time that thread and are left out; to fit them, run "
            "a process for each GPU, as training does (mpirun, with -g 1).",
            source=path,
            gpus_per_thread=series.gpus_per_thread,
            below_bytes=_LAUNCH_BOUND_B,
        )


def _smallest(series: Series) -> int:
    """The least size that times the collective. NCCL returns at once from a call of no bytes."""
    return _LAUNCH_BOUND_B if series.gpus_per_thread > 1 else 1


def _algorithm(series: Series, pods: int) -> str | None:
    """NCCL_ALGO does not reach the collectives that are made of sends."""
    if series.collective in ("sendrecv", "all_to_all", "gather", "scatter"):
        return "auto"
    return (_FORCED if pods == 1 else _FORCED_ACROSS).get(series.algorithm)


def _points(series: Series, pods: int) -> list[MeasuredPoint]:
    algorithm = _algorithm(series, pods)
    assert series.collective
    assert series.gpus
    assert algorithm
    return [
        MeasuredPoint(MeasuredCase(series.collective, series.gpus, algorithm, size, pods), time_us)
        for size, time_us in zip(series.sizes, series.times_us, strict=True)
        if size >= _smallest(series)
    ]


def _thinned(points: list[MeasuredPoint], warnings: list[CodedWarning]) -> list[MeasuredPoint]:
    """Keeps sizes that are spread evenly over the decades, and always the two ends."""
    kept = set()
    for curve, sizes in curves(points).items():
        if len(sizes) > MOST_SIZES:
            factor = (sizes[-1] / sizes[0]) ** (1 / (MOST_SIZES - 1))
            chosen = sizes[:1]
            for size in sizes[1:-1]:
                if size > chosen[-1] * factor:
                    chosen.append(size)
            chosen.append(sizes[-1])
            collective, gpus, *_ = curve
            used, given = len(chosen), len(sizes)
            text = f"Only {used} of the {given:,} sizes of {collective} on {gpus} GPUs are used."
            params = {"collective": collective, "gpus": gpus, "used": used, "given": given}
            warnings.append(CodedWarning("SIZES_THINNED", text, **params))
            sizes = chosen
        kept |= {curve._replace(size_bytes=size) for size in sizes}
    return [point for point in points if point.case in kept]
