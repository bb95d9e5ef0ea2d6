# All that changes during a run. A handler touches one logical process, and reaches the others
# only through `post`, or by the shortcut of `is_early`.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .events cimport EVERYBODY, ITERATION, Event, Kind, Path, Queue, acquire, enqueue, order_of
from .fixed cimport fine, larger, wide
from .heap cimport Heap
from .history cimport RESOURCES, History
from .layout cimport Change, Class, Op, ProcessRow, Role, Row, Seat, Stage
from .memory cimport resized
from .parking cimport Parking
from .pools cimport Holder, Live, Pool
from .ports cimport Ports


cdef enum:
    LOAD_BITS = 44

cdef struct Cost:           # of one line of one class, at one end, at this process's rates
    fine wire               # on one port
    fine memory
    fine pace               # between lines, when all ports serve this class alone

cdef struct Tally:          # of the finished transfers at one end, at its healthy rates
    int64_t transfers
    int64_t bytes
    fine wire
    fine memory
    # The latest transfers began in one bin and ended in one, and enter the history together.
    int64_t from_ps
    int64_t to_ps
    int64_t shift           # as in that history

cdef struct Entered:        # the part of a tally that is in the history
    fine wire
    fine memory

cdef struct Turns:          # line: transfers in turn
    Holder* first
    Holder* last
    int64_t count

cdef struct Sender:
    const Cost* costs       # by class; processes with the same rates share them
    const Cost* nominal     # the same before any change
    Tally tally
    Heap waiting            # transfers in their start delay, by start and then (dst - src)
    int64_t begin_ps        # of the BEGIN posted last, until it has come
    fine wire_sum           # of one line of each active transfer
    fine memory_sum
    int64_t busy_since_ps
    int64_t asked_ps        # when it last finished sending the requests of a pull
    # rate
    Heap active             # by the virtual time at which each has been sent
    wide virtual            # lines given to each active transfer since it was last idle, in 2^-32
    int64_t virtual_at_ps
    fine period             # in which each of them sends one line
    int64_t lag_lines       # `lag` is that of the last transfer sent, with these lines and costs
    const Cost* lag_cost
    fine lag
    int64_t finish_ps       # a FINISH at any other time is stale
    # line
    Turns reading           # the active transfers that read memory
    Turns others
    int64_t credit          # spreads the turns of `others` evenly among those of `reading`
    Turns* next             # whose first transfer goes next; NULL while idle
    fine turn_at            # and when
    fine memory_free_at
    Ports ports

cdef struct Work:           # rate: a receiver's time for one line of each of some transfers
    fine base
    fine surplus            # what its ports need beyond that

cdef struct Backlog:        # rate: work that is queued at a receiver, in 2^-44 ps
    wide total
    wide at_ports           # the part that a change can slow, with its surplus; 0 without changes
    int64_t surplus_share   # of `at_ports`, in 2^-32

cdef struct Receiver:
    const Cost* costs
    const Cost* nominal     # the costs before any change, which are what work is counted in
    const Change* change    # the next; in `line`, a queue runs ahead of the clock
    const Change* in_force  # NULL if it has none
    Tally tally
    int64_t* bytes_from     # by source, shifted right by `World.cell_shift`
    wide deepest            # the most work ever queued, in 2^-44 ps
    int64_t deepest_at_ps
    # rate
    int64_t load            # work arriving per unit of time, in 2^-44; the queue grows above 1
    int64_t surplus_load
    Backlog backlog
    int64_t backlog_at_ps
    Work work               # of the transfers that are arriving
    fine served_at          # when the last line of the latest transfer left the queue
    # line
    Ports ports             # the switch ports that face this process
    fine memory_free_at

cdef struct Size:           # of the last transfer addressed; the next is mostly the same
    wide shares
    int64_t parts
    int64_t line_bytes
    int64_t bytes
    int64_t lines

cdef struct OpState:        # in the current iteration
    Live* live              # while it runs
    int32_t pending         # operations that it waits for; once started, rows not heard of
    int32_t stage           # -1 before the first

cdef struct Stream:
    bint busy
    Heap ready              # operations that found it busy, by index

cdef struct Activity:
    int32_t computing       # operations under way
    int32_t exchanging
    int64_t since_ps        # the totals reach up to here
    int64_t compute_ps
    int64_t overlapped_ps   # exchanging while computing
    int64_t exposed_ps      # exchanging alone

cdef struct Process:        # what every transfer touches comes first
    int32_t id
    int32_t iteration       # -1 before the first
    uint64_t counter        # of the events it has posted
    int64_t open_ops        # of this iteration
    int64_t unsent          # transfers of this iteration whose data has not left
    wide sent_by_ps         # when the last line of the others has left
    OpState* ops
    Parking parked
    Size size
    Sender sender
    Receiver receiver
    const ProcessRow* row
    Stream* streams
    Heap ready              # by index
    bint dispatching        # a DISPATCH is on its way
    int64_t* log            # for each iteration: start and end of each operation, then its own end
    int64_t log_bytes       # allocated
    Path path               # to the latest end of an operation, which is what starts the next
    int64_t path_ps
    Path sent_path          # pull: to `sent_by_ps`
    const Change* change    # the next
    int64_t slowdown
    Cost* own_costs         # if it has any change
    Activity activity
    History history[<int>RESOURCES]
    Entered entered_sent
    Entered entered_received
    int64_t entered_ps      # how far the sender's history has been filled

