cdef object read_links(State* state, int64_t end_ps):
    cdef Links* links = &state.links
    cdef int64_t count = state.program.links_count, i
    cdef const Meter* meter
    take_samples(&links.history, links.meters, count, end_ps)
    cdef int64_t whole = max(end_ps - 1, 0) >> links.history.shift
    totals, peaks = np.empty((whole + 1, count, 3)), np.empty((count, 5))
    carried = np.empty((state.program.jobs, count))
    cdef double[:, :, ::1] total_view = totals
    cdef double[:, ::1] peak_view = peaks, carried_view = carried
    memcpy(&total_view[0, 0, 0], links.history.samples, whole * count * sizeof(Totals))
    memcpy(&carried_view[0, 0], links.carried, carried.nbytes)
    for i in range(count):
        meter = &links.meters[i]
        (<Totals*>&total_view[whole, i, 0])[0] = totals_at(meter, max(end_ps, meter.at_ps))
        peak_view[i, 0], peak_view[i, 1] = meter.deepest, meter.deepest_at_ps
        peak_view[i, 2], peak_view[i, 3] = meter.fullest, meter.longest_stall_ps
        peak_view[i, 4] = meter.blamed_ps
    records = (<char*>links.flows.records)[:links.flows.count * sizeof(FlowRecord)]
    flows = np.frombuffer(records, dtype_of(FlowRow))
    return LinkTimings(links.history.shift, totals, peaks, carried, flows, logged_routes(links))


cdef list logged_routes(const Links* links):
    cdef const Route* route = links.routes.latest
    cdef size_t size
    routes = [None] * links.flows.routes
    while route != NULL:
        if route.number:
            size = route.path_count * route.length * sizeof(Hop)
            links_taken = np.frombuffer((<char*>route.hops)[:size], np.int32)[::2]
            in_order = links_taken.reshape(route.path_count, -1).T.ravel().tolist()
            routes[route.number - 1] = list(dict.fromkeys(in_order))
        route = route.earlier
    return routes
