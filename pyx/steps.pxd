# Takes a seat through its stages, by push or by pull. Both return 1 when its last row has ended.
from libc.stdint cimport int32_t

from .events cimport Event
from .state cimport Process, World


cdef int advance(World* world, Process* process, int32_t seat) except -1 nogil
cdef int on_message(
    World* world, Process* process, int32_t seat, const Event* event
) except -1 nogil
