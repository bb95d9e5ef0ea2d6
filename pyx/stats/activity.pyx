cdef inline void account_start(
    Activity* activity, Work work, CriticalPath* path, int64_t now_ps, int64_t duration_ps,
    int64_t nominal_ps, int64_t memory_ps, int64_t host_ps
) noexcept nogil:
    path[0] = activity.path
    if work == HOST_WORK:
        path.host += duration_ps
        return
    account_until(activity, now_ps)
    if work == EXCHANGE_WORK:
        path.software += duration_ps
        activity.exchanging += 1
    elif work == UNSIMULATED_WORK:
        path.unsimulated += duration_ps
        activity.exchanging += 1
    else:
        if duration_ps < nominal_ps and (memory_ps or host_ps):
            memory_ps = <int64_t>(<int128>memory_ps * duration_ps // nominal_ps)
            host_ps = <int64_t>(<int128>host_ps * duration_ps // nominal_ps)
        path.memory += memory_ps
        path.host += host_ps
        path.compute += min(duration_ps, nominal_ps) - memory_ps - host_ps
        path.stragglers += max(duration_ps - nominal_ps, 0)
        activity.computing += 1


cdef inline void account_end(Activity* activity, Work work, int64_t now_ps) noexcept nogil:
    if work != HOST_WORK:
        account_until(activity, now_ps)
        activity.exchanging -= work != COMPUTE_WORK
        activity.computing -= work == COMPUTE_WORK


cdef inline void extend_path(
    Activity* activity, const CriticalPath* path, int64_t now_ps, bint starts_others
) noexcept nogil:
    if starts_others or now_ps > activity.path_ps:
        activity.path, activity.path_ps = path[0], now_ps


cdef inline void account_until(Activity* activity, int64_t now_ps) noexcept nogil:
    cdef int64_t elapsed_ps = now_ps - activity.since_ps
    if activity.computing:
        activity.compute_ps += elapsed_ps
        activity.overlapped_ps += elapsed_ps if activity.exchanging else 0
        if activity.tape != NULL:
            add_mark(activity.tape, Mark(to_fixed(elapsed_ps), 0, activity.since_ps, now_ps))
        else:
            add_busy_time(activity.cores, activity.since_ps, now_ps, to_fixed(elapsed_ps))
    elif activity.exchanging:
        activity.exposed_ps += elapsed_ps
    activity.since_ps = now_ps


cdef void play_compute(Activity* activity, const Tape* tape, int64_t origin_ps) noexcept nogil:
    cdef int64_t from_ps = origin_ps + tape.least.from_ps, to_ps = origin_ps + tape.whole.to_ps, i
    cdef const Mark* mark
    if not (from_ps ^ to_ps) >> activity.cores.shift:
        add_busy_time(activity.cores, from_ps, to_ps, tape.whole.wire)
        return
    for i in range(tape.count):
        mark = &tape.marks[i]
        add_busy_time(activity.cores, origin_ps + mark.from_ps, origin_ps + mark.to_ps, mark.wire)


cdef void repeat_activity(Activity* activity, const Activity* before, int64_t times) noexcept nogil:
    activity.compute_ps += times * (activity.compute_ps - before.compute_ps)
    activity.overlapped_ps += times * (activity.overlapped_ps - before.overlapped_ps)
    activity.exposed_ps += times * (activity.exposed_ps - before.exposed_ps)
