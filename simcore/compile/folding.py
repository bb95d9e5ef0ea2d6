"""Proves that a workload's symmetry is also one of the pod and of the step tables, and folds those.

Equal programs do not prove it: a tree treats its ranks unlike, and a sender gives its receivers
their turns in the order of their numbers. What only a run can show, the engine watches for.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.table import StepTable
from simcore.compile.network import Network
from simcore.model.arrays import Indices, Ints
from simcore.model.fold import Fold
from simcore.model.operations import NONE
from simcore.model.pod import Pod
from simcore.model.symmetry import Digit, alike_digits
from simcore.model.workload import Workload

_T = TypeVar("_T")
_MOST_ROWS = 1 << 22  # that folding may spell out of a table whose ranks shared them


class _Broken(Exception):
    """Its arguments are digits that a step table does not allow to be turned."""


def folded(
    pod: Pod,
    workload: Workload,
    gpus: Ints,
    compile_fold: Callable[[Fold], _T],
    without: Iterable[Digit] = (),
) -> _T:
    """What `compile_fold` makes of the largest fold found that it can fold the tables of."""
    network = Network.of(pod)
    domain, nic = (network.domain[gpus], network.nic[gpus]) if network else (0 * gpus, gpus)
    if pod.faults or (np.diff(nic) <= 0).any():  # each rank needs its own, in the ranks' order
        return compile_fold(Fold(workload))
    broken = list(without)

    def allows(digit: Digit) -> bool:
        image = domain[digit.turned(np.arange(workload.ranks))]
        return digit not in broken and not np.diff(image)[np.diff(domain) == 0].any()

    while True:
        digits = alike_digits(workload, [int(np.count_nonzero(domain == domain[0]))], allows)
        try:
            return compile_fold(Fold(workload, digits))
        except _Broken as error:
            broken += error.args


class ClosedGroups:
    """The groups that folding shortens. One stands for all that lie alike."""

    def __init__(self, fold: Fold, domain: Ints | None, root: Indices) -> None:
        self._fold, self._groups = fold, fold.whole.groups
        self._domain = np.zeros_like(fold.image) if domain is None else domain
        self.group = np.full(len(root), NONE, np.int32)  # of each match; NONE if it stays whole
        if not fold.digits:
            return
        closed = np.flatnonzero(fold.sizes != fold.matching.size)
        partners = fold.partners[closed]
        for index in partners[root[closed] != 0][:1].tolist():
            raise _Broken(*self._digits_of(self._groups[index]))
        model_of = np.bincount(partners)
        models: dict[bytes, int] = {}
        for index in np.flatnonzero(model_of).tolist():
            group = self._groups[index]
            lie = np.array([group, self._domain[group], fold.image[group]])
            model_of[index] = models.setdefault((lie - lie[:, :1]).tobytes(), index)
        self.group[closed] = model_of[partners]

    def _digits_of(self, group: Ints) -> list[Digit]:
        return [digit for digit in self._fold.digits if digit.of(group).any()]

    def fold_table(self, plan: StepTable, index: int) -> StepTable:
        """The rows that the representatives in that group send, and to which images."""
        if index == NONE:
            return plan
        fold, group = self._fold, self._groups[index].astype(np.int64)
        kept = np.flatnonzero(fold.image[group] == 0)
        for digit in self._digits_of(group):
            if not _is_kept(plan, digit, group, self._domain, len(kept)):
                raise _Broken(digit)
        rows = plan.rows
        if plan.alike:
            rows, source = np.repeat(rows, len(kept)), np.tile(kept, len(rows))
            rows["dst"], rows["src"] = (rows["dst"] - rows["src"] + source) % plan.ranks, source
        rows = rows[fold.image[group[rows["src"]]] == 0]
        place = np.empty(len(fold.representatives), np.int64)
        place[fold.orbit[group[kept]]] = np.arange(len(kept))
        source, destination = group[rows["src"]], group[rows["dst"]]
        rows["src"], rows["dst"] = place[fold.orbit[source]], place[fold.orbit[destination]]
        images = fold.image[destination]
        return plan._replace(ranks=len(kept), rows=rows, alike=False, images=images)


def _is_kept(plan: StepTable, digit: Digit, group: Ints, domain: Ints, kept: int) -> bool:
    """Whether turning the digit takes the rows to themselves, with the order of turns in a step."""
    turned = digit.turned(group)
    if plan.alike:
        ascends = (np.diff(group) > 0).all()
        shifted = (turned == np.roll(group, -int(np.argmax(group == turned[0])))).all()
        return bool(ascends and shifted) and kept * len(plan.rows) <= _MOST_ROWS
    rows = plan.rows
    source, destination = group[rows["src"]], group[rows["dst"]]
    turn = (destination - source) % len(domain)
    remote = domain[source] != domain[destination]  # those take their turns at the NIC

    def in_order(ranks: Ints) -> NDArray[np.int64]:
        ends = ranks[rows["src"]], ranks[rows["dst"]]
        order = np.lexsort((turn, remote, ends[0], rows["step"]))
        return np.array([*ends, rows["step"], rows["blocks"]])[:, order]

    return bool((in_order(group) == in_order(turned)).all())
