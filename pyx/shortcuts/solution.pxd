# All that a lone exchange does, given when its members arrive. Times count from the first arrival,
# and paths from member 0's, so that a solution holds wherever the same arrivals recur.

cdef struct Moment:
    int64_t time_ps
    CriticalPath path

cdef struct Departure:      # of a member
    Moment end
    Moment left             # pull: of the last of its data
    int64_t sent_ps         # pull: when the last `sent` is called for it; else -1

cdef struct Outcome:        # at a side
    Tape tape
    int128 deepest          # these five: of a receiver
    int64_t deepest_at_ps
    int128 backlog
    int64_t backlog_at_ps
    FixedTime served_at

cdef struct Solution:       # one allocation
    Solution* next          # in its cache
    uint64_t hashed         # of its arrivals
    int64_t bytes
    int64_t fixed_ps        # after this, other traffic cannot change it
    int64_t last_ps         # of anything in it
    Moment* arrivals
    Departure* departures
    Outcome* outcomes       # none for a ring, which works them out as it commits

cdef Solution* new_solution(const Pattern* pattern, const Moment* arrivals) except NULL nogil
# Takes a receiver's state and its deepest queue into an outcome.
cdef void note_receiver(Outcome* outcome, const LogicalProcess* process) noexcept nogil
cdef void find_last(Solution* solution, const Pattern* pattern) noexcept nogil
# Leaves the sides and their statistics as the exchange's events would have.
cdef void commit_outcomes(
    State* state, const Pattern* pattern, const Solution* solution, int64_t origin_ps
) noexcept nogil
