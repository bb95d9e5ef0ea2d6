cdef enum:
    NO_ROUTE = 255  # as a distance

cdef struct Search:
    const Program* program
    const LinkState* links
    Routes* routes
    const uint8_t* distance  # by node
    int32_t turn            # where dealing starts
    uint64_t hashed
    int32_t length
    int32_t found
    Hop hops[<int>LONGEST_PATH]


cdef int open_routes(Routes* routes, const Program* program) except -1 nogil:
    cdef int64_t ports = 0, longest = 0, i
    routes.distances = program.distances
    routes.between = <Route***>zeroed(program.processes_count, sizeof(Route**))
    routes.gpus = program.processes_count
    for i in range(routes.gpus):
        ports = max(ports, program.first_link[i + 1] - program.first_link[i])
    for i in range(program.distances_count):
        if program.distances[i] != NO_ROUTE:
            longest = max(longest, program.distances[i])
    routes.ports = <PortPaths*>zeroed(ports, sizeof(PortPaths))
    routes.hops = <Hop*>zeroed(ports * MOST_PATHS * (longest + 1 + OWN_LINKS), sizeof(Hop))
    return 0


cdef void close_routes(Routes* routes) noexcept nogil:
    cdef Route* route
    forget_routes(routes)
    while routes.latest != NULL:
        route, routes.latest = routes.latest, routes.latest.earlier
        free(route)
    free(routes.between)
    free(routes.ports)
    free(routes.hops)


cdef void forget_routes(Routes* routes) noexcept nogil:
    cdef int32_t gpu
    for gpu in range(routes.gpus):
        free(routes.between[gpu])
        routes.between[gpu] = NULL


cdef inline Route* route_of(State* state, const Transfer* transfer) except NULL nogil:
    cdef Routes* routes = &state.links.routes
    if routes.between[transfer.src] == NULL:
        routes.between[transfer.src] = <Route**>zeroed(routes.gpus, sizeof(Route*))
    cdef Route** route = &routes.between[transfer.src][transfer.dst]
    if route[0] == NULL:
        route[0] = find_route(state, transfer.src, transfer.dst)
    return route[0]


cdef Route* find_route(State* state, int32_t source, int32_t target) except NULL nogil:
    cdef const Program* program = &state.program
    cdef Routes* routes = &state.links.routes
    cdef bint remote = program.processes[source].domain != program.processes[target].domain
    cdef int32_t least = NO_ROUTE, ports = 0, port, first
    cdef const Link* link
    cdef Search search
    search.program, search.links, search.routes = program, state.links.states, routes
    search.distance = &routes.distances[<int64_t>target * (program.first_link_count - 1)]
    search.turn, search.found = source + target, 0
    for port in range(program.first_link[source], program.first_link[source + 1]):
        if program.links[port].remote == remote and not search.links[port].down:
            least = min(least, search.distance[program.links[port].target])
    if least == NO_ROUTE:
        with gil:
            raise RuntimeError(f"there is no route from GPU {source} to GPU {target}")
    search.length = least + 1 + OWN_LINKS
    search.hops[<int>READER] = Hop(own_link(program, target, READER), 0)
    search.hops[<int>READS] = Hop(own_link(program, source, READS), 0)
    search.hops[search.length - 1] = Hop(own_link(program, target, WRITES), 0)
    for port in range(program.first_link[source], program.first_link[source + 1]):
        link, first = &program.links[port], search.found
        if link.remote != remote or not leads_to(&search, port, least):
            continue
        search.hops[<int>FIRST_WIRE] = Hop(port, 0)
        search.hashed = hash_on(hash_on(hash_on(1, source), target), port)
        extend_paths(&search, FIRST_WIRE + 1, 1 if program.routing == HASH else MOST_PATHS)
        if search.found > first:
            routes.ports[ports] = PortPaths(first, search.found - first, 0, 0)
            ports += 1
    state.kernel.work += search.found * search.length
    return keep_route(&search, ports)


cdef inline bint leads_to(const Search* search, int32_t link, int32_t distance) noexcept nogil:
    return (
        search.distance[search.program.links[link].target] == distance
        and not search.links[link].down
    )


