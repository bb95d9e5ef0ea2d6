# Skips iterations that provably repeat.
#
# An iteration that shares no side with its neighbours depends only on when each rank begins it, and
# on the paths to there. Once two such iterations have moved every rank on by one and the same step,
# so will all later ones. The ranks are then *parked* between iterations, twice:
#
#   1  All traffic has ended, so the clock can go back, and the next iteration runs alone. Its work
#      is written on tapes.
#   2  Its log is copied and its tapes are played, once for each iteration skipped. The ranks go on
#      from there, since a run may stop in the middle of an iteration.

cdef struct Lap:            # of a logical process
    Moment began            # its latest iteration
    Activity before         # the taped one
    Tape sent
    Tape received
    Tape computed

cdef struct Period:
    Lap* laps               # NULL where nothing can be skipped, or nothing more
    Mark* marks             # of all tapes, once the ranks have been parked
    Moment step
    int32_t ranks
    int32_t steady_from     # from this iteration on, each step was that one and none overlapped
    int32_t park_before     # 0 until the period is proved
    int32_t arrived         # at the iteration that proves it, or at the one to park before
    int64_t skips

cdef int open_period(State* state) except -1 nogil
cdef void close_period(Period* period) noexcept nogil
# Another iteration than the last to use a side is about to use it.
cdef void hand_over(State* state, int32_t side, int32_t iteration) noexcept nogil
# Returns whether the process is parked, rather than to begin that iteration.
cdef int complete_lap(State* state, LogicalProcess* process, int32_t iteration) except -1 nogil
