# Solves a ring by its recurrence. Each transfer is alone at both its ends, so all take the same
# time. With A from a step's start to its ACK, and the flag a crossing C later, member i starts its
# next step at max(t[i] + A, t[i - 1] + A + C). After k steps that is a sliding maximum:
#
#   k A + max over j <= k of (arrival[i - j] + j C)
#
# and the winner's path is the critical one.

cdef struct Ring:           # one step, from its start
    int64_t finish_ps       # when the sender's fluid has gone
    int64_t ack_ps
    int64_t crossing_ps
    Mark sent
    Mark received
    CriticalPath path

cdef void open_ring(State* state, Ring* ring, const Pattern* pattern) noexcept nogil
cdef void solve_ring(const Ring* ring, const Pattern* pattern, Solution* solution) noexcept nogil
cdef void commit_ring(
    State* state, const Ring* ring, const Pattern* pattern, const Solution* solution,
    int64_t origin_ps
) noexcept nogil
