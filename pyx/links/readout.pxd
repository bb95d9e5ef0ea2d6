# The links' meters and the flow log, as the `LinkTimings` of timings.py.

cdef object read_links(State* state, int64_t end_ps)
