# The engine is one extension module, so that the C compiler can inline across its files. Each .pxd
# documents what the .pyx beside it offers to the others; a function that it does not declare is
# private. `tests/engine/test_boundaries.py` holds the rules below.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

# The kernel knows no model.
include "kernel/fixed.pxd"
include "kernel/memory.pxd"
include "kernel/heap.pxd"
include "kernel/pool.pxd"
include "kernel/random.pxd"
include "kernel/queue.pxd"
include "kernel/loop.pxd"
include "kernel/rewind.pxd"

# Statistics are called, and never call back.
include "stats/critical_path.pxd"
include "stats/utilisation.pxd"
include "stats/tape.pxd"
include "stats/activity.pxd"
include "stats/tally.pxd"
include "stats/counters.pxd"
include "stats/meter.pxd"

# setup.py writes this file, and program_binding.pyx, from program.py.
include "program_structs.pxd"
include "events.pxd"

# The fabric and the workload know each other only through transport.pxd.
include "fabric/transport.pxd"
include "fabric/costs.pxd"
include "fabric/claims.pxd"
include "fabric/endpoint.pxd"
include "fabric/ports.pxd"
include "fabric/line.pxd"
include "fabric/backlog.pxd"
include "fabric/flows.pxd"
include "fabric/rate.pxd"

# The two transports of a Program with links.
include "links/route.pxd"
include "links/passage.pxd"
include "links/link.pxd"
include "links/stripe.pxd"
include "links/credits.pxd"
include "links/fluid_queue.pxd"
include "links/source.pxd"
include "links/subflow.pxd"
include "links/region.pxd"
include "links/readout.pxd"

include "workload/unexpected.pxd"
include "workload/operations.pxd"
include "workload/collectives.pxd"
include "workload/held.pxd"

# Shortcuts lie behind transport.pxd too. They know the rate transport, and how to steer a
# participant.
include "shortcuts/pattern.pxd"
include "shortcuts/solution.pxd"
include "shortcuts/cache.pxd"
include "shortcuts/ring.pxd"
include "shortcuts/sandbox.pxd"
include "shortcuts/batch.pxd"
include "shortcuts/catalogue.pxd"
include "shortcuts/period.pxd"
include "shortcuts/lone.pxd"

include "state.pxd"
