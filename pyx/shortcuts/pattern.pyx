cdef enum:
    # Past these, one solution would take more memory, or keep Ctrl-C waiting longer, than is fair.
    MOST_TRANSFERS = 1 << 18
    MOST_MEMBERS = 1 << 10
    MOST_RING_MEMBERS = 1 << 14
    MOST_TIME_BITS = 59  # of all its transfers end to end, so that no solver overflows


cdef int open_pattern(
    State* state, Pattern* pattern, int32_t first, int32_t* slots
) except -1 nogil:
    cdef const Program* program = &state.program
    cdef const RankSchedule* schedule = schedule_of(program, first)
    pattern.first, pattern.size, pattern.rounds = first, schedule.size, 1
    cdef bint ring = is_ring(program, first)
    if ring:
        pattern.rounds = schedule.end_step - schedule.first_step
    if pattern.size > (MOST_RING_MEMBERS if ring else MOST_MEMBERS):
        return 0
    cdef int64_t count = pattern.size if ring else count_sends(program, first)
    if count > MOST_TRANSFERS:
        return 0
    list_transfers(program, pattern, count)
    if not (ring or synchronises(pattern)) or not is_bounded(state, pattern):
        return 0
    cdef bint separate = list_sides(state, pattern, slots)
    if ring and is_even_ring(state, pattern):
        pattern.shape = RING
    elif pattern.rounds == 1:
        pattern.shape = ONE_STEP if separate and is_one_push(program, pattern) else ANY_SHAPE
    return 0


cdef void close_pattern(Pattern* pattern) noexcept nogil:
    free(pattern.transfers)
    free(pattern.sides)


cdef inline const RankSchedule* schedule_of(
    const Program* program, int32_t participant
) noexcept nogil:
    return &program.schedules[program.participants[participant].schedule]


cdef inline uint64_t hash_of_exchange(const Program* program, int32_t first) noexcept nogil:
    cdef const Participant* rows = &program.participants[first]
    cdef uint64_t hashed = 0
    cdef int32_t i
    for i in range(schedule_of(program, first).size):
        hashed = hash_on(hashed, rows[i].bytes)
        hashed = hash_on(hashed, <uint64_t>rows[i].process << 32 | rows[i].schedule)
    return hashed


cdef inline bint has_pattern(
    const Program* program, int32_t first, const Pattern* pattern
) noexcept nogil:
    cdef const Participant* a = &program.participants[first]
    cdef const Participant* b = &program.participants[pattern.first]
    cdef int32_t i
    for i in range(pattern.size):
        if a[i].schedule != b[i].schedule or a[i].process != b[i].process:
            return False
        if a[i].bytes != b[i].bytes:
            return False
    return True


cdef inline LogicalProcess* process_of(const State* state, const Side* side) noexcept nogil:
    return process_at(state, side.number >> 1)


cdef bint is_ring(const Program* program, int32_t first) noexcept nogil:
    """One schedule for all, of like steps: enough of them for each member to hear of each."""
    cdef const Participant* rows = &program.participants[first]
    cdef const RankSchedule* schedule = schedule_of(program, first)
    cdef const TransferEntry* model = &program.entries[
        program.steps[schedule.first_step].first_entry
    ]
    cdef const TransferEntry* send
    cdef const Step* step
    cdef int32_t i
    if program.classes[schedule.cls].pull or program.classes[schedule.cls].remote_cls >= 0:
        return False
    for i in range(schedule.size):
        if rows[i].schedule != rows[0].schedule or rows[i].bytes != rows[0].bytes:
            return False
    for i in range(schedule.first_step, schedule.end_step):
        step = &program.steps[i]
        if step.sends != 1 or step.receives != 1:
            return False
        send = &program.entries[step.first_entry]
        if send.share != model.share or send.image != model.image:
            return False
        if send.peer_offset != 1 % schedule.size:
            return False
    return schedule.end_step - schedule.first_step >= schedule.size - 1


cdef bint is_even_ring(const State* state, const Pattern* pattern) noexcept nogil:
    """All members have the same rates, and take lines as fast as they send them."""
    cdef const Endpoint* model = &process_at(state, pattern.transfers.src).fabric
    cdef const Endpoint* member
    cdef int32_t cls = pattern.transfers.cls, i
    for i in range(pattern.size):
        member = &process_at(state, pattern.transfers[i].src).fabric
        if member.receiver.costs != model.receiver.costs:
            return False
    return model.receiver.costs[cls].pace <= model.sender.rates.costs[cls].pace


cdef bint is_one_push(const Program* program, const Pattern* pattern) noexcept nogil:
    return (
        program.copies == 1
        and pattern.transfers[0].step == pattern.transfers[pattern.count - 1].step
        and not program.classes[schedule_of(program, pattern.first).cls].pull
    )


cdef int64_t count_sends(const Program* program, int32_t first) noexcept nogil:
    cdef const RankSchedule* schedule
    cdef int64_t count = 0, member, step
    for member in range(schedule_of(program, first).size):
        schedule = schedule_of(program, first + member)
        for step in range(schedule.first_step, schedule.end_step):
            count += program.steps[step].sends
    return count


