from libc.stdint cimport INT64_MAX


cdef inline LogicalProcess* process_at(const State* state, int32_t number) noexcept nogil:
    return &state.processes[number - state.kernel.first]


cdef bint has_changes(const Program* program, const ProcessSpec* spec) noexcept nogil:
    return program.changes[spec.first_change].time_ps != INT64_MAX


cdef void close_state(State* state) noexcept nogil:
    cdef int32_t i
    close_fabric(state)
    close_workload(state)
    for i in range(state.kernel.count):
        close_stats(&state.processes[i].stats)
    free(state.processes)
    close_kernel(&state.kernel)
