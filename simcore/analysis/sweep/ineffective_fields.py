"""Finds the swept fields that make no difference to the time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from simcore.analysis.sweep.sweep_json import PointResult
from simcore.errors import CodedWarning, SimcoreError
from simcore.model.operations import OpType
from simcore.model.workload import Workload

_ONLY_VALIDITY = ("node.gpu_ports", "switch.radix", "link.type", "limits", "version")
_PORTS = ("switch.per_port_lanes", "switch.breakout", "switch.lane_rate_gbps")
_LARGEST_POD = ("switch.radix", "switch.per_port_lanes", "switch.breakout")
_FABRIC = ("link", "switch", "switches", "fabric", "scale_out", "runtime", "mode", "algorithm")


def cannot_matter(
    fields: Sequence[str], workload: Workload, gpus: int, *, joined: bool = False
) -> dict[str, CodedWarning]:
    """A warning for each field that no run of this workload on up to `gpus` depends on.

    Where pods with a runtime are `joined`, the time in one large pod is a floor, so ports matter.
    """
    fields = [field for field in fields if not (joined and field in _LARGEST_POD)]
    with suppress(SimcoreError):  # the points of that size will say so
        workload = workload.for_gpus(gpus)
    return {
        field: CodedWarning(
            "FIELD_WITHOUT_EFFECT", f"{field} cannot change the time: {reason}.", field=field
        )
        for field in fields
        if (reason := _reason(field, workload))
    }


def did_not_matter(fields: Sequence[str], rows: Sequence[PointResult]) -> Iterator[CodedWarning]:
    """A warning for each of these fields that alone set points apart, and never their timings."""
    ran = [row for row in rows if row.iteration_us is not None]
    for field in fields:
        timings: dict[str, set[tuple[float | None, float | None]]] = {}
        values: dict[str, set[str]] = {}
        for row in ran:
            others = json.dumps([row.values[other] for other in fields if other != field])
            timings.setdefault(others, set()).add((row.sim_time_us, row.iteration_us))
            values.setdefault(others, set()).add(json.dumps(row.values[field]))
        if max(map(len, values.values()), default=0) > 1 and max(map(len, timings.values())) == 1:
            text = f"{field} did not change the time at any point of this sweep."
            yield CodedWarning("FIELD_CHANGED_NOTHING", text, field=field)


def _reason(field: str, workload: Workload) -> str | None:
    if field in _ONLY_VALIDITY:
        return "it only decides whether the pod is valid"
    if field in _PORTS:
        return "it only decides whether the pod is valid, and what its switch ports cost"
    if field == "node.hbm_GiB":
        return "it only decides whether the workload fits"
    by_gpu = any(workload.kernels) or workload.has_flops
    if (field == "node.peak_tflops" and not by_gpu) or field.startswith("calibration"):
        return "the simulation does not use it"
    if field.startswith("node.kernels") and not any(workload.kernels):
        return "the workload has no kernels"
    if field.rpartition(".")[2] in ("name", "id"):
        return "it is a label"
    tables = [graph.ops for graph in workload.users]
    if field.split(".")[0] in _FABRIC and not any((t["type"] > OpType.HOST).any() for t in tables):
        return f"the workload has no {'simulated ' * workload.has_unsimulated}communication"
    if field == "algorithm" and not workload.leaves_algorithm_open:
        return "no collective of the workload leaves its algorithm open"
    if field == "node.tflops" and not by_gpu:
        return "the workload gives no compute as FLOPs; node.speed_factor scales stated times"
    if field == "node.speed_factor" and not any(
        (t["type"] == OpType.COMPUTE).any() for t in tables
    ):
        return "the workload has no compute"
    return None
