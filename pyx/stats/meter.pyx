cdef inline void update_meter(Meter* meter, int64_t now_ps) noexcept nogil:
    meter.totals, meter.at_ps = totals_at(meter, now_ps), now_ps


cdef inline Totals totals_at(const Meter* meter, int64_t time_ps) noexcept nogil:
    cdef double elapsed_ps = time_ps - meter.at_ps
    return Totals(
        meter.totals.busy_ps + meter.rates.busy_ps * elapsed_ps,
        meter.totals.stalled_ps + meter.rates.stalled_ps * elapsed_ps,
        meter.totals.queued + meter.rates.queued * elapsed_ps,
    )


cdef inline void note_depth(Meter* meter, double size, int64_t now_ps) noexcept nogil:
    if size > meter.deepest:
        meter.deepest, meter.deepest_at_ps = size, now_ps


cdef void take_samples(
    History* history, const Meter* meters, int64_t count, int64_t now_ps
) noexcept nogil:
    cdef int64_t more = 0, sample, i
    while now_ps >> (history.shift + more) >= SAMPLES:
        more += 1
    if more:
        history.shift += more
        history.taken >>= more
        for sample in range(history.taken):
            i = ((sample + 1) << more) - 1
            memcpy(
                &history.samples[sample * count], &history.samples[i * count],
                count * sizeof(Totals),
            )
    for sample in range(history.taken, now_ps >> history.shift):
        for i in range(count):
            history.samples[sample * count + i] = totals_at(
                &meters[i], (sample + 1) << history.shift
            )
        history.taken = sample + 1
    history.next_ps = (history.taken + 1) << history.shift
