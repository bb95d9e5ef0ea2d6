# yaml-language-server: $schema=../schemas/pod.schema.json
# 72 GPUs with two lanes to each link.
name: study
nodes: 9
node:
  gpu_count: 8
  gpu_ports: 4
  cache_line_B: 256
  hbm_bw_gbps: 512      # GB/s
  read_latency_us: 1.0
  tflops: 400           # sustained; times compute that a trace gives as FLOPs
switches: 4             # rails: each GPU has one link to each
switch:
  radix: 72
  per_port_lanes: 4
  lane_rate_gbps: 400   # the fastest it takes
  fwd_delay_ns: 100
link:
  lanes: 2
  lane_rate_gbps: 200   # Gb/s, so 50 GB/s a link and 200 GB/s a GPU
  delay_ns: 10
