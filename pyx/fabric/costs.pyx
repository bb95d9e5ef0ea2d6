cdef int open_rates(
    Rates* rates, const Program* program, const ProcessSpec* spec, bint sends, const Cost* nominal
) except -1 nogil:
    rates.costs = rates.nominal = nominal
    rates.ports = spec.ports
    rates.next_change = &program.changes[spec.first_change]
    if has_changes(program, spec):
        rates.changed = <Cost*>zeroed(program.classes_count, sizeof(Cost))
        apply_change(rates, program, spec, sends)
    return 0


cdef void fill_costs(
    Cost* costs, const Program* program, bint sends, int64_t ports, int64_t port_Bps,
    int64_t memory_Bps
) noexcept nogil:
    cdef int128 scale = <int128>1_000_000_000_000 << 16  # from 2^-16 bytes and seconds to FixedTime
    cdef const TransferClass* cls
    cdef int64_t i
    for i in range(program.classes_count):
        cls = &program.classes[i]
        costs[i].wire = ceil_div(scale * (cls.send_wire if sends else cls.receive_wire), port_Bps)
        costs[i].memory = ceil_div(
            scale * (cls.send_memory if sends else cls.receive_memory), memory_Bps
        )
        costs[i].pace = larger(ceil_div(costs[i].wire, ports), costs[i].memory)


cdef void apply_change(
    Rates* rates, const Program* program, const ProcessSpec* spec, bint sends
) noexcept nogil:
    cdef const RateChange* change = rates.next_change
    fill_costs(rates.changed, program, sends, change.ports, change.port_Bps, spec.memory_Bps)
    rates.costs, rates.ports = rates.changed, change.ports
    rates.in_force, rates.next_change = change, change + 1
