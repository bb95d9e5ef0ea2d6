"""An exact search for a tight fit, for the gangs that greedy placement misses.

The search goes node by node, and tries every number of each kind of pod there, the most first.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, compress
from operator import mul
from typing import NamedTuple


class PodKind(NamedTuple):
    """Identical pods."""

    pods: int
    gpus: int
    domain: object  # None for pods in no ComputeDomain
    whole_node: bool
    ties: tuple[int, ...]  # the required packings that it is part of


class Bin(NamedTuple):
    """A node."""

    free: int
    domain: object
    room: tuple[int, ...]  # for each kind, if it were alone there
    values: tuple[object, ...]  # of each packing's label


class _State(NamedTuple):
    """The state of the search before the pods of `kind` are put into `bin`."""

    bin: int
    kind: int
    free: int
    domain: object
    left: tuple[int, ...]
    pins: frozenset[tuple[int, object]]


class Search:
    """`work_budget` is the number of steps left. At 0 the search gave up, and proved nothing."""

    def __init__(self, work_budget: int) -> None:
        self.work_budget = work_budget

    def fit(
        self, kinds: Sequence[PodKind], bins: Sequence[Bin], pins: Mapping[int, object]
    ) -> list[tuple[int, int, int]] | None:
        """The kind, the bin and the number of each lot of pods."""
        self._kinds, self._bins = kinds, bins
        self._bounds = [
            (
                [weigh(kind.gpus) for kind in kinds],
                _suffix_sums([weigh(node.free) for node in bins]),
            )
            for weigh in _weights(kinds, max((node.free for node in bins), default=0))
        ]
        self._room = [_suffix_sums([node.room[k] for node in bins]) for k in range(len(kinds))]
        self._last = {tie: at for at, node in enumerate(bins) for tie in enumerate(node.values)}
        seen: set[_State] = set()
        first = self._enter(0, tuple(kind.pods for kind in kinds), frozenset(pins.items()))
        path = [(first, self._choices(first))] if first else []
        while path and self.work_budget:
            if (step := next(path[-1][1], None)) is None:
                path.pop()
            elif not any(step.left):
                steps = [state for state, _ in path]
                return [
                    (a.kind, a.bin, count)
                    for a, b in zip(steps, (*steps[1:], step), strict=True)
                    if (count := a.left[a.kind] - b.left[a.kind])
                ]
            elif step not in seen:
                seen.add(step)
                path.append((step, self._choices(step)))
        return None

    def _choices(self, step: _State) -> Iterator[_State]:
        kind, node, pins = self._kinds[step.kind], self._bins[step.bin], dict(step.pins)
        pod_gpus = node.free if kind.whole_node else kind.gpus
        most = min(node.room[step.kind], step.left[step.kind])
        most = min(most, step.free // pod_gpus) if pod_gpus else most
        if (kind.domain and step.domain not in (None, kind.domain)) or any(
            pins.get(tie, node.values[tie]) != node.values[tie] for tie in kind.ties
        ):
            most = 0
        for count in range(most, -1, -1 if pod_gpus else -(most or 1)):
            self.work_budget = max(self.work_budget - 1 - len(self._kinds) // 8, 0)
            left = list(step.left)
            left[step.kind] -= count
            after = step._replace(kind=step.kind + 1, left=tuple(left))
            if count:
                after = after._replace(
                    free=step.free - count * pod_gpus,
                    domain=kind.domain or step.domain,
                    pins=step.pins | {(tie, node.values[tie]) for tie in kind.ties},
                )
            if after.kind < len(self._kinds) or not any(left):
                yield after
            elif following := self._enter(step.bin + 1, after.left, after.pins):
                yield following

    def _enter(
        self, at: int, left: tuple[int, ...], pins: frozenset[tuple[int, object]]
    ) -> _State | None:
        """None if the bins from `at` on cannot take what is left."""
        ties = {tie for kind in compress(self._kinds, left) for tie in kind.ties}
        pins = frozenset(pin for pin in pins if pin[0] in ties)
        if (
            any(count > room[at] for count, room in zip(left, self._room, strict=True))
            or any(self._last.get(pin, -1) < at for pin in pins)
            or any(sum(map(mul, left, weights)) > room[at] for weights, room in self._bounds)
        ):
            return None
        return _State(at, 0, self._bins[at].free, self._bins[at].domain, left, pins)


def _weights(kinds: Sequence[PodKind], largest: int) -> Iterator[Callable[[int], int]]:
    """Ways to weigh GPUs by which the pods on a node never outweigh what it had free."""

    def pieces(size: int, gpus: int) -> int:
        return gpus // size

    def with_waste(size: int, gpus: int) -> int:
        """Smaller pods count for nothing, and one that leaves less than `size` for a whole node."""
        return 0 if gpus < size else largest if gpus > largest - size else gpus

    for size in {1, *(kind.gpus for kind in kinds if kind.gpus)}:
        yield partial(pieces, size)
        if 2 * size <= largest:
            yield partial(with_waste, size)


def _suffix_sums(amounts: list[int]) -> list[int]:
    """The sum from each index to the end, and then 0."""
    return list(accumulate(reversed(amounts), initial=0))[::-1]
