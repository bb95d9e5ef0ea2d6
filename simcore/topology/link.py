"""What a topology yields."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from simcore.model.operations import NONE

ROUTER = ".router"  # ends the name of a GPU's own router


class Steering(NamedTuple):
    """For a topology that orders its own routes. The engine's `Link` says what these mean."""

    layer: int
    order: int = 0
    climbs: bool = False
    preference: int = 0
    feeds: int = 0  # if above 0, how many links later the only one that may follow it comes


class Link(NamedTuple):
    """One direction of a wire. What is None follows from the pod, and from the link's ends."""

    source: str
    target: str
    rail: int = NONE
    lanes: int | None = None
    lane_gbps: Fraction | None = None
    delay_ps: int | None = None
    buffer_B: int | str | None = None
    remote: bool = False  # of the network between pods
    steering: Steering | None = None

    def both_ways(self, count: int = 1) -> Iterator["Link"]:
        back = self._replace(source=self.target, target=self.source)
        for _ in range(count):
            yield self
            yield back
