# A receiver of the rate transport: a first-in first-out queue of work, fed as a fluid. Work is the
# time that lines take at the receiver's healthy rates.

cdef struct LineWork:       # of one line of each of some transfers
    FixedTime base
    FixedTime surplus       # what the ports need beyond that; see `work_of_line`

cdef struct Backlog:        # queued work, in 2^-44 ps
    int128 total
    int128 at_ports         # the part that a change can slow, with its surplus; 0 without changes
    int64_t surplus_share   # of `at_ports`, in 2^-32

cdef struct RateReceiver:
    int64_t load            # work arriving per unit of time, in 2^-44; the queue grows above 1
    int64_t backlog_at_ps
    Backlog backlog
    int64_t surplus_load
    FixedTime served_at     # when the last line of the latest transfer left the queue
    LineWork work           # of the transfers that are arriving
    int64_t left_ps         # folded: when a transfer last left, and one that had a remainder
    int64_t remainder_ps
    int64_t tied_ps         # when the order of notices last showed
    int64_t foreign_ps      # when one last came from another image

# Capacities are stated for plain lines. Where memory limits those, a protocol's line is less work
# there and no less on the wire, and that surplus counts at ports that a change can slow.
cdef LineWork work_of_line(const State* state, const Rates* rates, int32_t cls) noexcept nogil
# Brings the backlog up to now, before the load or the rates change.
cdef void update_backlog(LogicalProcess* process, int64_t now_ps) noexcept nogil
# When a transfer's last line, which arrives now, leaves the queue.
cdef FixedTime serve_last_line(
    LogicalProcess* process, int32_t cls, uint32_t remainder, LineWork work, int64_t now_ps
) noexcept nogil
# From then until it is stored, if it lags the fluid by `lag`.
cdef FixedTime forwarding_time(const Cost* cost, FixedTime lag) noexcept nogil
