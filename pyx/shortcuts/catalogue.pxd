# The patterns met so far, each with what its solvers keep: a chained hash table. When they take too
# much memory, all that are not in use are dropped.

cdef struct Entry:
    Entry* next
    uint64_t hashed
    int64_t bytes
    int64_t holds           # that use it now
    int64_t committed       # exchanges whose traffic is still to be counted
    int32_t wasted          # solutions in a row that other traffic has spoilt
    int32_t pause           # exchanges to leave unsolved for that
    Pattern pattern
    Ring ring
    Batch batch
    Cache cache

cdef struct Catalogue:
    Entry** buckets
    int64_t bytes
    int64_t most_bytes
    int32_t* slots          # a zero for each side, for whoever needs to number some

cdef int open_catalogue(Catalogue* catalogue, int64_t processes) except -1 nogil
cdef void close_catalogue(Catalogue* catalogue) noexcept nogil
# For the exchange with that first participant.
cdef Entry* entry_of(State* state, Catalogue* catalogue, int32_t first) except NULL nogil
cdef void add_bytes(Catalogue* catalogue, Entry* entry, int64_t size) noexcept nogil
# Counts the traffic of those that are not in use, and drops them.
cdef int drop_unused(State* state, Catalogue* catalogue) except -1 nogil
