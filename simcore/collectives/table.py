"""The step table: who sends which blocks of the buffer to whom, in which step."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simcore.model.operations import CustomAlgorithm

ROW = np.dtype([(field, "i8") for field in ("step", "src", "dst", "first", "blocks", "adds")])


class StepTable(NamedTuple):
    """An algorithm for `ranks` ranks, of which rank 0 is the root.

    The buffer has `parts` equal blocks. A row carries `blocks` of them, from `first` on and
    wrapping round; the destination `adds` them to its own, or else overwrites. Timing needs only
    the share, `blocks / parts`; the rest lets a table be proved.

    Where ranks are `alike`, a row stands for `ranks` rows: itself with 0, 1, 2, … added to `src`,
    `dst` and `first`. In an all-to-all, block d is the one that has to go d ranks ahead, so there
    `first` stays.

    `loads` are what a row costs its source and its destination, as multiples of its bytes. They
    differ from 1 where the switch does part of the work.
    """

    ranks: int
    parts: int
    rows: NDArray[np.void]
    alike: bool
    loads: tuple[Fraction, Fraction] = (Fraction(1), Fraction(1))
    images: ArrayLike = 0  # once folded: for each row, which image of `dst` it goes to

    @property
    def steps(self) -> int:
        return int(self.rows["step"].max(initial=-1)) + 1

    def spelt_out(self) -> "StepTable":
        """The same, with a row for each transfer."""
        if not self.alike:
            return self
        rows = np.repeat(self.rows, self.ranks)
        shift = np.tile(np.arange(self.ranks), len(self.rows))
        for field in ("src", "dst", "first"):
            rows[field] = (rows[field] + shift) % self.ranks
        return self._replace(rows=rows, alike=False)

    def backwards(self, *, adds: bool) -> "StepTable":
        """Time reversed: a scatter becomes a gather and, if it `adds`, a broadcast a reduce."""
        rows = self.rows.copy()
        rows["step"] = self.steps - 1 - rows["step"]
        rows["src"], rows["dst"], rows["adds"] = self.rows["dst"], self.rows["src"], adds
        return self._replace(rows=rows, loads=self.loads[::-1])

    def then(self, other: "StepTable") -> "StepTable":
        """This phase and then another, which cuts the buffer into as many parts."""
        if self.alike != other.alike:
            return self.spelt_out().then(other.spelt_out())
        later = other.rows.copy()
        later["step"] += self.steps
        return self._replace(rows=np.concatenate([self.rows, later]))


def table(
    ranks: int,
    *,
    step: ArrayLike,
    src: ArrayLike,
    dst: ArrayLike,
    first: ArrayLike,
    blocks: ArrayLike = 1,
    adds: bool = False,
    parts: int | None = None,
    alike: bool = False,
) -> StepTable:
    """A table from its columns, which broadcast. Ranks and blocks wrap round."""
    parts = parts or ranks
    columns = np.broadcast_arrays(step, src, dst, first, blocks, adds)
    rows = np.empty(columns[0].size, ROW)
    for field, column in zip(ROW.names or (), columns, strict=True):
        rows[field] = column.ravel()
    rows["src"] %= ranks
    rows["dst"] %= ranks
    rows["first"] %= parts
    return StepTable(ranks, parts, rows, alike)


def custom_table(given: CustomAlgorithm) -> StepTable:
    """For timing alone. Where ranks are alike, rows count from their source."""
    step, src, dst, blocks = given.rows.T
    src, dst = (0 * src, dst - src) if given.alike else (src, dst)
    columns = {"step": step, "src": src, "dst": dst, "first": 0, "blocks": blocks}
    return table(given.ranks, **columns, parts=given.parts, alike=given.alike)
