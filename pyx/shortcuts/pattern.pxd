# Who sends what to whom in an exchange, and through which sides. Exchanges whose participants have
# the same processes, schedules and sizes share a pattern. A member is a participant's position.

cdef enum Shape:
    UNSOLVED    # too large, on a faulty process, or one that a member can leave before all arrive
    RING        # in each step each member pushes the same to the next
    ONE_STEP    # pushed, with each sender fed by one member, and one transfer to each receiver
    ANY_SHAPE

cdef struct Side:           # that carries lines of the exchange
    int32_t number          # see fabric/claims.pxd
    int32_t member          # the first to use it
    int32_t last_source     # of a receiver: the last member to send to it
    int64_t transfers       # with lines, those of pull's requests included

cdef struct Pattern:
    int32_t first           # the first participant of the first such exchange
    int32_t size
    Shape shape
    Transfer* transfers     # by step; of a ring, only the first step's
    int64_t count
    int64_t rounds          # how often the exchange carries each of those
    Side* sides
    int32_t side_count
    int64_t marks           # the sum of the sides' transfers
    FixedTime slowest_pace  # of a line at any of its receivers

# `slots` has a zero for each side, and is left so.
cdef int open_pattern(State* state, Pattern* pattern, int32_t first, int32_t* slots) except -1 nogil
cdef void close_pattern(Pattern* pattern) noexcept nogil
cdef uint64_t hash_of_exchange(const Program* program, int32_t first) noexcept nogil
cdef bint has_pattern(const Program* program, int32_t first, const Pattern* pattern) noexcept nogil
cdef LogicalProcess* process_of(const State* state, const Side* side) noexcept nogil
# Counts the transfers and bytes of so many such exchanges, at both ends. Their order is no matter.
cdef int count_traffic(State* state, const Pattern* pattern, int64_t times) except -1 nogil
