# The event queue.
#
# Events are ordered by time, then phase, then source, then the source's own count of events. No
# partitioning changes any of the four. An instant has phases so that each choice is made among all
# that the instant has brought. A phase may schedule events for an earlier one, which then go first.
#
# Most events follow their cause by a constant, so those of one kind are mostly posted in the order
# in which they fall due. The queue links them into sorted runs, and its heap holds only the head of
# each run:
#
#   enqueue   O(1) if no earlier than the last event of its kind, else O(log runs)
#   dequeue   O(log runs)
#
# Nothing is ever cancelled: a handler recognises a stale event.

cdef enum Phase:
    PROGRESS_PHASE  # work under way moves on or ends, and frees what it held
    LOAD_PHASE      # new load arrives, after the old has left
    TIMER_PHASE     # timers expire, in the order of their numbers
    SELECT_PHASE    # choices among all that has become ready
    ADMIT_PHASE     # what those choices started is admitted together
    SEND_PHASE      # all of that is served

cdef enum:
    MAX_KINDS = 32
    COUNTER_BITS = 43
    SOURCE_BITS = 18  # 131,072 GPUs, and as many NICs

cdef struct Event:  # the head of a record without pointers, which can go to another partition
    Event* next     # in its run; set anew by `enqueue`
    int64_t time_ps
    uint64_t order  # phase, source and counter
    int32_t kind
    int32_t target
    int128 value

cdef struct Queue:  # all zero is empty; its owner frees the heap's entries
    Heap runs
    Event* tails[<int>MAX_KINDS]  # the last event of each kind, while it is queued

cdef uint64_t order_of(uint64_t phase, uint64_t source, uint64_t counter) noexcept nogil
cdef int32_t source_of(const Event* event) noexcept nogil
cdef int128 key_at(int64_t time_ps, uint64_t order) noexcept nogil
cdef int128 first_key(const Queue* queue) noexcept nogil  # of one that is not empty
cdef int enqueue(Queue* queue, Event* event) except -1 nogil
cdef Event* peek(const Queue* queue) noexcept nogil  # NULL if it is empty
cdef Event* dequeue(Queue* queue) noexcept nogil
