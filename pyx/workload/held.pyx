cdef inline int skip_steps(
    State* state, int32_t participant, int64_t end_ps, const CriticalPath* path
) except -1 nogil:
    cdef const Participant* row = &state.program.participants[participant]
    return place_after(state, row, state.program.schedules[row.schedule].end_step - 1, end_ps, path)


cdef int restart_steps(
    State* state, int32_t participant, int64_t start_ps, const CriticalPath* path
) except -1 nogil:
    return place_after(state, &state.program.participants[participant], -1, start_ps, path)


cdef inline int place_after(
    State* state, const Participant* row, int32_t step, int64_t time_ps, const CriticalPath* path
) except -1 nogil:
    cdef OpState* op = &process_at(state, row.process).workload.ops[row.op]
    op.step, op.instance.end_ps, op.instance.latest = step, time_ps, path[0]
    return set_timer(&state.kernel, row.process, STEP, row.op, time_ps)


cdef inline void offer_data(LogicalProcess* process) noexcept nogil:
    process.workload.unsent += 1


cdef void stand_in(
    State* state, StandIn* substitute, int32_t participant, int32_t iteration
) noexcept nogil:
    cdef const Participant* row = &state.program.participants[participant]
    cdef Rank* rank = &process_at(state, row.process).workload
    substitute.instance.participant, substitute.instance.stands_in = participant, True
    substitute.real, substitute.iteration = rank.ops[row.op], rank.iteration
    rank.ops[row.op], rank.iteration = OpState(&substitute.instance, 0, -1), iteration
    rank.unsent += 1  # so that no iteration ends meanwhile


cdef void stand_down(State* state, const StandIn* substitute) noexcept nogil:
    cdef const Participant* row = &state.program.participants[substitute.instance.participant]
    cdef Rank* rank = &process_at(state, row.process).workload
    rank.ops[row.op], rank.iteration = substitute.real, substitute.iteration
    rank.unsent -= 1
