"""The engine's only input. It is constant during a run, and any logical process may read any of it.

This is the only declaration of its rows and arrays: `setup.py` writes the C structs from the
annotations of these classes.
"""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from numpy import int32, int64, uint8
from numpy.typing import NDArray

BYTE = 1 << 16  # a class's costs are in this fraction of a byte
JITTER_ONE = SLOWDOWN_ONE = SURPLUS_ONE = 1 << 32
CAPACITY_ONE = 1 << 44
NEVER = 2**63 - 1
NO_DOMAIN = -1
NO_NODE = -1

Rows = NDArray[np.void]


def dtype_of(row: type) -> np.dtype[np.void]:
    """For an array of one of the rows below. Their fields leave no gaps."""
    return np.dtype(list(row.__annotations__.items()))


class ProcessSpec:
    """A logical process: a GPU or a NIC."""

    rank: int64  # keys its random draws
    start_ps: int64  # of its first iteration
    iterations: int64  # its own, if above 0 and fewer than the Program's
    first_op: int64  # processes that do the same thing share their operations
    first_follower: int64  # into followers
    ops: int64  # one more row follows them, to end the last one's followers
    streams: int64
    first_duration: int64  # into durations_ps
    first_participant: int64  # into participant_of
    ports: int64  # one pool in each direction
    port_Bps: int64  # bytes a second, of one port
    memory_Bps: int64  # for reads and for writes each
    first_change: int64  # into changes
    domain: int64  # NO_DOMAIN for a NIC; those come last, and have no operations
    nic: int64  # the process that carries its transfers to and from other domains


class RateChange:
    """A process's rates from a time on. Its first change is at 0, and its last at NEVER."""

    time_ps: int64
    ports: int64  # no more, and no faster, than in its ProcessSpec
    port_Bps: int64
    port_capacity: int64  # these two: of its receiver, over its healthy pace, in 2^-44
    memory_capacity: int64
    slowdown: int64  # of the compute that starts then, in 2^-32


class Op:
    """Waits for its duration and then, in an exchange, goes through its participant's steps."""

    first_follower: int32  # counted from its process's; they end where the next row's begin
    waits: int32  # how many operations it follows
    stream: int32  # or -1
    work: int32  # a `Work` of stats/activity.pxd, unless it has a participant


class DurationShares:
    """The parts of a compute operation's duration that are not arithmetic."""

    memory_ps: int64
    host_ps: int64


class Participant:
    """One process's part in an exchange. The participants of an exchange are adjacent."""

    bytes: int64  # a transfer from this participant carries ceil(bytes * share / parts)
    delay_ps: int64  # added to its operation's duration
    process: int32
    op: int32
    position: int32  # 0 <= position < size
    schedule: int32


class RankSchedule:
    """What participants have in common: there can be millions of those."""

    parts: int64
    size: int32  # of the exchange
    first_step: int32
    end_step: int32
    cls: int32


class Step:
    """The entries of one step of a rank schedule: its sends, then its receives."""

    first_entry: int64
    number: int32  # increases along a schedule; both ends of a transfer agree on it
    sends: int32
    receives: int32
    padding: int32


class TransferEntry:
    share: int64
    peer_offset: int32  # the peer is at (position + peer_offset) mod size, so ranks share entries
    image: int32  # folded: which image of the destination the source's representative sends to


class TransferClass:
    """What a transfer costs."""

    line_bytes: int64  # payload of a line; a last, partial line costs as much as a whole one
    send_wire: int64  # these four: per line, in 2^-16 bytes
    send_memory: int64
    receive_wire: int64
    receive_memory: int64
    port_surplus: int64  # see `work_of_line` in fabric/backlog.pxd; in 2^-32
    delay_ps: int64  # before its first line; it takes no turn meanwhile
    software_ps: int64  # the part of that delay which is not the hardware's
    # Of data and of control messages; beyond the lookahead, after the queue. With links it is 0,
    # and each route has its own.
    latency_ps: int64
    pull: int64  # whether the destination asks for the data
    request_cls: int64  # pull: class of the lines that the destination sends meanwhile, or -1
    remote_cls: int64  # of an exchange's transfers between domains; -1 if it has none
    remote: int64  # whether it is that class
    relay_ps: int64  # NICs that are processes carry it if above 0: between a process and its NIC


