"""Collects one rank's operations, each of which waits only for earlier ones."""

from collections.abc import Iterable

import numpy as np

from simcore.bindings.kineto.transfers import Transfer
from simcore.model.operations import NONE, Graph, OpType, blank_ops


class Operations:
    def __init__(self, names: dict[str, int]) -> None:
        self._names = names  # shared by all ranks
        self._rows: list[int] = []  # type, name and stream of each in turn
        self._after: list[int] = []
        self._after_start = [0]
        self.duration_ns: list[int] = []
        self.transfers: dict[int, Transfer] = {}
        self.recorded_ns: dict[int, int] = {}  # of each of those

    def add(
        self,
        name: str,
        after: Iterable[int],
        duration_ns: int = 0,
        kind: int = OpType.HOST,
        stream: int = NONE,
    ) -> int:
        self._rows += kind, self._names.setdefault(name, len(self._names)), stream
        self.duration_ns.append(duration_ns)
        self._after += set(after)
        self._after_start.append(len(self._after))
        return len(self.duration_ns) - 1

    def add_transfer(self, transfer: Transfer, after: Iterable[int], stream: int, ns: int) -> int:
        op = self.add(transfer.type.label, after, 0, transfer.type, stream)
        self.transfers[op], self.recorded_ns[op] = transfer, ns
        return op

    def graph(self) -> Graph:
        """Without partners and tags, which take the other ranks to number."""
        ops = blank_ops(len(self.duration_ns))
        ops["type"], ops["name"], ops["stream"] = np.array(self._rows, np.int32).reshape(-1, 3).T
        ops["bytes"][list(self.transfers)] = [t.size for t in self.transfers.values()]
        ops["algorithm"][list(self.transfers)] = [t.algorithm for t in self.transfers.values()]
        ops["root"][list(self.transfers)] = [t.root for t in self.transfers.values()]
        start, after = np.array(self._after_start, np.int64), np.array(self._after, np.int32)
        waiters = np.repeat(np.arange(len(ops)), np.diff(start))
        return Graph(ops, start, after[np.lexsort((after, waiters))])
