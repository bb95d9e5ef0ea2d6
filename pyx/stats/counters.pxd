# Counts the transfers that have ended at each end, and flushes their work into utilisation bins.

cdef enum:
    LOAD_BITS = 44          # the fraction of queued work, and of a load

cdef enum Resource:  # each has its own bins, since direct delivery runs ahead of the clock
    CORES, PORTS_OUT, MEMORY_OUT, PORTS_IN, MEMORY_IN, RESOURCES

cdef struct Counters:       # of one end, at its healthy rates
    int64_t transfers
    int64_t bytes
    FixedTime wire
    FixedTime memory
    # The latest transfers began in one bin and ended in one, and are flushed together.
    int64_t from_ps
    int64_t to_ps
    int64_t shift           # as in those bins
    Tape* tape              # if set, work is written there instead

cdef struct Flushed:        # the part of the counters that is in the bins
    FixedTime wire
    FixedTime memory

cdef struct Stats:          # of one logical process
    Counters sent
    Counters received
    Tally bytes_from        # by source, shifted right by `cell_shift`
    int64_t cell_shift
    int128 deepest          # the most work ever queued at its receiver, in 2^-44 ps
    int64_t deepest_at_ps
    Activity activity
    Flushed sent_flushed
    Flushed received_flushed
    int64_t flushed_ps      # how far the sender's bins have been filled
    int64_t ports
    bint degraded           # whether its rates ever differ from the healthy ones
    Utilisation* resources  # by Resource

cdef struct Progress:       # of a partition
    int64_t ops_ended
    int64_t transfer_ends   # a transfer counts when it begins, and when it has been sent
    int64_t lines_sent
    double fluid_lines      # sent over links by `rate`
    int64_t last_iteration

cdef int open_stats(Stats* stats, int64_t ports, bint degraded, int64_t cell_shift) except -1 nogil
cdef void close_stats(Stats* stats) noexcept nogil
cdef void flush_stats(Stats* stats, int64_t stop_ps) noexcept nogil  # at the end of the run

cdef void count_sent(Stats* stats, int64_t size, int64_t times) noexcept nogil
cdef void expect_received(const Stats* stats, int32_t source) noexcept nogil  # only prefetches
cdef int count_received(Stats* stats, int32_t source, int64_t size, int64_t times) except -1 nogil
# The transfers counted so far were those of `done` iterations; makes them those of `total`.
cdef void repeat_traffic(Stats* stats, int64_t done, int64_t total) noexcept nogil
cdef void count_queued(Stats* stats, int128 work, int64_t now_ps) noexcept nogil
# The work of a transfer that has lines. A sender's interval starts with its busy period.
cdef void account_sent(
    Stats* stats, FixedTime wire, FixedTime memory, int64_t from_ps, int64_t to_ps
) noexcept nogil
cdef void account_received(
    Stats* stats, FixedTime wire, FixedTime memory, int64_t from_ps, int64_t to_ps
) noexcept nogil

# The same for a mark or a tape, with their times counted from `origin_ps`.
cdef void account_mark(Stats* stats, bint sends, const Mark* mark, int64_t origin_ps) noexcept nogil
cdef void play_tape(Stats* stats, bint sends, const Tape* tape, int64_t origin_ps) noexcept nogil
# How much later than the work just accounted more may begin and end, and be accounted as a sum.
cdef int64_t room_in_bins(
    const Stats* stats, bint sends, int64_t from_ps, int64_t to_ps
) noexcept nogil
