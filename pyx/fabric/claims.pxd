# Who is using each side of each logical process: its sender, or its receiver. Transfers without
# lines never contend, and use none.

cdef struct Claim:
    void* hold              # the lone exchange that has the side to itself, if any
    int64_t transfers       # those carried by events: submitted, and not yet through this side
    int32_t iteration       # of its latest user

cdef enum:
    SENDER, RECEIVER        # a side's number is twice its process's, plus one of these

cdef int32_t sender_side(const Program* program, const Transfer* transfer) noexcept nogil
cdef int32_t receiver_side(const Program* program, const Transfer* transfer) noexcept nogil
