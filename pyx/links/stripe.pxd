# The lines of a transfer that one port, or its reader, has still to send, and how they are dealt to
# the paths. A push has a stripe at each port of its route; a pull has one, at its reader.

cdef struct Stripe:
    Stripe* next            # in turn
    Passage* passage
    const PortPaths* port   # NULL at a reader
    int64_t lines
    int64_t round           # over its paths
    int32_t path            # whose turn it is

# The passage's unsent lines, as a list of stripes in the order of their first lines.
cdef Stripe* deal_stripes(const State* state, Pool* pool, Passage* passage) except NULL nogil
cdef int32_t link_of_stripe(const Stripe* stripe) noexcept nogil
# Takes a line, and returns its path.
cdef const Path* deal_line(Stripe* stripe) noexcept nogil
