# The shortest paths from one GPU to another, found when they are first needed by following the
# Program's distances downhill. `Link` in program.py says how a topology steers them.

cdef enum:
    MOST_PATHS = 64         # from each port
    LONGEST_PATH = 256      # in links, with the GPUs' own

cdef struct Hop:
    int32_t link
    int32_t channel

cdef struct Path:
    const Hop* hops         # the reader, the reads, each wire and the writes
    double weight           # lines are dealt in proportion to this
    int32_t next_dealt      # among all paths, taking the ports in turn

cdef struct PortPaths:      # the paths from one port, which are adjacent
    int32_t first
    int32_t count
    double weight
    double heaviest         # of those

cdef struct Route:          # never changes, and lasts as long as the run
    Route* earlier
    const PortPaths* ports
    const Path* paths
    const Hop* hops         # of all paths, end to end
    int32_t port_count
    int32_t path_count
    int32_t length          # of each path
    int32_t number          # in the flow log, counted from 1; 0 if it is not there
    int64_t latency_ps      # of wires and switches, on its slowest path
    double weight
    double heaviest         # of its paths

cdef struct Routes:
    const uint8_t* distances  # destination × node, with the links that are now up
    Route*** between        # by source and destination; a row is made when it is first used
    int32_t gpus
    Route* latest
    # Room for the route that is being found:
    Hop* hops
    PortPaths* ports

cdef int open_routes(Routes* routes, const Program* program) except -1 nogil
cdef void close_routes(Routes* routes) noexcept nogil
cdef void forget_routes(Routes* routes) noexcept nogil  # after a link has changed
cdef Route* route_of(State* state, const Transfer* transfer) except NULL nogil
