"""A pod, multiplied until it holds a job."""

from simcore.errors import InputError, ValidationError, option
from simcore.model.pod import Pod, with_fields
from simcore.validation import validate


def holding(pod: Pod, gpus: int) -> tuple[Pod, dict[str, object]]:
    """A valid pod with at least so many GPUs, and the fields that make it of the given one.

    Its copies are filled evenly where that leaves over half of each in use: 256 GPUs are 4 × 64 of
    72. The leaves of a fabric stay whole.
    """
    if violations := validate(pod):
        raise ValidationError(violations)
    if gpus <= pod.gpu_total:
        return pod, {}
    if pod.scale_out is None:
        raise InputError(
            f"{pod.name} has {pod.gpu_total} GPUs and no network, and the job needs {gpus:,}.",
            f"Give it a network, as with {option('set', 'scale_out.nic_gbps=400')}, or use fewer.",
        )
    nodes = -(-gpus // pod.node.gpu_count)
    even = [each for each in range(pod.nodes, pod.nodes // 2, -1) if nodes % each == 0]
    for each in (*even, pod.nodes):
        fields: dict[str, object] = {"nodes": each} if each != pod.nodes else {}
        fields["scale_out.pods"] = -(-nodes // each)
        if not (violations := validate(grown := with_fields(pod, fields))):
            return grown, fields
    raise ValidationError(violations)
