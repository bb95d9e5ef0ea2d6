"""A pod's topology as wires and marks, for a report and for the web pages to draw."""

from typing import TypedDict

from simcore.model.pod import Pod
from simcore.reports.topology_layout import SIZE, Layout, Point, lay_out
from simcore.topology.shapes import SHAPES

_MOST_WIRES = 2000


class Sketch(TypedDict):
    width: float
    height: float
    gpu_size: float
    gpus: list[Point]  # in the order of their numbers
    switches: list[Point]
    wires: list[list[Point]]  # each a line through its points
    is_whole: bool  # false if some wires are left out, or stand for several rails or spines


def sketch(pod: Pod) -> Sketch:
    """Of a valid pod with a fabric; of the first, if it is several."""
    assert pod.fabric
    gpus = range(pod.pod_nodes[0] * pod.node.gpu_count)
    links = {
        i: link[:2] for i, link in enumerate(SHAPES[pod.fabric.shape](pod, pod.fabric, gpus, ""))
    }
    sides = pod.fabric.sides if pod.fabric.shape == "torus" else ()
    layout = lay_out(links, [f"gpu{gpu}" for gpu in gpus], sides)
    wires = [ends for ends in layout.links if ends[0] < ends[1]]
    stride, named = -(-len(wires) // _MOST_WIRES) | 1, {name for e in links.values() for name in e}
    places = {name: (round(x, 1), round(y, 1)) for name, (x, y) in layout.places.items()}
    return {
        "width": SIZE,
        "height": round(layout.height),
        "gpu_size": round(min(0.7 * layout.pitch, 30), 1),
        "gpus": [places.pop(name) for name in layout.leaves],
        "switches": list(places.values()),
        "wires": [_wire(layout, *ends) for ends in wires[::stride]],
        "is_whole": stride == 1 and named >= layout.places.keys(),
    }


def _wire(layout: Layout, source: str, target: str) -> list[Point]:
    (x, y), (far_x, far_y) = layout.places[source], layout.places[target]
    off_x, off_y = layout.bend(source, target)
    steps = 8 if off_x or off_y else 1
    return [
        (
            round(x + (far_x - x) * at + 4 * at * (1 - at) * off_x, 1),
            round(y + (far_y - y) * at + 4 * at * (1 - at) * off_y, 1),
        )
        for at in (step / steps for step in range(steps + 1))
    ]
