# What a line costs at a logical process, and how faults change that. Nobody is notified of a
# change: each end reads its own schedule.

cdef struct Cost:           # the times of one line of one class, at one end
    FixedTime wire          # to serialize it on one port
    FixedTime memory
    FixedTime pace          # between lines, when all ports serve this class alone

cdef struct Rates:          # of one end
    const Cost* costs       # by class
    const Cost* nominal     # the same before any change; processes with equal rates share them
    const RateChange* in_force  # NULL if it has no changes
    const RateChange* next_change
    Cost* changed           # owned; NULL if it has no changes
    int64_t ports

# Sets the rates at time 0, from the costs that `fill_costs` gave.
cdef int open_rates(
    Rates* rates, const Program* program, const ProcessSpec* spec, bint sends, const Cost* nominal
) except -1 nogil
cdef void fill_costs(
    Cost* costs, const Program* program, bint sends, int64_t ports, int64_t port_Bps,
    int64_t memory_Bps
) noexcept nogil
cdef void apply_change(
    Rates* rates, const Program* program, const ProcessSpec* spec, bint sends
) noexcept nogil
