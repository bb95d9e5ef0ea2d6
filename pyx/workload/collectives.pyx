cdef void open_collectives(State* state) noexcept nogil:
    state.kernel.types[<int>REQUEST].handler = on_request
    state.kernel.types[<int>ACK].handler = state.kernel.types[<int>RECEIVED].handler = on_completion


cdef int run_steps(State* state, LogicalProcess* process, int32_t participant) except -1 nogil:
    cdef const Participant* row = &state.program.participants[participant]
    cdef const RankSchedule* schedule = &state.program.schedules[row.schedule]
    cdef OpState* op = &process.workload.ops[row.op]
    cdef int32_t step
    while not op.pending:
        if op.instance.end_ps > state.kernel.now_ps:
            return set_timer(&state.kernel, process.id, STEP, row.op, op.instance.end_ps)
        op.instance.end_ps = state.kernel.now_ps
        step = schedule.first_step if op.step < 0 else op.step + 1
        if step == schedule.end_step:
            return 1
        op.step = step
        start_step(state, process, participant, schedule.cls, op)
        replay_unexpected(state, process, participant, op)
    return 0


cdef inline int start_step(
    State* state, LogicalProcess* process, int32_t participant, int32_t cls, OpState* op
) except -1 nogil:
    cdef const Program* program = &state.program
    cdef const Step* step = &program.steps[op.step]
    cdef const TransferEntry* entries = &program.entries[step.first_entry]
    cdef Transfer transfer
    cdef int32_t i
    transfer.remainder = 0
    transfer.step = step.number
    transfer.iteration = process.workload.iteration
    op.pending = step.receives
    copy_path(&op.instance.sending, &op.instance.latest)
    op.instance.sending.software += program.classes[cls].software_ps
    for i in range(step.sends):
        transfer.image = entries[i].image
        address(program, &transfer, participant, peer_of(program, participant, &entries[i]), cls)
        if program.classes[transfer.cls].pull:  # the send ends at once: its data is on offer
            process.workload.unsent += 1
        else:
            op.pending += 1
            set_size(program, &process.workload.size, &transfer, entries[i].share)
            submit(state, process, &transfer, &op.instance.sending)
    if not program.classes[cls].pull:
        return 0
    for i in range(step.sends, step.sends + step.receives):
        transfer.image = entries[i].image
        address(program, &transfer, peer_of(program, participant, &entries[i]), participant, cls)
        if program.classes[transfer.cls].pull:
            set_size(program, &process.workload.size, &transfer, entries[i].share)
            send_request(state, process, transfer, &op.instance.latest)
    return 0


cdef void describe_send(
    const Program* program, SizeCache* size, Transfer* transfer, int32_t participant,
    const Step* step, int32_t index
) noexcept nogil:
    cdef const TransferEntry* entry = &program.entries[step.first_entry + index]
    cdef int32_t cls = program.schedules[program.participants[participant].schedule].cls
    transfer.step, transfer.image = step.number, entry.image
    address(program, transfer, participant, peer_of(program, participant, entry), cls)
    set_size(program, size, transfer, entry.share)


cdef inline int32_t peer_of(
    const Program* program, int32_t participant, const TransferEntry* entry
) noexcept nogil:
    cdef const Participant* row = &program.participants[participant]
    cdef int32_t size = program.schedules[row.schedule].size
    cdef bint wraps = row.position + entry.peer_offset >= size
    return participant + entry.peer_offset - (size if wraps else 0)


cdef inline void address(
    const Program* program, Transfer* transfer, int32_t source, int32_t destination, int32_t cls
) noexcept nogil:
    """Set the two participants, their logical processes, and the class between those."""
    transfer.src_participant, transfer.dst_participant = source, destination
    transfer.src = program.participants[source].process
    transfer.dst = program.participants[destination].process
    transfer.cls = class_between(program, cls, transfer)


cdef inline void set_size(
    const Program* program, SizeCache* size, Transfer* transfer, int64_t share
) noexcept nogil:
    cdef const Participant* source = &program.participants[transfer.src_participant]
    cdef int128 shares = <int128>source.bytes * share
    cdef int64_t parts = program.schedules[source.schedule].parts
    cdef int64_t line_bytes = program.classes[transfer.cls].line_bytes
    if shares != size.shares or parts != size.parts or line_bytes != size.line_bytes:
        size.shares, size.parts, size.line_bytes = shares, parts, line_bytes
        size.bytes = ceil_div(shares, parts)
        size.lines = ceil_div(size.bytes, line_bytes)
    transfer.bytes, transfer.lines = size.bytes, size.lines


cdef int send_request(
    State* state, LogicalProcess* destination, Transfer transfer, const CriticalPath* path
) except -1 nogil:
    cdef const TransferClass* cls = &state.program.classes[transfer.cls]
    cdef int64_t at_ps = state.kernel.now_ps + latency_of(state, &transfer)
    announce(state, &transfer)
    cdef Message* request = post_message(
        &state.kernel, destination.id, REQUEST, transfer.src, at_ps, &transfer
    )
    request.path = path[0]
    if cls.request_cls >= 0 and transfer.bytes:
        transfer.cls, transfer.dst = cls.request_cls, NOBODY
        submit(state, destination, &transfer, NULL)
    return 0


