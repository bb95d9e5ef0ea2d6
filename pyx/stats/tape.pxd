# The work of one end's transfers, written down in order to be accounted later, at any offset in
# time. The utilisation bins then come out as if each transfer had been accounted when it ended.

cdef struct Mark:           # the arguments of one `account_sent` or `account_received`
    FixedTime wire
    FixedTime memory
    int64_t from_ps
    int64_t to_ps

cdef struct Tape:
    Mark* marks             # its owner makes room for all
    int64_t count
    int64_t offset_ps       # of every time here
    Mark least              # the earliest times
    Mark whole              # the latest times, and the sum of the work

cdef void add_mark(Tape* tape, Mark mark) noexcept nogil
