"""What a workload needs of a GPU's HBM."""

from typing import NamedTuple

from simcore.model.pod import Pod


class MemoryNeed(NamedTuple):
    size_bytes: int | None = None  # on its fullest rank
    hbm_GiB: float | None = None  # of the GPU that it was written for

    def capacity_GiB(self, pod: Pod) -> float | None:
        """A pod that states none is taken to have the workload's GPU, as its durations do."""
        return self.hbm_GiB if pod.node.hbm_GiB is None else pod.node.hbm_GiB

    def fits(self, pod: Pod) -> bool | None:
        """On a valid pod. None unless both the need and a capacity are stated."""
        if self.size_bytes is None or (capacity_GiB := self.capacity_GiB(pod)) is None:
            return None
        return self.size_bytes <= capacity_GiB * 2**30
