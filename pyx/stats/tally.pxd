# Sums by key, in memory that grows with the keys in use: a hash table with open addressing.

cdef struct Sum:
    int64_t key     # plus one, so that 0 is a free place
    int64_t amount

cdef struct Tally:  # all zero is empty; its owner frees the sums
    Sum* sums
    int32_t size
    int32_t capacity

cdef int add_to_tally(Tally* tally, int64_t key, int64_t amount) except -1 nogil
cdef uint32_t home_in_tally(const Tally* tally, uint32_t key) noexcept nogil  # its first place
