# How busy a resource is over time, in memory that does not grow.
#
# Work done by time t is a sum of ramps, each `slope × (t − knee)` from its knee on. A bin holds the
# ramps whose knees lie in it, so work of any length takes two entries, and bins merge by addition
# when the run outgrows them.

cdef enum:
    BINS = 128

cdef struct Bin:
    FixedTime offset    # the sum of slope × knee
    int64_t slope       # in 2^-32

cdef struct Utilisation:  # all zero is empty
    int64_t shift       # a bin is 2^shift ps wide
    int64_t at_ps
    FixedTime held      # work in the bin of `at_ps`, kept back since bins are seldom in the cache
    Bin bins[<int>BINS]

# Records work that was done evenly over an interval.
cdef void add_busy_time(
    Utilisation* resource, int64_t from_ps, int64_t to_ps, FixedTime work
) noexcept nogil
# Writes the work done by the end of each bin.
cdef void sum_bins(Utilisation* resource, int64_t* done_ps) noexcept nogil
