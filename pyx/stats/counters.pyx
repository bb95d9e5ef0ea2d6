cdef int open_stats(Stats* stats, int64_t ports, bint degraded, int64_t cell_shift) except -1 nogil:
    stats.ports, stats.degraded, stats.cell_shift = ports, degraded, cell_shift
    stats.resources = <Utilisation*>zeroed(<int>RESOURCES, sizeof(Utilisation))
    stats.activity.cores = &stats.resources[<int>CORES]
    return 0


cdef void close_stats(Stats* stats) noexcept nogil:
    free(stats.bytes_from.sums)
    free(stats.resources)


cdef void flush_stats(Stats* stats, int64_t stop_ps) noexcept nogil:
    account_until(&stats.activity, stop_ps)
    flush_sent(stats)
    flush_received(stats)


cdef inline void count_sent(Stats* stats, int64_t size, int64_t times) noexcept nogil:
    stats.sent.transfers += times
    stats.sent.bytes += size * times


cdef inline void expect_received(const Stats* stats, int32_t source) noexcept nogil:
    prefetch(&stats.bytes_from.sums[home_in_tally(&stats.bytes_from, source >> stats.cell_shift)])


cdef inline int count_received(
    Stats* stats, int32_t source, int64_t size, int64_t times
) except -1 nogil:
    stats.received.transfers += times
    stats.received.bytes += size * times
    return add_to_tally(&stats.bytes_from, source >> stats.cell_shift, size * times) if size else 0


cdef void repeat_traffic(Stats* stats, int64_t done, int64_t total) noexcept nogil:
    cdef int32_t i
    stats.sent.transfers = stats.sent.transfers // done * total
    stats.sent.bytes = stats.sent.bytes // done * total
    stats.received.transfers = stats.received.transfers // done * total
    stats.received.bytes = stats.received.bytes // done * total
    for i in range(stats.bytes_from.capacity):
        stats.bytes_from.sums[i].amount = stats.bytes_from.sums[i].amount // done * total


cdef inline void count_queued(Stats* stats, int128 work, int64_t now_ps) noexcept nogil:
    if work > stats.deepest:
        stats.deepest, stats.deepest_at_ps = work, now_ps


cdef inline void account_sent(
    Stats* stats, FixedTime wire, FixedTime memory, int64_t from_ps, int64_t to_ps
) noexcept nogil:
    if stats.sent.tape != NULL:
        add_mark(stats.sent.tape, Mark(wire, memory, from_ps, to_ps))
        return
    if in_other_bins(&stats.sent, from_ps, to_ps):
        flush_sent(stats)
        stats.sent.from_ps = from_ps
    add_work(&stats.sent, wire, memory, to_ps)


cdef inline void account_received(
    Stats* stats, FixedTime wire, FixedTime memory, int64_t from_ps, int64_t to_ps
) noexcept nogil:
    if stats.received.tape != NULL:
        add_mark(stats.received.tape, Mark(wire, memory, from_ps, to_ps))
        return
    if in_other_bins(&stats.received, from_ps, to_ps):
        flush_received(stats)
        stats.received.from_ps = from_ps
    add_work(&stats.received, wire, memory, to_ps)


cdef inline void account_mark(
    Stats* stats, bint sends, const Mark* mark, int64_t origin_ps
) noexcept nogil:
    cdef int64_t from_ps = origin_ps + mark.from_ps, to_ps = origin_ps + mark.to_ps
    if sends:
        account_sent(stats, mark.wire, mark.memory, from_ps, to_ps)
    else:
        account_received(stats, mark.wire, mark.memory, from_ps, to_ps)


cdef void play_tape(Stats* stats, bint sends, const Tape* tape, int64_t origin_ps) noexcept nogil:
    cdef const Counters* counters = &stats.sent if sends else &stats.received
    cdef const Mark* first = tape.marks
    cdef int64_t i
    origin_ps += tape.offset_ps
    account_mark(stats, sends, first, origin_ps)
    if counters.tape != NULL or in_other_bins(
        counters, origin_ps + tape.least.from_ps, origin_ps + tape.least.to_ps
    ) or in_other_bins(counters, origin_ps + tape.whole.from_ps, origin_ps + tape.whole.to_ps):
        for i in range(1, tape.count):
            account_mark(stats, sends, &tape.marks[i], origin_ps)
        return
    cdef Mark rest = tape.marks[tape.count - 1]
    rest.wire, rest.memory = tape.whole.wire - first.wire, tape.whole.memory - first.memory
    account_mark(stats, sends, &rest, origin_ps)


cdef inline int64_t room_in_bins(
    const Stats* stats, bint sends, int64_t from_ps, int64_t to_ps
) noexcept nogil:
    cdef const Counters* counters = &stats.sent if sends else &stats.received
    cdef int64_t last = (<int64_t>1 << counters.shift) - 1
    return last - max(from_ps & last, to_ps & last) if counters.tape == NULL else 0


cdef inline bint in_other_bins(
    const Counters* counters, int64_t from_ps, int64_t to_ps
) noexcept nogil:
    return ((from_ps ^ counters.from_ps) | (to_ps ^ counters.to_ps)) >> counters.shift != 0


cdef inline void add_work(
    Counters* counters, FixedTime wire, FixedTime memory, int64_t to_ps
) noexcept nogil:
    counters.wire += wire
    counters.memory += memory
    counters.to_ps = to_ps


cdef void flush_sent(Stats* stats) noexcept nogil:
    """A sender with work never idles, so its transfers, end to end, fill its busy period."""
    cdef Counters* counters = &stats.sent
    cdef FixedTime wire = (counters.wire - stats.sent_flushed.wire) // stats.ports
    cdef FixedTime memory = counters.memory - stats.sent_flushed.memory
    cdef int64_t from_ps = max(counters.from_ps, stats.flushed_ps)
    cdef int64_t to_ps = smaller(from_ps + ceil_ps(larger(wire, memory)), counters.to_ps)
    if stats.degraded:  # but not at its healthy rates
        from_ps, to_ps = counters.from_ps, counters.to_ps
    add_busy_time(&stats.resources[<int>PORTS_OUT], from_ps, to_ps, wire)
    add_busy_time(&stats.resources[<int>MEMORY_OUT], from_ps, to_ps, memory)
    counters.shift = stats.resources[<int>PORTS_OUT].shift
    stats.sent_flushed = Flushed(counters.wire, counters.memory)
    stats.flushed_ps = to_ps


cdef void flush_received(Stats* stats) noexcept nogil:
    """Each transfer is taken to have arrived at an even rate."""
    cdef Counters* counters = &stats.received
    cdef FixedTime wire = (counters.wire - stats.received_flushed.wire) // stats.ports
    cdef FixedTime memory = counters.memory - stats.received_flushed.memory
    add_busy_time(&stats.resources[<int>PORTS_IN], counters.from_ps, counters.to_ps, wire)
    add_busy_time(&stats.resources[<int>MEMORY_IN], counters.from_ps, counters.to_ps, memory)
    counters.shift = stats.resources[<int>PORTS_IN].shift
    stats.received_flushed = Flushed(counters.wire, counters.memory)
