# A link's totals, and their history in memory that does not grow. Between two calls each total
# grows at a constant rate, so a sample can be taken late, provided that nothing has changed since.

cdef enum:
    SAMPLES = 64

cdef struct Totals:
    double busy_ps
    double stalled_ps       # with lines to send, and no credit for them
    double queued           # bytes × ps

cdef struct Meter:          # all zero is empty
    int64_t at_ps
    Totals totals           # up to then
    Totals rates            # from then on, in each ps
    double deepest          # the most bytes that ever waited for the link
    int64_t deepest_at_ps
    double fullest          # the most bytes ever held of one channel's buffer
    double longest_stall_ps  # in the life of one transfer
    double blamed_ps        # the backpressure that transfers have charged to it

cdef struct History:
    Totals* samples         # sample × meter; sample i is at (i + 1) × 2^shift ps
    int64_t taken
    int64_t shift
    int64_t next_ps

# Call this before changing any of the meter's rates.
cdef void update_meter(Meter* meter, int64_t now_ps) noexcept nogil
cdef Totals totals_at(const Meter* meter, int64_t time_ps) noexcept nogil
cdef void note_depth(Meter* meter, double size, int64_t now_ps) noexcept nogil
# Takes the samples that are due up to `now_ps`. Those it has are thinned if it outgrows them.
cdef void take_samples(
    History* history, const Meter* meters, int64_t count, int64_t now_ps
) noexcept nogil
