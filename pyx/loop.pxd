# The event loop that both engines share.
from libc.stdint cimport int64_t

from .state cimport World


cdef int run(World* world, int64_t end_ps, int64_t effort) except -1 nogil