cdef int on_request(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* process = process_at(state, event.target)
    cdef const Transfer* transfer = &(<Message*>event).transfer
    cdef const CriticalPath* path = &(<Message*>event).path
    cdef int32_t op = state.program.participants[transfer.src_participant].op
    if is_unexpected(state, process, &process.workload.ops[op], transfer):
        return keep_unexpected(state, process, REQUEST, event.time_ps, transfer, path)
    return serve_request(state, process, transfer, path)


cdef int serve_request(
    State* state, LogicalProcess* process, const Transfer* transfer, const CriticalPath* cause
) except -1 nogil:
    cdef CriticalPath path = cause[0]
    path.software += state.program.classes[transfer.cls].software_ps
    return submit(state, process, transfer, &path)


cdef inline int sent(
    State* state, LogicalProcess* source, int128 left_ps, const CriticalPath* path
) except -1 nogil:
    cdef Rank* rank = &source.workload
    rank.sent_at_ps = state.kernel.now_ps
    if left_ps > rank.sent_by_ps or (
        left_ps == rank.sent_by_ps and outranks(path, &rank.sent_path)
    ):
        rank.sent_by_ps = left_ps
        copy_path(&rank.sent_path, path)
    rank.unsent -= 1
    return end_iteration_if_done(state, source)


cdef inline int delivered(
    State* state, int32_t at, const Transfer* transfer, int128 time_ps, const CriticalPath* path
) except -1 nogil:
    cdef const TransferClass* cls = &state.program.classes[transfer.cls]
    cdef int64_t latency_ps
    if not cls.pull:
        latency_ps = latency_of(state, transfer)
        send_completion(
            state, at, ACK, transfer.src, time_ps + ack_delay(cls, latency_ps), transfer, path
        )
        time_ps += flag_delay(cls, latency_ps)
    return send_completion(state, at, RECEIVED, transfer.dst, time_ps, transfer, path)


cdef inline int64_t ack_delay(const TransferClass* cls, int64_t latency_ps) noexcept nogil:
    return latency_ps + cls.relay_ps


cdef inline int64_t flag_delay(const TransferClass* cls, int64_t latency_ps) noexcept nogil:
    # The flag never queues, so its arrival is known already. It follows the ACK, unless a NIC,
    # which writes in order, brings it right behind the data.
    return cls.relay_ps if cls.remote else 2 * latency_ps


cdef inline int send_completion(
    State* state, int32_t source, Kind kind, int32_t target, int128 time_ps,
    const Transfer* transfer, const CriticalPath* path
) except -1 nogil:
    if is_direct(&state.kernel, time_ps):
        check_time(&state.kernel, source, target, time_ps)
        return complete(state, process_at(state, target), kind, <int64_t>time_ps, transfer, path)
    copy_path(&post_message(&state.kernel, source, kind, target, time_ps, transfer).path, path)
    return 0


cdef int on_completion(State* state, Event* event) except -1 nogil:
    cdef Message* message = <Message*>event
    cdef LogicalProcess* process = process_at(state, event.target)
    return complete(
        state, process, <Kind>event.kind, event.time_ps, &message.transfer, &message.path
    )


cdef inline int complete(
    State* state, LogicalProcess* process, Kind kind, int64_t time_ps,
    const Transfer* transfer, const CriticalPath* path
) except -1 nogil:
    """One end of a transfer learns that the transfer has ended."""
    cdef int32_t index = state.program.participants[addressee(kind, transfer)].op
    cdef OpState* op = &process.workload.ops[index]
    if state.program.classes[transfer.cls].relay_ps:  # its own ports have not counted this one
        if kind == ACK:
            count_sent(&process.stats, transfer.bytes, 1)
        else:
            count_received(&process.stats, origin_of(&state.program, transfer), transfer.bytes, 1)
    if is_unexpected(state, process, op, transfer):
        return keep_unexpected(state, process, kind, time_ps, transfer, path)
    end_entry(op, time_ps, path)
    if op.pending:
        return 0
    return set_timer(&state.kernel, process.id, STEP, index, op.instance.end_ps)


cdef inline void end_entry(OpState* op, int64_t time_ps, const CriticalPath* path) noexcept nogil:
    cdef OpInstance* instance = op.instance
    op.pending -= 1
    if time_ps > instance.end_ps or (
        time_ps == instance.end_ps and outranks(path, &instance.latest)
    ):
        instance.end_ps = time_ps
        copy_path(&instance.latest, path)


cdef inline int32_t addressee(Kind kind, const Transfer* transfer) noexcept nogil:
    return transfer.dst_participant if kind == RECEIVED else transfer.src_participant


cdef inline bint is_unexpected(
    const State* state, const LogicalProcess* process, const OpState* op, const Transfer* transfer
) noexcept nogil:
    return (
        transfer.iteration > process.workload.iteration
        or op.step < 0
        or transfer.step > state.program.steps[op.step].number
    )


cdef int keep_unexpected(
    State* state, LogicalProcess* process, Kind kind, int64_t time_ps,
    const Transfer* transfer, const CriticalPath* path
) except -1 nogil:
    cdef Unexpected* message = <Unexpected*>allocate(&state.workload.unexpected, sizeof(Unexpected))
    message.kind, message.participant = kind, addressee(kind, transfer)
    message.time_ps, message.transfer = time_ps, transfer[0]
    copy_path(&message.path, path)
    return add_unexpected(&process.workload.unexpected, message)


cdef inline int replay_unexpected(
    State* state, LogicalProcess* process, int32_t participant, OpState* op
) except -1 nogil:
    """Handle the messages that came for the step just started."""
    cdef Rank* rank = &process.workload
    cdef Unexpected* message
    cdef Unexpected* rest = take_unexpected(
        &rank.unexpected, participant, rank.iteration, state.program.steps[op.step].number
    )
    while rest != NULL:
        message, rest = rest, rest.next
        if message.kind != REQUEST:
            end_entry(op, message.time_ps, &message.path)
        elif message.time_ps < state.kernel.now_ps:
            serve_request(state, process, &message.transfer, &op.instance.latest)
        else:
            serve_request(state, process, &message.transfer, &message.path)
        release(&state.workload.unexpected, message)
    return 0
