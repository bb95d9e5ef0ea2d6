"""Which GPU each rank runs on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from simcore.io.coercion import WHOLE


@dataclass(frozen=True, init=False)
class Mapping:
    """`gpus[i]` is the GPU of rank i. It keeps wrong values, for validation to refuse."""

    gpus: tuple[int, ...]

    def __init__(self, gpus: Iterable[int | str]) -> None:
        object.__setattr__(self, "gpus", tuple(map(WHOLE.read, gpus)))

    def __len__(self) -> int:
        return len(self.gpus)

    def __iter__(self) -> Iterator[int]:
        return iter(self.gpus)

    def __getitem__(self, rank: int) -> int:
        return self.gpus[rank]


Placement = Mapping | Literal["linear", "best"] | None