cdef struct Flow:           # rate: all that one sender is sending to one receiver
    Receiver* receiver
    Work work
    int64_t load            # these two: its part of the receiver's
    int64_t surplus_load
    int32_t local           # the receiver's index in the block

cdef struct Feed:           # rate: what the receivers of this block know of one sender
    fine period
    Flow* flows
    int32_t size
    int32_t capacity
    int32_t* place          # for each receiver, its index in `flows`; 0 for the first or for none

cdef struct Outbox:
    Event* events
    int64_t size
    int64_t capacity

cdef struct World:          # one block of logical processes
    const ProcessRow* process_rows
    const Op* ops
    const int64_t* jitters  # of each of `ops`, in 2^-32
    const int32_t* followers
    const int64_t* durations_ps
    const int32_t* seat_of
    const Seat* seats
    const Role* roles
    const Stage* stages
    const Row* rows
    const Class* classes
    int64_t class_count
    const Change* changes
    int64_t cell_shift
    int64_t cells
    bint by_line
    uint64_t seed
    int64_t iterations
    int64_t stop_ps
    int64_t lookahead_ps

    int32_t total           # logical processes, in all blocks
    int32_t first
    int32_t count
    Process* processes
    Cost* costs             # room for each process's, though most use their neighbour's
    Feed* feeds             # by sender, of any block
    int64_t now_ps          # of the event being handled
    int64_t reached_ps      # of the last event taken from the queue
    Queue queue
    Pool holders
    Pool lives
    int64_t early_until_ps  # notices up to this time skip the queue; see `is_early`
    int32_t blocks
    const int64_t* block_of  # each logical process
    Outbox* outboxes        # by block; its own stays empty

    int64_t effort          # counts elementary steps, to bound the time between returns to Python
    int64_t ops_ended       # these four show progress
    int64_t transfer_ends   # a transfer counts when it begins, and when it has been sent
    int64_t lines_sent      # line
    int64_t last_iteration


cdef inline Event* stamp(
    World* world, Event* event, Process* source, Kind kind, int32_t target, wide time_ps
) except NULL nogil:
    check_time(world, source, target, time_ps)
    event.time_ps = <int64_t>time_ps
    event.order = order_of(kind, source.id, source.counter)
    event.kind = kind
    event.target = target
    source.counter += 1
    world.effort += 1
    return event


cdef inline int check_time(
    const World* world, const Process* source, int32_t target, wide time_ps
) except -1 nogil:
    if time_ps >> 62 or (
        <int64_t>time_ps - world.now_ps < (0 if target == source.id else world.lookahead_ps)
    ):
        refuse(time_ps)
    return 0


cdef inline int refuse(wide time_ps) except -1 with gil:
    if time_ps >> 62:
        raise OverflowError("the clock has run out")
    raise RuntimeError("an event was posted into the past or inside the lookahead")


cdef inline bint is_early(const World* world, wide time_ps) noexcept nogil:
    """Whether a notice may be handled at once, by a call in place of an event. That is exact.

    Notices to receivers all take the lookahead and keep the order of the phases that give them, so
    where one block has every sender, they are given in the very order in which they fall due.
    Notices about rows only lower a count and raise a maximum, in any order.
    """
    return time_ps <= world.early_until_ps


cdef inline Event* room_in(Outbox* outbox) except NULL nogil:
    if outbox.size == outbox.capacity:
        outbox.events = <Event*>resized(outbox.events, 2 * outbox.size + 16, sizeof(Event))
        outbox.capacity = 2 * outbox.size + 16
    outbox.size += 1
    return &outbox.events[outbox.size - 1]


cdef inline Event* post(
    World* world, Process* source, Kind kind, int32_t target, wide time_ps
) except NULL nogil:
    """Schedule an event, and return it for the caller to fill in before posting another."""
    cdef Event* event
    if target != source.id and <uint32_t>(target - world.first) >= <uint32_t>world.count:
        event = room_in(&world.outboxes[world.block_of[target]])
        return stamp(world, event, source, kind, target, time_ps)
    event = stamp(world, acquire(&world.queue), source, kind, target, time_ps)
    enqueue(&world.queue, event)
    return event


cdef inline int wake(
    World* world, Process* process, Kind kind, int32_t op, wide time_ps
) except -1 nogil:
    """Schedule an operation's next move. Ties go by its index, not by when this was called."""
    cdef Event* event = stamp(world, acquire(&world.queue), process, kind, process.id, time_ps)
    event.order = order_of(kind, process.id, op)
    event.value = op
    return enqueue(&world.queue, event)


cdef inline int broadcast(World* world, Process* source, Kind kind, wide value) except -1 nogil:
    """Schedule one event for all logical processes, a lookahead from now."""
    cdef Event* event = acquire(&world.queue)
    cdef int32_t block
    stamp(world, event, source, kind, EVERYBODY, world.now_ps + world.lookahead_ps).value = value
    for block in range(world.blocks):
        if block != world.block_of[source.id]:
            room_in(&world.outboxes[block])[0] = event[0]
    return enqueue(&world.queue, event)


cdef inline int end_iteration_if_done(World* world, Process* process) except -1 nogil:
    if not process.open_ops and not process.unsent:
        post(world, process, ITERATION, process.id, larger(world.now_ps, process.sent_by_ps))
    return 0
