# All that changes during a run, by owner. A part touches only its own fields, besides the kernel's
# and the statistics.

cdef struct LogicalProcess:  # a GPU or a NIC
    int32_t id
    const ProcessSpec* spec
    Rank workload
    Endpoint fabric
    RateEndpoint rate
    Stats stats
    LineEndpoint line

cdef struct State:           # of one partition
    Kernel kernel
    Program program
    LogicalProcess* processes
    Workload workload
    Fabric fabric
    Flows rate
    Shortcuts shortcuts
    Progress progress
    Links links
    Credits credits
    Fluid fluid

# The logical process of that number, which must be in this partition.
cdef LogicalProcess* process_at(const State* state, int32_t number) noexcept nogil
cdef void close_state(State* state) noexcept nogil
cdef bint has_changes(const Program* program, const ProcessSpec* spec) noexcept nogil
