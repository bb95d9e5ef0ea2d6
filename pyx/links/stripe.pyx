cdef Stripe* deal_stripes(const State* state, Pool* pool, Passage* passage) except NULL nogil:
    cdef const Route* route = passage.route
    cdef int32_t turn = passage.transfer.src + passage.transfer.dst, ports = route.port_count, i
    cdef int64_t lines = <int64_t>passage.unsent, odd = lines, share
    cdef const PortPaths* port
    cdef Stripe* first = NULL
    cdef Stripe** end = &first
    passage.unsent = 0
    if state.program.classes[passage.transfer.cls].pull:
        first = <Stripe*>allocate(pool, sizeof(Stripe))
        first[0] = Stripe(NULL, passage, NULL, lines, 0, 0)
        for _ in range(turn % route.path_count):
            first.path = route.paths[first.path].next_dealt
        return first
    for i in range(ports):
        odd -= lines_for(route, &route.ports[i], lines)
    for i in range(ports):
        port = &route.ports[(turn + i) % ports]
        share = lines_for(route, port, lines) + (odd + ports - 1 - i) // ports
        if share:
            end[0] = <Stripe*>allocate(pool, sizeof(Stripe))
            end[0][0] = Stripe(
                NULL, passage, port, share, 0, port.first + (turn + i) // ports % port.count
            )
            end = &end[0].next
    return first


cdef inline int64_t lines_for(
    const Route* route, const PortPaths* port, int64_t lines
) noexcept nogil:
    """Rounded down, and by enough that the ports never add up to more than `lines`."""
    return <int64_t>(lines * (port.weight / route.weight) * (1 - 1e-14))


cdef inline int32_t link_of_stripe(const Stripe* stripe) noexcept nogil:
    cdef const Hop* hops = stripe.passage.route.paths[stripe.path].hops
    return hops[<int>READER if stripe.port == NULL else <int>FIRST_WIRE].link


cdef inline const Path* deal_line(Stripe* stripe) noexcept nogil:
    """A path lighter than the heaviest misses its turn in that share of the rounds."""
    cdef const Route* route = stripe.passage.route
    cdef int32_t first = 0 if stripe.port == NULL else stripe.port.first
    cdef const Path* path
    cdef double share
    cdef bint takes_turn = False
    stripe.lines -= 1
    while not takes_turn:
        path = &route.paths[stripe.path]
        share = path.weight / (route.heaviest if stripe.port == NULL else stripe.port.heaviest)
        takes_turn = share == 1 or (
            <int64_t>((stripe.round + 1) * share) > <int64_t>(stripe.round * share)
        )
        if stripe.port == NULL:
            stripe.path = path.next_dealt
        else:
            stripe.path = stripe.path + 1 if stripe.path + 1 < first + stripe.port.count else first
        stripe.round += stripe.path == first
    return path
