cdef inline int32_t sender_side(const Program* program, const Transfer* transfer) noexcept nogil:
    return 2 * carrier_of(program, transfer.cls, transfer.src) + SENDER


cdef inline int32_t receiver_side(const Program* program, const Transfer* transfer) noexcept nogil:
    return 2 * carrier_of(program, transfer.cls, transfer.dst) + RECEIVER


cdef inline int32_t carrier_of(const Program* program, int32_t cls, int32_t gpu) noexcept nogil:
    return program.processes[gpu].nic if program.classes[cls].relay_ps else gpu
