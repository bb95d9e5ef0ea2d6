# Solves an exchange of any shape by running its events alone, in a second State whose clock starts
# at the first arrival. Only the processes that take part are ever touched there.

cdef State* open_sandbox(const State* state) except NULL nogil
cdef void close_sandbox(State* sandbox) noexcept nogil
# Makes a pattern's processes idle there, with the solution's tapes in place of their bins.
cdef int clear_sandbox(
    State* sandbox, const State* state, const Pattern* pattern, Solution* solution
) except -1 nogil
# Runs the members from their arrivals until no event is left, and fills in the solution. Returns
# whether it holds: in a folded Program it may have met an ambiguous tie.
cdef int run_in_sandbox(State* sandbox, const Pattern* pattern, Solution* solution) except -1 nogil
