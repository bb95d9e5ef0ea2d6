# examples/pod-144.yaml with no software, so that each run has a known number of transfers.
name: pod-144
nodes: 18
node:
  gpu_count: 8
  gpu_ports: 4
  cache_line_B: 256
  hbm_bw_gbps: 512      # GB/s
  read_latency_us: 1.0
  tflops: 400           # sustained; times compute that a trace gives as FLOPs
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
runtime: null
