# The two ends of a transfer's life, which both engines share. Between them `rate` or `line`
# carries it.
from libc.stdint cimport int32_t, int64_t

from .events cimport ACK, BEGIN, COUNTER_BITS, EMPTY, JOIN, NOBODY, RECEIVED
from .events cimport Event, Kind, Path, Transfer, follow
from .fixed cimport ceil_ps, fine, floor_ps, larger, to_fine, wide
from .heap cimport pop, push
from .pools cimport Holder, Live, give_back, take
from .rows cimport report
from .state cimport Cost, Process, Sender, World, end_iteration_if_done, post
from .tally cimport count_received, count_sent, count_source


cdef inline int submit(
    World* world, Process* source, const Transfer* transfer, Live* cause
) except -1 nogil:
    """Begin a transfer's start delay. In pull its `cause` becomes its own."""
    cdef wide begin_ps = <wide>world.now_ps + world.classes[transfer.cls].delay_ps
    cdef int32_t shift = 0 if transfer.dst == NOBODY else transfer.dst - source.id
    if shift < 0:
        shift += world.total
    if begin_ps != source.sender.begin_ps:
        source.sender.begin_ps = post(world, source, BEGIN, source.id, begin_ps).time_ps
    cdef Holder* holder = <Holder*>take(&world.holders, sizeof(Holder))
    holder.transfer = transfer[0]
    holder.next, holder.cause = NULL, cause
    source.counter += 1
    world.effort += 1
    cdef wide key = begin_ps << 64 | <wide>shift << COUNTER_BITS | <wide>source.counter
    return push(&source.sender.waiting, key, holder)


cdef inline Holder* take_due(World* world, Process* source) except? NULL nogil:
    """List the transfers that begin now, in their order of turns."""
    cdef Holder* first = NULL
    cdef Holder** end = &first
    cdef Holder* holder
    if source.sender.begin_ps == world.now_ps:
        source.sender.begin_ps = -1
    while source.sender.waiting.size and source.sender.waiting.entries[0].key >> 64 <= world.now_ps:
        holder = <Holder*>pop(&source.sender.waiting).item
        holder.lines_left, holder.begin_ps = holder.transfer.lines, world.now_ps
        world.transfer_ends += holder.transfer.dst != NOBODY
        if holder.lines_left:
            end[0] = holder
            end = &holder.next
        else:
            tell(world, source, EMPTY, holder, 0)
            sent(world, source, holder, to_fine(world.now_ps))
            give_back(&world.holders, holder)
    return first


cdef inline void take_turns(Sender* sender, const Holder* holder) noexcept nogil:
    sender.wire_sum += sender.costs[holder.transfer.cls].wire
    sender.memory_sum += sender.costs[holder.transfer.cls].memory


cdef inline void end_turns(Sender* sender, const Holder* holder) noexcept nogil:
    sender.wire_sum -= sender.costs[holder.transfer.cls].wire
    sender.memory_sum -= sender.costs[holder.transfer.cls].memory


cdef inline void trace(
    World* world, const Sender* sender, const Holder* holder, Path* path
) noexcept nogil:
    """The path to a transfer's last line. Others' turns too are charged to the sender's limit."""
    follow(path, &holder.cause.sending)
    if world.classes[holder.transfer.cls].relay_ps:
        path.network += world.now_ps - holder.begin_ps
    elif sender.wire_sum >= sender.memory_sum * sender.ports.count or (
        sender.asked_ps > holder.begin_ps and requests_tipped_it(world, sender, holder)
    ):
        path.link += world.now_ps - holder.begin_ps
    else:
        path.memory += world.now_ps - holder.begin_ps


cdef inline bint requests_tipped_it(
    const World* world, const Sender* sender, const Holder* holder
) noexcept nogil:
    """A sender's own requests end before its data does, but have shared its ports till then."""
    cdef const Cost* cost = &sender.costs[holder.transfer.cls]
    cdef int64_t requests = world.classes[holder.transfer.cls].request_cls
    return (
        requests >= 0
        and sender.asked_ps - holder.begin_ps > world.now_ps - sender.asked_ps
        and cost.wire + sender.costs[requests].wire >= cost.memory * sender.ports.count
    )


cdef inline void charge_waiting(
    const World* world, const Cost* cost, const Transfer* transfer, Path* path, fine waited
) noexcept nogil:
    if world.classes[transfer.cls].relay_ps:
        path.network += floor_ps(waited)
    elif cost.pace > cost.memory:
        path.queueing += floor_ps(waited)
    else:
        path.memory += floor_ps(waited)


cdef inline int tell(
    World* world, Process* source, Kind kind, const Holder* holder, wide value
) except -1 nogil:
    """Send word of a transfer to its destination, if it has one."""
    cdef int32_t destination = holder.transfer.dst
    if destination == NOBODY:
        return 0
    cdef Event* event = post(world, source, kind, destination, world.now_ps + world.lookahead_ps)
    event.transfer = holder.transfer
    event.value = value
    if kind != JOIN:
        event.begin_ps = holder.begin_ps
        trace(world, &source.sender, holder, &event.path)
    return 0


cdef inline int sent(
    World* world, Process* source, const Holder* holder, fine left_at
) except -1 nogil:
    """The transfer's last line leaves its source at `left_at`."""
    cdef const Transfer* transfer = &holder.transfer
    cdef wide left_ps = ceil_ps(left_at)
    world.transfer_ends += transfer.dst != NOBODY
    if left_ps <= world.stop_ps:
        count_sent(source, transfer, left_ps)
    if world.classes[transfer.cls].relay_ps:
        give_back(&world.lives, holder.cause)
    elif transfer.dst == NOBODY:
        source.sender.asked_ps = world.now_ps
    else:
        if world.classes[transfer.cls].pull:
            if left_ps > source.sent_by_ps:
                trace(world, &source.sender, holder, &source.sent_path)
            give_back(&world.lives, holder.cause)
        source.sent_by_ps = larger(source.sent_by_ps, left_ps)
        source.unsent -= 1
        end_iteration_if_done(world, source)
    return 0


cdef inline int delivered(
    World* world, Process* destination, const Transfer* transfer, int64_t begin_ps,
    const Path* path, fine stored_at
) except -1 nogil:
    """The transfer's last line is through its destination's queues at `stored_at`."""
    cdef int64_t latency_ps = world.classes[transfer.cls].latency_ps
    cdef wide time_ps = ceil_ps(stored_at) + latency_ps - world.lookahead_ps
    cdef int32_t source = world.seats[transfer.src_seat].process
    cdef int32_t receiver = destination.id
    cdef int64_t relay_ps = world.classes[transfer.cls].relay_ps
    if time_ps <= world.stop_ps:
        count_received(destination, transfer, begin_ps + latency_ps, time_ps)
        count_source(world, destination, transfer)
    if not world.classes[transfer.cls].pull:
        report(world, destination, ACK, source, time_ps + latency_ps + relay_ps, transfer, path)
        if relay_ps:  # a NIC writes in order, so the flag comes right behind the data
            receiver = world.seats[transfer.dst_seat].process
            time_ps += relay_ps
        else:  # the flag never queues, so its arrival is known already
            time_ps += 2 * latency_ps
    return report(world, destination, RECEIVED, receiver, time_ps, transfer, path)
