# The transport that carries transfers as fluids, with events only where a rate changes. These are
# its senders; `flows` and `backlog` are its receivers.
#
# A sender gives every active transfer one line in each period. Its virtual clock counts those
# rounds, so a change of rate leaves the order in which they finish untouched.
#
# Transfers that begin together have their turns one after another, so all but the last are done
# before their last round is. Each then keeps its share for the round's remainder, with no lines
# left: its line went ahead of the others', which gain nothing by that.

cdef struct RateSender:
    Heap active             # by the virtual time at which each has been sent
    int128 virtual          # lines given to each active transfer since it was last idle, in 2^-32
    int64_t virtual_at_ps
    FixedTime period        # in which each of them sends one line
    int64_t lag_lines       # `lag` is that of the last transfer sent, with these lines and costs
    const Cost* lag_cost
    FixedTime lag
    int64_t finish_ps       # a FINISH at any other time is stale
    int64_t idle_since_ps

cdef struct RateEndpoint:   # this transport's state in a logical process
    RateReceiver receiver
    RateSender sender

cdef int open_rate_transport(State* state) except -1 nogil
cdef void close_rate_transport(State* state) noexcept nogil

# For so many rounds, in 2^-32, at that period.
cdef int128 time_to_send(int128 lines, FixedTime period) noexcept nogil
# How much later than the fluid a lone transfer's last line leaves, going line by line.
cdef FixedTime last_line_lag(const Cost* cost, int64_t lines, int64_t ports) noexcept nogil
