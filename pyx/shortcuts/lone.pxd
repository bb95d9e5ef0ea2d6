# Solves the exchanges that have their sides to themselves, in place of running their events.
#
# Nobody knows beforehand whether an exchange will be alone, so the engine guesses:
#
#   gathering  The first member to arrive claims all the exchange's sides, if they are idle. Members
#              wait, and send nothing. That is safe since none could end before all have arrived.
#   solved     With the last arrival a solver gives each member its end. The sides stay claimed, and
#              their state and statistics untouched.
#   committed  Whoever next wants one of the sides finds that the exchange's senders have finished,
#              and applies the solution to all the sides.
#   replayed   Or else they have not, and the guess was wrong. The exchange's events are then run
#              from its arrivals up to the present, and it goes on by events. What has happened
#              stands: the intruder can only change what comes later.

cdef struct Hold:           # an exchange, from its first arrival until it is committed or replayed
    Entry* entry            # NULL once it goes by events, and only counts its arrivals
    int64_t serial          # 0 once it is released
    int32_t first           # participant
    int32_t iteration
    int32_t arrived
    bint owns_solution      # else the cache does
    Moment origin           # the first arrival's time, and member 0's path
    Moment* arrivals        # by member, from the origin; at -1 for one that has not come
    Solution* solution

cdef struct Pulled:         # the event; it never leaves its partition
    Event event
    const Hold* hold
    int64_t serial
    CriticalPath path

cdef struct Taken:          # how often
    int64_t rings           # these four: solutions, by where they came from
    int64_t batches
    int64_t sandboxed
    int64_t remembered
    int64_t replays
    int64_t iterations      # skipped

cdef struct Shortcuts:      # their state in a partition
    Hold** gathering        # by first participant; NULL while shortcuts are off
    int64_t incomplete      # how many of those are set
    Pool holds
    int64_t serial
    Taken taken
    Period period
    Catalogue catalogue
    State* sandbox
    Batch* batch            # these two: in the sandbox, what is being recorded
    const Pattern* pattern

cdef int open_shortcuts(State* state) except -1 nogil
cdef void close_shortcuts(State* state) noexcept nogil
# Returns whether the participant is held, or has been given its end.
cdef int arrive(
    State* state, int32_t participant, int32_t iteration, const CriticalPath* path
) except -1 nogil
# Whether nothing that went before can touch a transfer, of lines no slower than that, which is
# submitted to the side from now on.
cdef bint is_idle(const State* state, int32_t side, FixedTime pace) noexcept nogil
# Frees a hold's sides for other traffic.
cdef int make_way(State* state, Hold* hold) except -1 nogil
# When no exchange is under way: applies every solution, and counts its traffic.
cdef int commit_all(State* state) except -1 nogil
# When the run has no events left before its stop: brings everything held up to there.
cdef int release_all(State* state) except -1 nogil
