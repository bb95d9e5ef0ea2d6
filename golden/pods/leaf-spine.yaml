# Two tiers at 2:1, and a spine that loses a leaf.
limits: extended
nodes: 2
node: {gpu_count: 8, gpu_ports: 7, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413}
switches: 3
switch: {radix: 32, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
fabric: {topology: leaf_spine, gpus_per_leaf: 4, uplinks: 2, trunk_delay_ns: 40}
faults:
  - {link: [rail0.leaf1, rail0.spine0], lanes: 0, from_us: 7.3}
runtime: null
