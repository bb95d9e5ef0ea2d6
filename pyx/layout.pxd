# The Program's rows. All are constant during a run, and any logical process may read any of them.
from libc.stdint cimport int32_t, int64_t


cdef struct ProcessRow:
    int64_t rank            # keys its random draws
    int64_t first_op        # processes that do the same thing share their operations
    int64_t first_follower  # into followers
    int64_t ops             # one more row follows them, to end the last one's followers
    int64_t streams
    int64_t first_duration  # into durations_ps
    int64_t first_seat      # into seat_of
    int64_t ports           # one pool in each direction
    int64_t port_Bps        # bytes a second, of one port
    int64_t memory_Bps      # for reads and for writes each
    int64_t first_change    # into changes
    int64_t domain          # negative for a NIC; those come last, and have no operations
    int64_t nic             # the process that carries its transfers to and from other domains

cdef struct Change:         # a process's rates from a time on; the first is at 0, the last NEVER
    int64_t time_ps
    int64_t ports           # no more, and no faster, than in its row
    int64_t port_Bps
    int64_t port_capacity   # these two: of its receiver, over its healthy pace, in 2^-44
    int64_t memory_capacity
    int64_t slowdown        # of the compute that starts then, in 2^-32

cdef struct Op:             # waits for its duration, then goes through its seat's stages, if any
    int32_t first_follower  # counted from its process's; they end where the next row's begin
    int32_t waits           # how many operations it follows
    int32_t stream          # or -1
    int32_t computes        # 0 for an exchange, and for a host's work

cdef struct Seat:           # one process's part in an exchange, whose seats are adjacent
    int64_t bytes           # a row sent from this seat carries ceil(bytes * share / parts)
    int64_t delay_ps        # added to its operation's duration
    int32_t process
    int32_t op
    int32_t position        # 0 <= position < size
    int32_t role

cdef struct Role:           # what seats have in common: there can be millions of those
    int64_t parts
    int32_t size            # of the exchange
    int32_t first_stage
    int32_t end_stage
    int32_t cls

cdef struct Stage:          # one seat's rows of one step: its sends, then its receives
    int64_t first_row
    int32_t step            # increases along a seat's stages; both ends of a row agree on it
    int32_t sends
    int32_t receives
    int32_t spare

cdef struct Row:
    int64_t share
    int64_t shift           # the peer sits at (position + shift) mod size, so seats can share rows

cdef struct Class:          # what a transfer costs
    int64_t line_bytes      # payload of a line; a last, partial line costs as much as a whole one
    int64_t send_wire       # these four: per line, in 2^-16 bytes
    int64_t send_memory
    int64_t receive_wire
    int64_t receive_memory
    int64_t port_surplus    # rate: see `work_of` in backlog.pxd; in 2^-32
    int64_t delay_ps        # before its first line; it takes no turn meanwhile
    int64_t software_ps     # the part of that delay which is not the hardware's
    int64_t latency_ps      # of data and of control messages; beyond the lookahead, after the queue
    int64_t pull            # whether the destination asks for the data; alike for an exchange
    int64_t request_cls     # pull: class of the lines that the destination sends meanwhile, or -1
    int64_t remote_cls      # of an exchange's rows between domains; -1 if it has none
    int64_t relay_ps        # NICs carry it if above 0: between a process and its NIC, each way
