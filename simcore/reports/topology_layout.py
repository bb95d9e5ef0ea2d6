"""Where a fabric's nodes lie in a picture: round a circle with switches inside, or on a grid."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from simcore.topology.link import ROUTER

SIZE = 760  # of a picture's square
_RADIUS, _MARGIN = 342, 40
_FEW_LINKS = 160  # with more, rails are drawn as one, and so are spines

Point = tuple[float, float]
Ends = tuple[str, str]


class Layout(NamedTuple):
    places: dict[str, Point]
    leaves: list[str]  # the GPUs, or the NICs
    links: dict[Ends, list[int]]  # the real ones that each drawn link stands for
    pitch: float  # between neighbouring leaves
    height: float = SIZE
    is_grid: bool = False

    def bend(self, source: str, target: str) -> Point:
        """How far a wire's middle lies off the straight line: on a grid it goes round others."""
        (x, y), (far_x, far_y) = self.places[source], self.places[target]
        length = math.hypot(far_x - x, far_y - y)
        if not self.is_grid or length < 1.1 * self.pitch:
            return 0, 0
        bend = min(0.16 * length, 0.2 * self.pitch + 0.03 * length, 60) / length
        bend *= 1 if (x, y) < (far_x, far_y) else -1
        return (far_y - y) * bend, (x - far_x) * bend


def lay_out(links: dict[int, Ends], leaves: list[str], sides: Sequence[int] = ()) -> Layout:
    """`sides` are those of a torus, whose routers are drawn as their GPUs."""
    drawn: defaultdict[Ends, list[int]] = defaultdict(list)
    merges = len(links) > _FEW_LINKS
    for link, ends in links.items():
        source, target = (_drawn_as(name, merges) for name in ends)
        if source != target:
            drawn[source, target].append(link)
    sides = [side for side in sides if side > 1]
    if len(sides) > 1:
        return _grid(dict(drawn), leaves, sides)
    return _circles(dict(drawn), leaves)


def _drawn_as(name: str, merges: bool) -> str:
    name = name.removesuffix(ROUTER)
    if merges:
        name = re.sub(r"rail\d+\.(?=(leaf|spine|rack)\d+$)", "", name)
        name = re.sub(r"\b(rail|spine)\d+$", r"\1s", name)
    return name


def _circles(links: dict[Ends, list[int]], leaves: list[str]) -> Layout:
    """A switch lies on the circle of its distance from the leaves, in the order of its own."""
    onward = defaultdict(list)
    for source, target in links:
        onward[source].append(target)
    levels, turn = [leaves], {name: (i + 0.5) / len(leaves) for i, name in enumerate(leaves)}
    while True:
        below = defaultdict(list)
        for name in levels[-1]:
            for other in onward[name]:
                if other not in turn:
                    below[other].append(turn[name])
        if not below:
            break
        level = sorted(below, key=lambda name: round(sum(below[name]) / len(below[name]), 9))
        turn |= {name: (i + 0.5) / len(level) for i, name in enumerate(level)}
        levels.append(level)
    innermost = 0 if len(levels[-1]) == 1 else min(0.14 + len(levels[-1]) / 60, 0.62)
    if len(levels) > 2:
        innermost = min(innermost, 0.3)
    places = {}
    for depth, level in enumerate(levels):
        radius = _RADIUS * (1 - (1 - innermost) * (depth / max(len(levels) - 1, 1)) ** 1.3)
        for name in level:
            angle = 2 * math.pi * turn[name]
            places[name] = SIZE / 2 + radius * math.sin(angle), SIZE / 2 - radius * math.cos(angle)
    return Layout(places, leaves, links, 2 * math.pi * _RADIUS / len(leaves))


def _grid(links: dict[Ends, list[int]], leaves: list[str], sides: list[int]) -> Layout:
    """Planes of the first two dimensions, in rows."""
    across, down, planes = sides[0], sides[1], math.prod(sides[2:])
    columns = min(range(1, planes + 1), key=lambda n: abs(n * across - -(-planes // n) * down))
    width, height = columns * (across + 1) - 2, -(-planes // columns) * (down + 1) - 2
    pitch = (SIZE - 2 * _MARGIN - 60) / max(width, height)
    left, places = (SIZE - width * pitch) / 2, {}
    for index, name in enumerate(leaves):
        row, column = divmod(index // (across * down), columns)
        x, y = column * (across + 1) + index % across, row * (down + 1) + index // across % down
        places[name] = left + x * pitch, _MARGIN + 30 + y * pitch
    return Layout(places, leaves, links, pitch, height * pitch + 2 * _MARGIN + 60, is_grid=True)
