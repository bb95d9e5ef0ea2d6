"""The engine's only input. Each dtype mirrors the struct in `layout.pxd`, which explains it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


def _struct(int64: str, int32: str = "") -> np.dtype[np.void]:
    return np.dtype([(f, "i8") for f in int64.split()] + [(f, "i4") for f in int32.split()])


PROCESS = _struct(
    "rank first_op first_follower ops streams first_duration first_seat ports port_Bps memory_Bps "
    "first_change domain nic"
)
CHANGE = _struct("time_ps ports port_Bps port_capacity memory_capacity slowdown")
OP = _struct("", "first_follower waits stream computes")
SEAT = _struct("bytes delay_ps", "process op position role")
ROLE = _struct("parts", "size first_stage end_stage cls")
STAGE = _struct("first_row", "step sends receives spare")
ROW = _struct("share shift")
CLASS = _struct(
    "line_bytes send_wire send_memory receive_wire receive_memory port_surplus delay_ps "
    "software_ps latency_ps pull request_cls remote_cls relay_ps"
)

BYTE = 1 << 16  # a class's costs are in this fraction of a byte
JITTER_ONE = SLOWDOWN_ONE = SURPLUS_ONE = 1 << 32
CAPACITY_ONE = 1 << 44
NEVER = 2**63 - 1
NO_DOMAIN = -1


@dataclass(frozen=True, eq=False)
class Program:
    """What every logical process does, and what it costs."""

    processes: NDArray[np.void]
    ops: NDArray[np.void]
    jitters: NDArray[np.int64]  # of each row of `ops`: its duration's relative standard deviation
    followers: NDArray[np.int32]  # the operations that wait for each operation
    durations_ps: NDArray[np.int64]  # for communication, its start delay
    seat_of: NDArray[np.int32]  # for each process and operation: its seat, or -1
    seats: NDArray[np.void]
    roles: NDArray[np.void]
    stages: NDArray[np.void]
    rows: NDArray[np.void]
    classes: NDArray[np.void]
    changes: NDArray[np.void]
    iterations: int
    stop_ps: int  # nothing later is run or counted

    @property
    def lookahead_ps(self) -> int:
        """No logical process can affect another sooner than this."""
        delays_ps = np.concatenate([self.classes["latency_ps"], self.classes["relay_ps"]])
        return int(delays_ps[delays_ps > 0].min())

    @property
    def first_nic(self) -> int:
        """The number of logical processes that are no NICs."""
        return int(np.count_nonzero(self.processes["domain"] != NO_DOMAIN))
