"""One forward, one backward (1F1B), interleaved as in Narayanan et al., 2021."""

from collections.abc import Iterator
from typing import NamedTuple


class Pass(NamedTuple):
    backward: bool
    chunk: int  # of the model; stage s holds s, s + stages and so on
    microbatch: int


def passes_ahead(stages: int, depth: int, stage: int) -> int:
    """The forward passes before a stage begins to alternate. It holds `depth` chunks."""
    later = stages - 1 - stage
    return later if depth == 1 else 2 * later + (depth - 1) * stages


def passes(stages: int, depth: int, microbatches: int, stage: int) -> Iterator[Pass]:
    """With a `depth` above 1, `microbatches` must be a multiple of `stages`."""
    total = microbatches * depth
    warm_up = min(passes_ahead(stages, depth, stage), total)

    def nth(index: int, *, backward: bool) -> Pass:
        lap, place = divmod(index, stages * depth)
        level = depth - 1 - place // stages if backward else place // stages
        return Pass(backward, level * stages + stage, lap * stages + place % stages)

    for index in range(total + warm_up):
        if index < total:
            yield nth(index, backward=False)
        if index >= warm_up:
            yield nth(index - warm_up, backward=True)