cdef void extend_paths(Search* search, int32_t place, int32_t most) noexcept nogil:
    """Finds up to `most` paths that begin with the hops before `place`, spread evenly."""
    cdef const Program* program = search.program
    cdef const Link* before = &program.links[search.hops[place - 1].link]
    cdef int32_t left = search.length - 2 - place, best = INT32_MAX, count = 0, index = 0, link
    if left < 0:
        memcpy(
            &search.routes.hops[search.found * search.length], search.hops,
            search.length * sizeof(Hop),
        )
        search.found += 1
        return
    cdef int32_t first = program.first_link[before.target]
    cdef int32_t end = program.first_link[before.target + 1]
    for link in range(first, end):
        if leads_to(search, link, left) and program.links[link].preference <= best:
            count = count + 1 if program.links[link].preference == best else 1
            best = program.links[link].preference
    cdef int32_t taken = min(count, most), skipped = search.turn + search.found
    if program.routing == HASH:
        search.hashed = hash_on(search.hashed, place)
        skipped = search.hashed >> 33
    skipped = count - skipped % count
    for link in range(first, end):
        if not leads_to(search, link, left) or program.links[link].preference != best:
            continue
        if (index + skipped) % count < taken and (before.feeds < 0 or before.feeds == link):
            search.hops[place] = Hop(link, next_channel(search, place, &program.links[link]))
            extend_paths(search, place + 1, most // taken)
        index += 1


cdef inline int32_t next_channel(
    const Search* search, int32_t place, const Link* link
) noexcept nogil:
    cdef const Link* before = &search.program.links[search.hops[place - 1].link]
    if link.layer != before.layer:
        return link.climbs
    return search.hops[place - 1].channel + (link.climbs > before.climbs)


cdef Route* keep_route(const Search* search, int32_t port_count) except NULL nogil:
    cdef Routes* routes = search.routes
    cdef int32_t count = search.found, port, index
    cdef size_t port_bytes = port_count * sizeof(PortPaths), path_bytes = count * sizeof(Path)
    cdef size_t hop_bytes = count * search.length * sizeof(Hop)
    cdef Route* route = <Route*>zeroed(1, sizeof(Route) + port_bytes + path_bytes + hop_bytes)
    cdef PortPaths* ports = <PortPaths*>memcpy(route + 1, routes.ports, port_bytes)
    cdef Path* paths = <Path*>(ports + port_count)
    route.earlier, routes.latest = routes.latest, route
    route.ports, route.paths = ports, paths
    route.hops = <const Hop*>memcpy(paths + count, routes.hops, hop_bytes)
    route.port_count, route.path_count, route.length = port_count, count, search.length
    for port in range(port_count):
        for index in range(ports[port].first, ports[port].first + ports[port].count):
            paths[index].hops = &route.hops[index * route.length]
            weigh_path(search, route, &paths[index])
            ports[port].weight += paths[index].weight
            ports[port].heaviest = max(ports[port].heaviest, paths[index].weight)
        route.weight += ports[port].weight
        route.heaviest = max(route.heaviest, ports[port].heaviest)
    cdef int32_t last = 0, linked = 0
    index = 0
    while linked < count:
        for port in range(port_count):
            if index < ports[port].count:
                paths[last].next_dealt = ports[port].first + index
                last = ports[port].first + index
                linked += 1
        index += 1
    paths[last].next_dealt = 0
    return route


cdef void weigh_path(const Search* search, Route* route, Path* path) noexcept nogil:
    cdef int64_t latency_ps = 0, slowest_Bps = INT64_MAX
    cdef const LinkState* link
    cdef int32_t place
    path.weight = 1
    for place in range(FIRST_WIRE, route.length - 1):
        link = &search.links[path.hops[place].link]
        path.weight *= link.spec.fan
        latency_ps += link.spec.delay_ps
        slowest_Bps = min(slowest_Bps, link.Bps)
    if search.program.routing == WEIGHTED:
        path.weight *= slowest_Bps
    route.latency_ps = max(route.latency_ps, latency_ps)
