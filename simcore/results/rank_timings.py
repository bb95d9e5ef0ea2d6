"""A run's timings by rank, in the order in which they are hashed and stored."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.engine.timings import TRAFFIC, Timings
from simcore.model.arrays import Ints


class Timeline(NamedTuple):
    """Holds every iteration that any rank began; -1 where not reached."""

    spans_ps: list[Ints]  # for each rank: iteration × operation × (start, end)
    iteration_end_ps: Ints  # iteration × rank
    traffic: NDArray[np.void]  # for each rank, a row of `engine.timings.TRAFFIC`

    @classmethod
    def of(cls, timings: list[Timings]) -> "Timeline":
        """Empties `timings` as it goes, so that only one rank's are ever held twice."""
        iterations = max(1, *(len(rank.spans_ps) for rank in timings))
        ends = [
            # A rank with nothing to do has finished every iteration.
            _padded(rank.iteration_end_ps, iterations, -1 if rank.spans_ps.shape[1] else 0)
            for rank in timings
        ]
        traffic = np.array([rank.traffic for rank in timings], TRAFFIC)
        spans = [_padded(timings.pop().spans_ps, iterations, -1) for _ in ends]
        return cls(spans[::-1], np.stack(ends, axis=1), traffic)

    def of_ranks(self, ranks: Ints) -> "Timeline":
        """Of those ranks in turn. One that is listed twice shares its spans."""
        spans = [self.spans_ps[rank] for rank in ranks.tolist()]
        return Timeline(spans, self.iteration_end_ps[:, ranks], self.traffic[ranks])

    def digest(self) -> str:
        """SHA-256 of each start and end as little-endian int64, by rank, iteration, operation."""
        digest = hashlib.sha256()
        for spans in self.spans_ps:
            digest.update(np.ascontiguousarray(spans, "<i8").ravel().data)
        return digest.hexdigest()

    def finished_ps(self) -> Ints:
        """When each iteration that every rank has finished ended."""
        ends = self.iteration_end_ps
        return ends[(ends >= 0).all(axis=1)].max(axis=1)  # type: ignore[no-any-return]


def _padded(array: Ints, length: int, value: int) -> Ints:
    if len(array) == length:
        return array
    return np.concatenate([array, np.full((length - len(array), *array.shape[1:]), value)])
