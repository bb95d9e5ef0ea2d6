# What both transports share: a sender, where transfers wait out their start delay and then take
# turns, and the accounting at both ends of a transfer's life.
#
# A transport
# - has an `open_` and a `close_` function, which transport.pyx calls, a state of its own in
#   state.pxd, events of its own in events.pxd, and its includes in partition.pxd and .pyx;
# - handles ADMIT, by `take_due` and `start_turns`, and RATE_CHANGE, by `change_sender`;
# - ends each transfer with `finish_sending` and `end_turns` at its source, and with
#   `finish_receiving` at its receiver, which learns of it by `notify_receiver`.

cdef struct ActiveTransfer:  # a transfer at its sender
    ActiveTransfer* next
    const CriticalPath* cause  # from `Fabric.causes` in a pull and at a NIC; else the workload's
    int64_t begin_ps        # of its turns
    int64_t lines_left      # rate: all of them, until the last has gone
    int32_t receiver        # the destination, the destination's NIC, or NOBODY
    Transfer transfer

cdef struct Sender:
    Rates rates
    Heap waiting            # transfers in their start delay: by start, (receiver - sender), arrival
    uint64_t submitted
    int64_t begin_ps        # of the ADMIT posted last, until it has come
    FixedTime wire_sum      # of one line of each active transfer
    FixedTime memory_sum
    int64_t busy_since_ps
    int64_t requested_ps    # when it last finished sending the requests of a pull

cdef struct Endpoint:       # the fabric's state in a logical process
    Sender sender
    Rates receiver

cdef struct Fabric:         # its state in a partition
    Pool transfers
    Pool causes
    Cost* costs             # room for each process's, though most use their neighbour's
    Claim* claims           # by side; NULL while shortcuts are off
    bint ambiguous          # folded: a tie was broken in a way that other images need not share

cdef int open_endpoints(State* state) except -1 nogil
cdef void close_endpoints(State* state) noexcept nogil

# Posts an ADMIT, for the transport to handle, at the end of the transfer's start delay.
cdef int delay_start(
    State* state, LogicalProcess* source, const Transfer* transfer, int32_t receiver,
    const CriticalPath* cause
) except -1 nogil
# Lists the transfers that begin now, in their order of turns. Those without lines end here.
cdef ActiveTransfer* take_due(State* state, LogicalProcess* source) except? NULL nogil
# For a transport that keeps its own record of a transfer, and does its own accounting.
cdef void release_active(State* state, ActiveTransfer* active) noexcept nogil
cdef void start_turns(Sender* sender, const ActiveTransfer* active) noexcept nogil
cdef void end_turns(Sender* sender, const ActiveTransfer* active) noexcept nogil
# On a RATE_CHANGE, which the transport handles: it then starts the turns of its transfers anew.
cdef int change_sender(State* state, LogicalProcess* process) except -1 nogil

# Sends word of a transfer to its receiver, with the path to its last line, which leaves now.
cdef int notify_receiver(
    State* state, LogicalProcess* source, Kind kind, const ActiveTransfer* active, int128 value,
    int128 time_ps
) except -1 nogil
cdef void charge_sending(
    const State* state, const Sender* sender, const ActiveTransfer* active, CriticalPath* path
) noexcept nogil
cdef void charge_waiting(
    const State* state, const Cost* cost, int32_t cls, CriticalPath* path, FixedTime waited
) noexcept nogil

# The transfer's last line leaves its sender at `left_at`.
cdef int finish_sending(
    State* state, LogicalProcess* source, const ActiveTransfer* active, FixedTime left_at
) except -1 nogil
# The transfer's last line is through its receiver's queues at `stored_at`.
cdef int finish_receiving(
    State* state, LogicalProcess* receiver, const Transfer* transfer, int64_t begin_ps,
    const CriticalPath* path, FixedTime stored_at
) except -1 nogil
