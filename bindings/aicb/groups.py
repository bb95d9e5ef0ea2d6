"""Divides the ranks into the groups of each scope."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.aicb.table import Scope, Table
from simcore.errors import InputError, WorkloadError, option


@dataclass(frozen=True)
class Degrees:
    """From the innermost: tensor-parallel ranks, expert groups, their copies, and stages."""

    tp: int
    ep: int
    pp: int
    serving: bool = False  # an expert group is consecutive ranks, and so spans tensor groups

    @classmethod
    def of(cls, table: Table) -> Self:
        used = {e.scope for row in table.rows for e in row.entries if e.size}
        key = "tp" if "TRANSFORMER" in table.policy else "first_dimension"
        if key not in table.settings and used & {Scope.TP, Scope.DP}:
            lack = {
                "tp": ("the tensor-parallel size", "model_parallel_NPU_group"),
                "first_dimension": ("the size of the first dimension of ASTRA-sim's network", key),
            }[key]
            raise InputError(
                f"{table.place}: the groups of {table.policy} depend on {lack[0]}, "
                "which the file does not state.",
                f"Add it to that line, as in `{lack[1]}: 4`.",
            )
        ep = table.setting("ep") if used & {Scope.EP, Scope.DP_EP} else 1
        return cls(table.setting(key), ep, table.setting("pp"), table.is_serving)

    @property
    def fewest(self) -> int:
        return (math.lcm(self.tp, self.ep) if self.serving else self.tp * self.ep) * self.pp

    def refuse_misfit(self, table: Table, ranks: int) -> None:
        if ranks % self.fewest:
            below = ranks - ranks % self.fewest
            nearest = " or ".join(str(n) for n in (below, below + self.fewest) if n)
            stated = "all_gpus" in table.settings
            product = f"tp {self.tp} × ep {self.ep}"
            if self.serving:
                product = f"the least common multiple of tp {self.tp} and ep {self.ep}"
            raise WorkloadError(
                f"{table.place}: {'all_gpus is' if stated else 'the pod has'} {ranks} GPUs, which "
                f"is no multiple of {product} × pp {self.pp} = {self.fewest}.",
                f"Set all_gpus to {nearest}."
                if stated
                else f"Use a pod of {nearest} GPUs, or add `all_gpus: {below or self.fewest}` to "
                f"that line and pass {option('mapping', 'linear')}.",
            )

    def groups(self, scope: Scope, ranks: int) -> NDArray[np.int32]:
        """One group a row."""
        ep, tp = self.ep, self.tp
        if self.serving:
            ep, tp = (ep, 1) if scope in (Scope.EP, Scope.DP_EP) else (1, tp)
        grid = np.arange(ranks, dtype=np.int32).reshape(self.pp, -1, ep, tp)
        axes = _AXES[scope]
        grid = np.moveaxis(grid, axes, range(-len(axes), 0))
        return grid.reshape(-1, np.prod(grid.shape[grid.ndim - len(axes) :], dtype=int))


_AXES: dict[Scope, tuple[int, ...]] = {
    Scope.ALONE: (),
    Scope.ALL: (1, 2, 3),
    Scope.TP: (3,),
    Scope.DP: (1, 2),
    Scope.EP: (2,),
    Scope.DP_EP: (1,),
}
