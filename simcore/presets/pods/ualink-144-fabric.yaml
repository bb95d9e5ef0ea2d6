# ualink-144 with flits and credits
#
# No product: ualink-144 with the framing of UALink 1.0. Buffers and windows are the assumed ones.
name: ualink-144-fabric
nodes: 18
node:
  name: UALink node
  gpu: b200             # a GPU of today; it has no UALink ports itself
  gpu_count: 8
  gpu_ports: 4
  cache_line_B: 256
  read_latency_us: 0.5  # so a read's round trip takes 0.74 us; the consortium states under 1
switches: 4             # rails: each GPU has one link to each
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
  flit_B: 64            # of UALink's transaction layer
  efficiency: 0.93      # the consortium's figure, which counts the headers; FEC is outside 200 Gb/s
