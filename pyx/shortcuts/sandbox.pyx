cdef State* open_sandbox(const State* state) except NULL nogil:
    cdef State* sandbox = <State*>zeroed(1, sizeof(State))
    cdef Kernel* kernel = &sandbox.kernel
    sandbox.program = state.program
    sandbox.program.stop_ps = INT64_MAX
    kernel.total = state.kernel.total
    kernel.partitions, kernel.partition_of = 1, state.kernel.partition_of
    kernel.lookahead_ps, kernel.event_size = state.kernel.lookahead_ps, state.kernel.event_size
    open_kernel(kernel)
    sandbox.rate.by_sender = <SenderFlows*>zeroed(kernel.total, sizeof(SenderFlows))
    sandbox.processes = <LogicalProcess*>zeroed(kernel.total, sizeof(LogicalProcess))
    kernel.count = kernel.total
    return sandbox


cdef void close_sandbox(State* sandbox) noexcept nogil:
    if sandbox != NULL:
        close_state(sandbox)
        free(sandbox)


cdef int clear_sandbox(
    State* sandbox, const State* state, const Pattern* pattern, Solution* solution
) except -1 nogil:
    cdef const ProcessSpec* spec
    cdef Stats* stats
    cdef int32_t i, gpu
    sandbox.kernel.now_ps, sandbox.kernel.direct_until_ps = 0, INT64_MAX
    sandbox.fabric.ambiguous = False
    memcpy(sandbox.kernel.types, state.kernel.types, sizeof(state.kernel.types))
    for i in range(pattern.size):
        gpu = state.program.participants[pattern.first + i].process
        spec = &state.program.processes[gpu]
        clear_process(process_at(sandbox, gpu), process_at(state, gpu))
        if spec.nic:  # the NICs come after the GPUs, so 0 is none
            clear_process(process_at(sandbox, spec.nic), process_at(state, spec.nic))
    for i in range(pattern.side_count):
        stats = &process_of(sandbox, &pattern.sides[i]).stats
        if pattern.sides[i].number & 1 == SENDER:
            stats.sent.tape = &solution.outcomes[i].tape
        else:
            stats.received.tape = &solution.outcomes[i].tape
    return 0


cdef int clear_process(LogicalProcess* process, const LogicalProcess* real) except -1 nogil:
    if process.spec == NULL:
        process.id, process.spec = real.id, real.spec
        process.fabric.sender.rates = real.fabric.sender.rates
        process.fabric.receiver = real.fabric.receiver
        process.fabric.sender.begin_ps = process.rate.sender.finish_ps = -1
        process.workload.ops = <OpState*>zeroed(real.spec.ops, sizeof(OpState))
        process.stats.cell_shift = SOURCE_BITS
    memset(&process.rate.receiver, 0, sizeof(RateReceiver))
    process.rate.receiver.served_at = -to_fixed(INT64_MAX)
    process.stats.deepest = process.stats.deepest_at_ps = process.fabric.sender.requested_ps = 0
    process.workload.sent_by_ps = process.workload.sent_at_ps = -1
    return 0


cdef int run_in_sandbox(State* sandbox, const Pattern* pattern, Solution* solution) except -1 nogil:
    cdef StandIn* members = <StandIn*>zeroed(pattern.size, sizeof(StandIn))
    cdef const Moment* arrivals = solution.arrivals
    cdef Departure* departure
    cdef LogicalProcess* process
    cdef int32_t i
    for i in range(pattern.size):
        stand_in(sandbox, &members[i], pattern.first + i, 0)
        restart_steps(sandbox, pattern.first + i, arrivals[i].time_ps, &arrivals[i].path)
    drain(&sandbox.kernel, sandbox)
    for i in range(pattern.size):
        departure = &solution.departures[i]
        process = process_at(sandbox, sandbox.program.participants[pattern.first + i].process)
        departure.end = Moment(members[i].instance.end_ps, members[i].instance.latest)
        departure.left = Moment(<int64_t>process.workload.sent_by_ps, process.workload.sent_path)
        departure.sent_ps = process.workload.sent_at_ps
        stand_down(sandbox, &members[i])
    free(members)
    for i in range(pattern.side_count):
        process = process_of(sandbox, &pattern.sides[i])
        if pattern.sides[i].number & 1 == SENDER:
            solution.fixed_ps = max(solution.fixed_ps, process.rate.sender.idle_since_ps)
        else:
            note_receiver(&solution.outcomes[i], process)
    return not sandbox.fabric.ambiguous
