cdef inline void add_mark(Tape* tape, Mark mark) noexcept nogil:
    if tape.count:
        tape.least.from_ps = min(tape.least.from_ps, mark.from_ps)
        tape.least.to_ps = min(tape.least.to_ps, mark.to_ps)
        tape.whole.from_ps = max(tape.whole.from_ps, mark.from_ps)
        tape.whole.to_ps = max(tape.whole.to_ps, mark.to_ps)
        tape.whole.wire += mark.wire
        tape.whole.memory += mark.memory
    else:
        tape.least = tape.whole = mark
    tape.marks[tape.count] = mark
    tape.count += 1
