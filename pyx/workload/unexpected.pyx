cdef inline Unexpected** bucket_of(
    const UnexpectedQueue* queue, uint64_t participant, uint64_t iteration, uint64_t step
) noexcept nogil:
    cdef uint64_t odd = 0x9E3779B97F4A7C15ULL
    cdef uint64_t mixed = ((participant * odd + iteration) * odd + step) * odd
    return &queue.buckets[(mixed >> 32) & (queue.capacity - 1)]


cdef inline void add_to_bucket(UnexpectedQueue* queue, Unexpected* message) noexcept nogil:
    cdef Unexpected** head = bucket_of(
        queue, message.participant, message.transfer.iteration, message.transfer.step
    )
    message.next = head[0]
    head[0] = message


cdef inline int add_unexpected(UnexpectedQueue* queue, Unexpected* message) except -1 nogil:
    cdef UnexpectedQueue old = queue[0]
    cdef Unexpected* moved
    cdef int64_t i
    if old.size == old.capacity:
        queue.buckets = <Unexpected**>zeroed(2 * old.size or 16, sizeof(Unexpected*))
        queue.capacity = 2 * old.size or 16
        for i in range(old.capacity):
            while old.buckets[i] != NULL:
                moved = old.buckets[i]
                old.buckets[i] = moved.next
                add_to_bucket(queue, moved)
        free(old.buckets)
    add_to_bucket(queue, message)
    queue.size += 1
    return 0


cdef inline Unexpected* take_unexpected(
    UnexpectedQueue* queue, int32_t participant, int32_t iteration, int32_t step
) noexcept nogil:
    if not queue.size:
        return NULL
    cdef Unexpected** place = bucket_of(queue, participant, iteration, step)
    cdef Unexpected* found = NULL
    cdef Unexpected* message
    while place[0] != NULL:
        message = place[0]
        if (
            message.participant == participant
            and message.transfer.iteration == iteration
            and message.transfer.step == step
        ):
            place[0] = message.next
            message.next = found
            found = message
            queue.size -= 1
        else:
            place = &message.next
    return found
