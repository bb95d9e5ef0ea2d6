# The unexpected-message queue: messages that came before their receiver reached the step they
# belong to, since senders run ahead. A chained hash table by (participant, iteration, step).

cdef struct Unexpected:
    Unexpected* next
    int64_t time_ps
    Kind kind               # REQUEST, ACK or RECEIVED
    int32_t participant     # that it is addressed to
    Transfer transfer
    CriticalPath path

cdef struct UnexpectedQueue:  # all zero is empty; its owner frees `buckets`
    Unexpected** buckets
    int64_t capacity        # a power of two
    int64_t size

cdef int add_unexpected(UnexpectedQueue* queue, Unexpected* message) except -1 nogil
# Takes out the messages for one step, as a list.
cdef Unexpected* take_unexpected(
    UnexpectedQueue* queue, int32_t participant, int32_t iteration, int32_t step
) noexcept nogil
