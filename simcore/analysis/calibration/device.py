"""Whether a series was measured on the pod's kind of GPU: by its name, or else by its bandwidth."""

import re

from simcore import presets
from simcore.bindings.nccl_tests.measurements import Series, bus_factor
from simcore.cluster import gpu_models
from simcore.compile.hardware import Hardware
from simcore.model.pod import Pod, read_pod
from simcore.units import format_size

MARGIN = 0.8  # of the least share; no system is below 0.84 of the least of the others
SIZES_MIB = (64, 128, 256, 512, 1024, 4096)
# The least bus bandwidth of any measured system at those sizes, in per cent of its wire rate. Keys
# are the fewest GPUs of a class; 0 is not measured. Capped at 78: more needs switch reduction.
LEAST_SHARE: dict[int, dict[str, tuple[int, ...]]] = {
    2: {
        "all_gather": (36, 40, 43, 45),
        "all_reduce": (47, 51, 55, 57),
        "all_to_all": (27, 31, 33, 34),
        "reduce_scatter": (36, 39, 42, 45),
    },
    4: {
        "all_gather": (50, 55, 59, 61),
        "all_reduce": (60, 63, 66, 68),
        "all_to_all": (43, 48, 52, 53),
        "reduce_scatter": (51, 54, 57, 61),
    },
    8: {
        "all_gather": (46, 56, 61, 63, 69, 73),
        "all_reduce": (46, 64, 71, 74, 76, 78),
        "all_to_all": (46, 52, 56, 58, 67, 72),
        "reduce_scatter": (45, 60, 62, 63, 70, 74),
    },
    9: {
        "all_gather": (33, 44, 53, 66, 72, 74),
        "all_reduce": (41, 54, 66, 66, 78, 78),
        "all_to_all": (0, 0, 0, 54, 69, 70),
        "reduce_scatter": (31, 45, 56, 58, 74, 76),
    },
}
_MOST_GPUS = 48  # measured
_MODEL = re.compile(
    r"(?<![A-Z\d])(?:(?:[ABHPV]|G[BH])\d{3}|MI\d{3}X?"
    r"|A[134]0|H20|L[24]0|[LT]4|RTX[ A-Z]*\d{4})(?!\d)"
)
_CARD = re.compile(r"PCIE|NVL\b", re.IGNORECASE)  # the same chip, with fewer links or none


def other_device(series: Series, pod: Pod) -> str | None:
    """The cause, if the series and the pod name different GPUs."""
    ran, has = _series_model(series), _pod_model(pod)
    if not (ran and has) or ran == has or series.device == pod.name:
        return None
    preset = f", whose preset is {gpu_models.PRESETS[ran]}" if ran in gpu_models.PRESETS else ""
    return f"it ran on {series.device or series.system}{preset}, and {pod.name} has {has}"


def is_confirmed(series: Series, pod: Pod) -> bool:
    """Whether names show the series to be the pod's, so that a low bandwidth is a finding."""
    model = _pod_model(pod)
    if model in gpu_models.PRESETS and pod.gpu_GBps > _preset_GBps(gpu_models.PRESETS[model]):
        return False  # the pod's links are not that GPU's, as after an override
    if series.device == pod.name:  # the output of `simrun collective`
        return True
    return bool(model) and model == _series_model(series) and not _CARD.search(series.device or "")


def too_slow(series: Series, pod: Pod) -> str | None:
    """The cause, if large messages reach far less of the wire rate than on any measured system."""
    collective, ranks = series.collective or "", series.gpus or 0
    rows = zip(series.sizes, series.times_us, strict=True)
    best = max(size / time_us / 1e3 for size, time_us in rows) * bus_factor(collective, ranks)
    least = _least_share(collective, ranks, max(series.sizes))
    if (share := 100 * best / wire_GBps(pod, ranks)) >= MARGIN * least:
        return None
    return (
        f"by {format_size(max(series.sizes))} it reaches only {share:.0f} % of the "
        f"{wire_GBps(pod, ranks):g} GB/s of {pod.name}'s links, where measured systems reach "
        f"{least} % or more, so it seems to be from a slower machine"
    )


def wire_GBps(pod: Pod, ranks: int) -> float:
    """What a GPU's links can carry within a group of so many."""
    efficiency = pod.fabric.efficiency if pod.fabric else 1
    return pod.gpu_GBps * efficiency * (Hardware.of(pod).ports_to(ranks - 1) / pod.gpu_links)


def _least_share(collective: str, ranks: int, size: int) -> int:
    """A collective that was not measured gets the least of all, and sends that of two GPUs."""
    ranks = 2 if collective == "sendrecv" else ranks
    rows = LEAST_SHARE[max(fewest for fewest in LEAST_SHARE if fewest <= ranks)]
    size_MiB = size / 2**20 * min(1, _MOST_GPUS / ranks)  # more GPUs have smaller shards
    reached = sum(
        0.98 * step_MiB <= size_MiB for step_MiB in SIZES_MIB
    )  # sizes are rounded to elements
    shares = {name: (0, *row[:reached])[-1] for name, row in rows.items()}
    return shares.get(collective, min(shares.values()))


def _series_model(series: Series) -> str | None:
    return _model(series.device) or gpu_models.family(series.system or "")


def _pod_model(pod: Pod) -> str | None:
    return _model(pod.node.name) or gpu_models.family(str(pod.name))


def _model(name: object) -> str | None:
    found = _MODEL.search(str(name or "").upper())
    return found[0] if found else None


def _preset_GBps(preset: str) -> float:
    return read_pod(presets.pod_path(preset)).gpu_GBps
