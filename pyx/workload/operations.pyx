cdef enum:
    CACHED_RANKS = 1024


cdef int open_workload(State* state, uint64_t seed) except -1 nogil:
    cdef LogicalProcess* process
    cdef int32_t i
    state.workload.seed = seed
    state.kernel.types[<int>ITERATION].handler = on_iteration
    state.kernel.types[<int>DISPATCH].handler = on_dispatch
    state.kernel.types[<int>ELAPSED].handler = on_elapsed
    state.kernel.types[<int>STEP].handler = on_step
    open_collectives(state)
    for i in range(state.kernel.count):
        process = &state.processes[i]
        process.workload.iteration = -1
        process.workload.streams = <Stream*>zeroed(process.spec.streams, sizeof(Stream))
        process.workload.ops = <OpState*>zeroed(process.spec.ops, sizeof(OpState))
        process.workload.next_change = &state.program.changes[process.spec.first_change]
        process.workload.slowdown = <int64_t>1 << FRACTION
        if process.spec.ops:
            resume(state, process, process.spec.start_ps)
    return 0


cdef void close_workload(State* state) noexcept nogil:
    cdef Rank* rank
    cdef int64_t i, stream
    for i in range(state.kernel.count):
        rank = &state.processes[i].workload
        if rank.streams != NULL:
            for stream in range(state.processes[i].spec.streams):
                free(rank.streams[stream].ready.entries)
        free(rank.streams)
        free(rank.ops)
        free(rank.ready.entries)
        free(rank.unexpected.buckets)
        unmap(rank.log, rank.log_bytes)
    free_pool(&state.workload.instances)
    free_pool(&state.workload.unexpected)


cdef tuple take_log(LogicalProcess* process):
    cdef Rank* rank = &process.workload
    cdef int64_t iterations = rank.iteration + 1, ops = process.spec.ops, i
    spans, ends = np.empty((iterations, ops, 2), np.int64), np.empty(iterations, np.int64)
    cdef int64_t[:, :, ::1] span_view = spans
    cdef int64_t[::1] end_view = ends
    for i in range(iterations):
        memcpy(&span_view[i, 0, 0], &rank.log[i * log_width(process)], 2 * ops * sizeof(int64_t))
        end_view[i] = rank.log[(i + 1) * log_width(process) - 1]
    unmap(rank.log, rank.log_bytes)
    rank.log, rank.log_bytes, rank.iteration = NULL, 0, -1
    return spans, ends


cdef inline int64_t log_width(const LogicalProcess* process) noexcept nogil:
    return 2 * process.spec.ops + 1


cdef inline int64_t* iteration_log(const LogicalProcess* process) noexcept nogil:
    return &process.workload.log[process.workload.iteration * log_width(process)]


cdef int grow_log(LogicalProcess* process, int64_t iterations) except -1 nogil:
    cdef Rank* rank = &process.workload
    cdef int64_t log_bytes = iterations * log_width(process) * sizeof(int64_t)
    if log_bytes > rank.log_bytes:
        rank.log = <int64_t*>remapped(rank.log, rank.log_bytes, log_bytes)
        rank.log_bytes = log_bytes
    return 0


cdef int repeat_iteration(
    State* state, LogicalProcess* process, int64_t times, int64_t period_ps
) except -1 nogil:
    cdef int64_t width = log_width(process), i
    # A run until a time goes on for an iteration or two, and must not double the log for those.
    grow_log(process, min(process.workload.iteration + times + 4, state.program.iterations))
    cdef int64_t* log = iteration_log(process)
    for i in range(times * width):
        log[width + i] = log[i] + period_ps
    process.workload.iteration += times
    state.progress.ops_ended += times * process.spec.ops
    return 0


cdef int resume(State* state, LogicalProcess* process, int64_t time_ps) except -1 nogil:
    post(&state.kernel, process.id, ITERATION, process.id, time_ps)
    return 0