class Link:
    """One direction of a wire, or of several that stay alike. Nodes are the GPUs, then switches.

    Among the links that shorten the distance to its destination, a path takes those of the least
    `preference`. It goes to the next channel where a link that `climbs` follows one that does not,
    and starts again from channel 0 on a new `layer`. Its links rise by layer, channel and `order`.
    """

    Bps: int64  # these two: of one real link
    buffer_bytes: int64  # at its far end, for each channel; 0 is unlimited
    line_bytes: int64  # of a plain line on it
    delay_ps: int64  # from the end of a line until it joins the next queue
    credit_ps: int64  # from when a line starts on its next link until its credit is back
    source: int32  # NO_NODE for a GPU's own links; see links/link.pxd
    target: int32
    width: int32  # the real links that it stands for
    fan: int32  # those of them that leave one real node
    remote: int32  # whether it carries the transfers between domains
    preference: int32
    feeds: int32  # the only link that may follow it, or -1
    climbs: int32
    layer: int32
    order: int32


class LinkChange:
    """They are in order of time, and the last is at NEVER."""

    time_ps: int64
    link: int64
    Bps: int64  # 0 takes it down
    first_distance: int64  # of the table that holds from then on


class FlowRecord:
    """A transfer over links. This one is output."""

    bytes: int64
    start_ps: int64
    end_ps: int64
    wait_ps: int64  # its longest in a queue
    source: int32
    target: int32
    op: int32  # its source's participant
    iteration: int32
    route: int32
    waited_at: int32  # the link of that queue, or -1


@dataclass(frozen=True, eq=False)
class Program:
    """What every logical process does, and what it costs."""

    processes: Annotated[Rows, ProcessSpec]
    ops: Annotated[Rows, Op]
    jitters: NDArray[int64]  # of each row of `ops`: its duration's relative deviation, in 2^-32
    followers: NDArray[int32]  # the operations that wait for each operation
    durations_ps: NDArray[int64]  # for communication, its start delay
    participant_of: NDArray[int32]  # for each process and operation: its participant, or -1
    participants: Annotated[Rows, Participant]
    schedules: Annotated[Rows, RankSchedule]
    steps: Annotated[Rows, Step]
    entries: Annotated[Rows, TransferEntry]
    classes: Annotated[Rows, TransferClass]
    changes: Annotated[Rows, RateChange]
    iterations: int
    stop_ps: int  # nothing later is run or counted
    # Beside `durations_ps`; empty if no operation has any.
    shares: Annotated[Rows, DurationShares] = field(
        default_factory=lambda: np.empty(0, dtype_of(DurationShares))
    )

    # A folded Program holds one representative of each orbit of a symmetry with `copies` elements.
    # Element g takes process p to the real process `images[p * copies + g]`; element 0 is identity.
    copies: int = 1
    real_processes: int = 0
    images: NDArray[int32] = field(default_factory=lambda: np.empty(0, int32))
    image_domains: NDArray[int32] = field(default_factory=lambda: np.empty(0, int32))  # of those

    # A Program with links runs in one partition, and its NICs are nodes and no processes.
    links: Annotated[Rows, Link] = field(default_factory=lambda: np.empty(0, dtype_of(Link)))
    # Of each node's wires, and then of the GPUs' own links.
    first_link: NDArray[int32] = field(default_factory=lambda: np.empty(0, int32))
    # Tables of destination × node, in links; 255 where there is no route, and from other GPUs.
    distances: NDArray[uint8] = field(default_factory=lambda: np.empty(0, uint8))
    link_changes: Annotated[Rows, LinkChange] = field(
        default_factory=lambda: np.empty(0, dtype_of(LinkChange))
    )
    channels: int = 1
    routing: int = 0  # `Routing` of links/link.pxd
    jobs: int = 1
    job_of: NDArray[int32] = field(default_factory=lambda: np.empty(0, int32))  # of each process
    most_flows: int = 0  # to be logged

    @property
    def lookahead_ps(self) -> int:
        """No logical process can affect another sooner than this."""
        if len(self.links):
            return 1
        delays_ps = np.concatenate([self.classes["latency_ps"], self.classes["relay_ps"]])
        return int(delays_ps[delays_ps > 0].min())

    @property
    def first_nic(self) -> int:
        """The number of logical processes that are no NICs."""
        return int(np.count_nonzero(self.processes["domain"] != NO_DOMAIN))
