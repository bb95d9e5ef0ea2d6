from libc.stdint cimport INT64_MAX


cdef inline LogicalProcess* process_at(const State* state, int32_t number) noexcept nogil:
    return &state.processes[number - state.kernel.first]


cdef bint has_changes(const Program* program, const ProcessSpec* spec) noexcept nogil:
    return program.changes[spec.first_change].time_ps != INT64_MAX
