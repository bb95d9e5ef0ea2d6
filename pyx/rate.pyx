from libc.stdint cimport int64_t

from .backlog cimport join, leave, run_queue, set_period
from .changes cimport change_receiver, change_sender
from .events cimport FASTER, FINISH, JOIN, LEAVE, NOBODY, SLOWER, Event, Path, source_of
from .fixed cimport FRACTION, ceil_div, ceil_ps, fine, larger, to_fine, wide
from .heap cimport pop, push, replace_top
from .pools cimport Holder, give_back
from .state cimport Cost, Process, Sender, World, broadcast, is_early, post
from .transfer cimport end_turns, sent, take_due, take_turns, tell, trace


# The sender gives every active transfer one line in each period. Its virtual clock counts those
# rounds, so a change of rate leaves the order in which they finish untouched.
#
# Transfers that begin together have their turns one after another, so all but the last are done
# before their last round is. Each then keeps its share until the round ends, with no lines left:
# its line went ahead of the others', which gain nothing by that.

cdef int on_begin(World* world, Process* source) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef Holder* due = take_due(world, source)
    cdef Holder* holder = due
    cdef int64_t others = sender.active.size, behind = 0
    cdef wide lines
    if due == NULL:
        return 0
    run_clock(sender, world.now_ps)
    if not others:
        sender.busy_since_ps = world.now_ps
    while holder != NULL:
        take_turns(sender, holder)
        behind += 1
        holder = holder.next
    cdef int64_t turns = others + behind
    holder = due
    while holder != NULL:
        behind -= 1
        if behind and holder.transfer.dst != NOBODY:
            holder.transfer.early = (behind << FRACTION) // turns
        lines = to_fine(holder.lines_left) - holder.transfer.early
        push(&sender.active, sender.virtual + lines, holder)
        holder = holder.next
    repace(world, source, others > 0)
    while due != NULL:
        tell_join(world, source, due)
        due = due.next
    return 0


cdef int on_finish(World* world, Process* source) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef Holder* holder
    cdef const Cost* cost
    cdef wide round_end
    if world.now_ps != sender.finish_ps:
        return 0
    if sender.active.size == 1 and not (<Holder*>sender.active.entries[0].item).transfer.early:
        sender.virtual = sender.active.entries[0].key  # nobody is left to read the clock
    else:
        run_clock(sender, world.now_ps)
    while sender.active.size and sender.active.entries[0].key <= sender.virtual:
        holder = <Holder*>sender.active.entries[0].item
        cost = &sender.costs[holder.transfer.cls]
        if holder.lines_left:
            holder.lines_left = 0
            if holder.transfer.lines != sender.lag_lines or cost != sender.lag_cost:
                sender.lag_lines, sender.lag_cost = holder.transfer.lines, cost
                sender.lag = last_line_lag(cost, sender.lag_lines, sender.ports.count)
            tell_leave(world, source, holder)
            sent(world, source, holder, to_fine(world.now_ps) + sender.lag)
            if holder.transfer.early:
                round_end = sender.active.entries[0].key + holder.transfer.early
                replace_top(&sender.active, round_end, holder)
                continue
        end_turns(sender, holder)
        give_back(&world.holders, <Holder*>pop(&sender.active).item)
    if sender.active.size:
        return repace(world, source, True)
    sender.finish_ps = -1
    return 0


cdef int on_change(World* world, Process* process) except -1 nogil:
    cdef Sender* sender = &process.sender
    cdef int64_t i
    run_queue(&process.receiver, world.now_ps)
    change_receiver(world, process)
    run_clock(sender, world.now_ps)
    change_sender(world, process)
    sender.wire_sum = sender.memory_sum = 0
    sender.lag_cost = NULL
    for i in range(sender.active.size):
        take_turns(sender, <Holder*>sender.active.entries[i].item)
    return repace(world, process, True) if sender.active.size else 0


cdef inline void run_clock(Sender* sender, int64_t now_ps) noexcept nogil:
    if sender.active.size:
        sender.virtual += (to_fine(now_ps - sender.virtual_at_ps) << FRACTION) // sender.period
    else:
        sender.virtual = 0
    sender.virtual_at_ps = now_ps


cdef inline int repace(World* world, Process* source, bint announce) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef fine period = larger(ceil_div(sender.wire_sum, sender.ports.count), sender.memory_sum)
    if announce and period != sender.period:
        tell_period(world, source, period)
    sender.period = period
    cdef wide lines = sender.active.entries[0].key - sender.virtual
    cdef wide finish_ps = world.now_ps + ceil_ps(ceil_ps(lines * period))  # two fractions to drop
    if finish_ps != sender.finish_ps:
        sender.finish_ps = post(world, source, FINISH, source.id, finish_ps).time_ps
    return 0


cdef inline fine last_line_lag(const Cost* cost, int64_t lines, int64_t ports) noexcept nogil:
    """How much later than the fluid a lone transfer's last line leaves, going line by line."""
    cdef int64_t last = lines - 1
    cdef fine read_at = larger(
        cost.memory * last, cost.wire * (last // ports) + cost.memory * (last % ports)
    )
    return read_at + cost.wire - to_fine(ceil_ps(cost.pace * lines))


# Each notice to the receivers is a call where it can be early, and otherwise an event.

cdef inline int tell_join(World* world, Process* source, const Holder* holder) except -1 nogil:
    cdef int64_t at_ps = world.now_ps + world.lookahead_ps
    if holder.transfer.dst == NOBODY or not is_early(world, at_ps):
        return tell(world, source, JOIN, holder, source.sender.period)
    return join(world, source.id, &holder.transfer, source.sender.period, at_ps)


cdef inline int tell_leave(World* world, Process* source, const Holder* holder) except -1 nogil:
    cdef int64_t at_ps = world.now_ps + world.lookahead_ps
    cdef Path path
    if holder.transfer.dst == NOBODY or not is_early(world, at_ps):
        return tell(world, source, LEAVE, holder, source.sender.lag)
    trace(world, &source.sender, holder, &path)
    return leave(
        world, source.id, &holder.transfer, holder.begin_ps, &path, source.sender.lag, at_ps
    )


cdef inline int tell_period(World* world, Process* source, fine period) except -1 nogil:
    cdef int64_t at_ps = world.now_ps + world.lookahead_ps
    if not is_early(world, at_ps):
        return broadcast(world, source, SLOWER if period > source.sender.period else FASTER, period)
    set_period(world, source.id, period, at_ps)
    return 0


cdef int on_join(World* world, const Event* event) except -1 nogil:
    return join(world, source_of(event), &event.transfer, event.value, world.now_ps)


cdef int on_leave(World* world, Event* event) except -1 nogil:
    return leave(
        world, source_of(event), &event.transfer, event.begin_ps, &event.path, event.value,
        world.now_ps,
    )


cdef void on_period(World* world, const Event* event) noexcept nogil:
    set_period(world, source_of(event), event.value, world.now_ps)
