# Sets a logical process up, and frees all that it owns.
from libc.stdint cimport int64_t

from .layout cimport ProcessRow
from .state cimport Process, World


cdef int open_process(
    World* world, Process* process, const ProcessRow* row, int64_t classes
) except -1 nogil
cdef void close_process(Process* process) noexcept nogil