cdef int on_iteration(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* process = process_at(state, event.target)
    cdef Rank* rank = &process.workload
    cdef const Op* ops = &state.program.ops[process.spec.first_op]
    cdef int64_t width = log_width(process), row_bytes = width * sizeof(int64_t)
    cdef int32_t op
    if rank.iteration >= 0:
        iteration_log(process)[width - 1] = event.time_ps
        # If this is later than its last operation's end, it has waited for its data to be pulled.
        extend_path(&process.stats.activity, &rank.sent_path, event.time_ps, False)
    if rank.iteration + 1 in (state.program.iterations, process.spec.iterations or -1):
        return 0
    if offer_iteration(state, process, rank.iteration + 1):
        return 0
    if (rank.iteration + 1) * row_bytes == rank.log_bytes:
        grow_log(process, min(2 * rank.iteration + 3, state.program.iterations))
    rank.iteration += 1
    memset(iteration_log(process), 0xFF, row_bytes)  # -1: not reached
    rank.open_ops = process.spec.ops
    for op in range(process.spec.ops):
        rank.ops[op] = OpState(NULL, ops[op].waits, -1)
        if not ops[op].waits:
            make_ready(state, process, op)
    state.kernel.work += process.spec.ops
    state.progress.last_iteration = max(state.progress.last_iteration, rank.iteration)
    return 0


cdef inline int end_iteration_if_done(State* state, LogicalProcess* process) except -1 nogil:
    cdef Rank* rank = &process.workload
    cdef int128 end_ps
    if not rank.open_ops and not rank.unsent:
        end_ps = larger(state.kernel.now_ps, rank.sent_by_ps)
        post(&state.kernel, process.id, ITERATION, process.id, end_ps)
    return 0


cdef inline int make_ready(State* state, LogicalProcess* process, int32_t op) except -1 nogil:
    if not process.workload.dispatching:
        process.workload.dispatching = True
        post(&state.kernel, process.id, DISPATCH, process.id, state.kernel.now_ps)
    return push(&process.workload.ready, op, NULL)


cdef int on_dispatch(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* process = process_at(state, event.target)
    cdef Rank* rank = &process.workload
    cdef int32_t op, stream
    while rank.next_change.time_ps <= event.time_ps:
        rank.slowdown = rank.next_change.slowdown
        rank.next_change += 1
    # Always the first ready operation, so that one which takes no time can free an earlier one.
    while rank.ready.size:
        op = <int32_t>pop(&rank.ready).key
        stream = state.program.ops[process.spec.first_op + op].stream
        if stream >= 0 and rank.streams[stream].busy:
            push(&rank.streams[stream].ready, op, NULL)
            continue
        if stream >= 0:
            rank.streams[stream].busy = True
        start_op(state, process, op)
    rank.dispatching = False
    return 0


cdef inline Work work_of_op(const Op* op, int64_t participant) noexcept nogil:
    if participant >= 0:
        return EXCHANGE_WORK
    return <Work>op.work


cdef int start_op(State* state, LogicalProcess* process, int32_t op) except -1 nogil:
    cdef const ProcessSpec* spec = process.spec
    cdef const Op* row = &state.program.ops[spec.first_op + op]
    cdef int64_t now_ps = state.kernel.now_ps, jitter = state.program.jitters[spec.first_op + op], z
    cdef int64_t nominal_ps = state.program.durations_ps[spec.first_duration + op]
    cdef int128 duration_ps = nominal_ps
    cdef int32_t participant = state.program.participant_of[spec.first_participant + op]
    cdef DurationShares shares = DurationShares(0, 0)
    if state.program.shares_count:
        shares = state.program.shares[spec.first_duration + op]
    iteration_log(process)[2 * op] = now_ps
    if jitter:
        z = draw_normal(state.workload.seed, spec.rank, op, process.workload.iteration)
        duration_ps = larger(0, duration_ps + (duration_ps * jitter * z >> 48))
    if row.work == COMPUTE_WORK:
        duration_ps = duration_ps * process.workload.slowdown >> FRACTION
    check_clock(duration_ps)
    if participant >= 0:
        duration_ps += state.program.participants[participant].delay_ps
    cdef OpInstance* instance = <OpInstance*>allocate(&state.workload.instances, sizeof(OpInstance))
    process.workload.ops[op].instance = instance
    instance.end_ps, instance.participant, instance.stands_in = -1, participant, False
    account_start(
        &process.stats.activity, work_of_op(row, participant), &instance.latest, now_ps,
        <int64_t>duration_ps, nominal_ps, shares.memory_ps, shares.host_ps,
    )
    if not duration_ps:
        return end_duration(state, process, op)
    return set_timer(&state.kernel, process.id, ELAPSED, op, now_ps + duration_ps)


cdef inline void look_ahead(const State* state, const Event* timer) noexcept nogil:
    """Thousands of ranks that are out of step outgrow the cache. This lets the misses overlap."""
    if state.kernel.count < CACHED_RANKS:
        return
    cdef const LogicalProcess* process = process_at(state, timer.target)
    cdef const ProcessSpec* spec = process.spec
    cdef int32_t op = <int32_t>timer.value
    prefetch(&process.workload.ops[op + 1])
    prefetch(process.workload.ops[op].instance)
    prefetch(process.workload.streams)
    prefetch(process.workload.ready.entries)
    prefetch(process.stats.activity.cores)
    prefetch(&iteration_log(process)[2 * op + 2])
    prefetch(&state.program.ops[spec.first_op + op + 1])
    prefetch(&state.program.durations_ps[spec.first_duration + op + 1])
    prefetch(&state.program.jitters[spec.first_op + op + 1])
    prefetch(&state.program.participant_of[spec.first_participant + op + 1])
    cdef const Event* following = peek(&state.kernel.queue)
    if following != NULL and following.target >= 0:
        process = process_at(state, following.target)
        prefetch(process)
        prefetch(&process.workload.streams)
        prefetch(&process.workload.log)
        prefetch(&process.stats.activity)
        prefetch(&process.stats.activity.cores)
        prefetch(&state.program.processes[following.target].first_op)
        prefetch(following.next)


cdef int on_elapsed(State* state, Event* event) except -1 nogil:
    look_ahead(state, event)
    return end_duration(state, process_at(state, event.target), <int32_t>event.value)


cdef inline int end_duration(State* state, LogicalProcess* process, int32_t op) except -1 nogil:
    cdef const OpInstance* instance = process.workload.ops[op].instance
    if instance.participant >= 0 and (
        offer_exchange(state, instance.participant, process.workload.iteration, &instance.latest)
        or not run_steps(state, process, instance.participant)
    ):
        return 0
    return end_op(state, process, op)


cdef int on_step(State* state, Event* event) except -1 nogil:
    look_ahead(state, event)
    cdef LogicalProcess* process = process_at(state, event.target)
    cdef const OpInstance* instance = process.workload.ops[<int32_t>event.value].instance
    if instance == NULL or instance.end_ps != event.time_ps:  # a skip that was taken back
        return 0
    if not run_steps(state, process, instance.participant) or instance.stands_in:
        return 0
    return end_op(state, process, <int32_t>event.value)


cdef int end_op(State* state, LogicalProcess* process, int32_t op) except -1 nogil:
    cdef Rank* rank = &process.workload
    cdef const Op* row = &state.program.ops[process.spec.first_op + op]
    cdef OpInstance* instance = rank.ops[op].instance
    cdef Stream* stream
    cdef int32_t i, follower
    cdef int64_t now_ps = state.kernel.now_ps, were_ready = rank.ready.size
    iteration_log(process)[2 * op + 1] = now_ps
    for i in range(row.first_follower, row[1].first_follower):
        follower = state.program.followers[process.spec.first_follower + i]
        rank.ops[follower].pending -= 1
        if not rank.ops[follower].pending:
            make_ready(state, process, follower)
    if row.stream >= 0:
        stream = &rank.streams[row.stream]
        stream.busy = False
        if stream.ready.size:
            make_ready(state, process, <int32_t>pop(&stream.ready).key)
    account_end(&process.stats.activity, work_of_op(row, instance.participant), now_ps)
    extend_path(&process.stats.activity, &instance.latest, now_ps, rank.ready.size > were_ready)
    release(&state.workload.instances, instance)
    rank.ops[op].instance = NULL
    state.kernel.work += 1 + row[1].first_follower - row.first_follower
    state.progress.ops_ended += 1
    rank.open_ops -= 1
    return end_iteration_if_done(state, process)
