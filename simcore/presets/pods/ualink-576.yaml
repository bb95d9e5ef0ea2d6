# 576 of the UALink class, 2 tiers
#
# No product: eight pods like ualink-72 as the leaves of a fat tree that does not oversubscribe.
name: ualink-576
limits: extended
nodes: 72
node:
  name: UALink node
  gpu: b200             # a GPU of today; it has no UALink ports itself
  gpu_count: 8
  gpu_ports: 4
  cache_line_B: 256
  read_latency_us: 0.5  # so a read's round trip takes 0.74 us; the consortium states under 1
switches: 4             # rails: each GPU has one link to a leaf of each
switch:
  radix: 144
  per_port_lanes: 4
  lane_rate_gbps: 400   # the fastest it takes
  fwd_delay_ns: 100
link:
  lanes: 4
  lane_rate_gbps: 200   # Gb/s, so 100 GB/s a link and 400 GB/s a GPU
  delay_ns: 10
fabric:
  topology: leaf_spine
  gpus_per_leaf: 72
  uplinks: 72
  spines: 4             # in each rail; 8 leaves × 18 links fill one
  trunk_delay_ns: 50    # assumed: 10 m of fibre
  flit_B: 64            # of UALink's transaction layer
  efficiency: 0.93      # the consortium's figure, which counts the headers; FEC is outside 200 Gb/s
