"""The stated limits of a job. The docs of each input list its own."""

MAX_MAPPED_RANKS = 4096  # for which a mapping is searched
MAX_RANKS = 131_072
MAX_REPEAT = 1_000_000
MAX_OPS_PER_RANK = 2_000_000  # in one iteration, with blocks written out
MAX_DISTINCT_OPS = 250_000_000  # in one iteration, over the ranks that differ
MAX_OPS = 2**31 - 1  # in one iteration, over all ranks; indices have 32 bits
MAX_BYTES = 2**50  # of one operation
MAX_MEMORY_BYTES = 2**63 - 1  # that a workload says a rank needs
MAX_WEIGHT = 4096  # of a group's member, where 1 is an even share
MAX_FAULTS = 256
MAX_JOBS = 256  # of one workload
MAX_CLUSTER_NODES = MAX_RANKS // 4
MAX_NODE_PARTS = 4096  # GPUs, NICs or processes of one node of a cluster
MAX_POLICY_RULES = 100  # of all policies together
MAX_SEEDS = 1000
MAX_REAL_TIME_S = 86_400  # that a run is estimated to take, for each of its processes
MAX_JITTER = 10
MAX_FLOPS = 1e30  # far past what the clock holds on any GPU; keeps totals finite
MAX_TIME_PS = 2**61  # 26 days; the sum of three such times still fits the clock
MAX_LINE_PS = 10**8  # for one line on a link or in HBM; keeps the engine's products in 128 bits

# A pod's `fabric`. `docs/fabric.md` lists these.
MAX_FABRIC_GPUS = 4096
MAX_FABRIC_NODES = 16_384  # switches and NICs
MAX_FABRIC_LINKS = 262_144  # counting each direction
MAX_GRAPH_ROWS = 32_768  # of a user's graph
MAX_ROUTE_LINKS = 250
MAX_ROUTING_CELLS = 1_100_000_000  # sets of links that are down at once × GPUs × links
MAX_FLOWS = 1_000_000  # that a run records

# A YAML or JSON file. `docs/pods.md` lists these.
MAX_DOCUMENT_BYTES = 16 * 2**20
MAX_DOCUMENT_DEPTH = 64
MAX_DOCUMENT_VALUES = 4_000_000  # with aliases written out

# Kubernetes manifests. `docs/scenarios.md` lists these.
MAX_MANIFESTS = 20_000  # documents, over all files
MAX_JOB_PODS = 40_000  # of one job, over all its replicas
MAX_PODS = 200_000  # of all jobs

# A scenario. `docs/scenarios.md` lists these.
MAX_TIMELINE_STEPS = 10_000
MAX_PLACEMENTS = 500_000  # pods placed, counting each time that one is placed again