cdef int list_transfers(const Program* program, Pattern* pattern, int64_t count) except -1 nogil:
    """The first `count` of them, by step and then by member."""
    cdef const RankSchedule* schedule
    cdef const Step* step
    cdef int32_t number = 0, member, i
    cdef SizeCache size = SizeCache(0, 0, 0, 0, 0)
    pattern.transfers = <Transfer*>zeroed(count, sizeof(Transfer))
    cdef int32_t* listed = <int32_t*>zeroed(pattern.size, sizeof(int32_t))  # steps, by member
    while pattern.count < count:
        for member in range(pattern.size):
            schedule = schedule_of(program, pattern.first + member)
            step = &program.steps[schedule.first_step + listed[member]]
            if schedule.first_step + listed[member] == schedule.end_step or step.number != number:
                continue
            listed[member] += 1
            for i in range(step.sends):
                describe_send(
                    program, &size, &pattern.transfers[pattern.count], pattern.first + member,
                    step, i,
                )
                pattern.count += 1
        number += 1
    free(listed)
    return 0


cdef int synchronises(const Pattern* pattern) except -1 nogil:
    """Whether each member's end waits for every member's arrival, by some chain of receives."""
    cdef int64_t words = (pattern.size + 63) // 64, cells = pattern.size * words, i, word
    cdef uint64_t* heard = <uint64_t*>zeroed(2 * cells, sizeof(uint64_t))  # member × set of members
    cdef uint64_t* before = heard + cells                                  # as the step began
    cdef const Transfer* transfer
    cdef bint complete = True
    for i in range(pattern.size):
        heard[i * words + words - 1] = ~(<uint64_t>-1 >> (64 * words - pattern.size))
        heard[i * words + i // 64] |= <uint64_t>1 << i % 64
    for i in range(pattern.count):
        transfer = &pattern.transfers[i]
        if not i or transfer.step != transfer[-1].step:
            memcpy(before, heard, cells * sizeof(uint64_t))
        for word in range(words):
            heard[(transfer.dst_participant - pattern.first) * words + word] |= before[
                (transfer.src_participant - pattern.first) * words + word
            ]
    for i in range(cells):
        complete &= not ~heard[i]
    free(heard)
    return complete


cdef bint is_bounded(const State* state, const Pattern* pattern) noexcept nogil:
    """Whether its processes keep their rates, and its time is far inside the clock."""
    cdef const Program* program = &state.program
    cdef const Transfer* transfer
    cdef const TransferClass* cls
    cdef const Cost* sending
    cdef const Cost* receiving
    cdef int128 total_ps = 0
    cdef int64_t i
    for i in range(pattern.size):
        if process_at(state, program.participants[pattern.first + i].process).stats.degraded:
            return False
    for i in range(pattern.count):
        transfer = &pattern.transfers[i]
        cls = &program.classes[transfer.cls]
        sending = process_at(state, sender_side(program, transfer) >> 1).fabric.sender.rates.costs
        receiving = process_at(state, receiver_side(program, transfer) >> 1).fabric.receiver.costs
        sending, receiving = sending + transfer.cls, receiving + transfer.cls
        total_ps += cls.delay_ps + 4 * <int128>(cls.latency_ps + cls.relay_ps)
        total_ps += 2 * transfer.lines * ceil_ps(
            sending.wire + sending.memory + receiving.wire + receiving.memory
        )
    return not total_ps * pattern.rounds >> MOST_TIME_BITS


cdef int list_sides(State* state, Pattern* pattern, int32_t* slots) except -1 nogil:
    """Returns whether each sender is one member's, and no member has two ways to one receiver."""
    cdef const Program* program = &state.program
    cdef const Transfer* transfer
    cdef const TransferClass* cls
    cdef int32_t source, destination
    cdef int64_t i
    cdef bint separate = True
    cdef Side* sender
    cdef Side* receiver
    pattern.sides = <Side*>zeroed(4 * pattern.size, sizeof(Side))
    for i in range(pattern.count):
        transfer = &pattern.transfers[i]
        if not transfer.lines:
            continue
        cls = &program.classes[transfer.cls]
        source = transfer.src_participant - pattern.first
        destination = transfer.dst_participant - pattern.first
        sender = use_side(pattern, slots, sender_side(program, transfer), source)
        separate &= sender.member == source
        receiver = use_side(pattern, slots, receiver_side(program, transfer), destination)
        separate &= receiver.member == destination and receiver.last_source != source
        receiver.last_source = source
        pattern.slowest_pace = larger(
            pattern.slowest_pace,
            process_of(state, receiver).fabric.receiver.costs[transfer.cls].pace,
        )
        if cls.pull and cls.request_cls >= 0:
            use_side(pattern, slots, 2 * transfer.dst + SENDER, destination)
    for i in range(pattern.side_count):
        slots[pattern.sides[i].number] = 0
    return separate


cdef inline Side* use_side(
    Pattern* pattern, int32_t* slots, int32_t number, int32_t member
) noexcept nogil:
    if not slots[number]:
        pattern.sides[pattern.side_count] = Side(number, member, -1, 0)
        pattern.side_count += 1
        slots[number] = pattern.side_count
    pattern.sides[slots[number] - 1].transfers += 1
    pattern.marks += 1
    return &pattern.sides[slots[number] - 1]


cdef int count_traffic(State* state, const Pattern* pattern, int64_t times) except -1 nogil:
    cdef const Program* program = &state.program
    cdef const Transfer* transfer
    cdef int32_t sender, receiver, origin
    cdef int64_t i
    times *= pattern.rounds
    for i in range(pattern.count if times else 0):
        transfer = &pattern.transfers[i]
        sender = sender_side(program, transfer) >> 1
        receiver = receiver_side(program, transfer) >> 1
        origin = origin_of(program, transfer)
        count_sent(&process_at(state, sender).stats, transfer.bytes, times)
        count_received(&process_at(state, receiver).stats, origin, transfer.bytes, times)
        if sender != transfer.src:
            count_sent(&process_at(state, transfer.src).stats, transfer.bytes, times)
            count_received(&process_at(state, transfer.dst).stats, origin, transfer.bytes, times)
    return 0
