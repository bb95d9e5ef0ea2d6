# A transfer on its way over the links: what both transports do at its two ends.
#
# Its time is charged by the meters of its route. Up to the busy time of its port it is `link`, and
# up to that of the busiest link `queueing`; or all that is `memory`, if HBM is the busiest, or
# `network`. Time in which no link of its route was at work is `backpressure` while one had no
# credit, and `window` while its reader was at its limit.

cdef enum:
    OWN_READINGS = 8        # more are allocated

cdef struct Reading:        # of a meter
    double busy_ps
    double stalled_ps

cdef struct Passage:
    Passage* next
    Passage** place         # what points at it
    Route* route
    Reading* readings       # for each of the route's hops, at `charged_ps`
    int64_t begin_ps
    int64_t charged_ps
    int64_t open            # its lines or subflows that have not been stored
    int64_t stored_ps       # the latest that has
    double unsent           # lines that are not dealt to a path
    double unsent_bytes
    double longest_wait_ps
    int32_t waited_at       # which link that was
    Transfer transfer
    CriticalPath path       # to `charged_ps`
    Reading own_readings[<int>OWN_READINGS]

cdef struct FlowLog:
    FlowRecord* records
    int64_t count
    int64_t room
    int32_t routes          # that have a number

# Takes over an active transfer that has lines.
cdef Passage* open_passage(State* state, ActiveTransfer* active) except NULL nogil
# After a link has changed: gives it the new route, for the lines that are not sent.
cdef int reroute(State* state, Passage* passage) except -1 nogil
# Counts bytes of the transfer on the link at that place in a path.
cdef void count_carried(
    State* state, const Passage* passage, int32_t link, int32_t place, double size
) noexcept nogil
cdef void note_wait(Passage* passage, int32_t link, double wait_ps) noexcept nogil
# Its last line is stored at `stored_ps`. Of the time until now, `latency_ps` was latency.
cdef int close_passage(State* state, Passage* passage, int64_t latency_ps) except -1 nogil
cdef void close_passages(Links* links) noexcept nogil
# From a line's being stored until the read that takes its place in the window can start.
cdef int64_t request_delay(const State* state, const Passage* passage) noexcept nogil
