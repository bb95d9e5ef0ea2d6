# Separate rails with small buffers, a runtime, and faults in the middle of transfers.
limits: extended
nodes: 2
node: {gpu_count: 8, gpu_ports: 7, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413}
switches: 3
switch: {radix: 32, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150, reduction: true}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
fabric: {buffer_B: 8KiB, max_loads: 300, flit_B: 16, efficiency: 0.93, routing: weighted}
faults:
  - {rail: 0, lanes: 1, from_us: 9.3, until_us: 31}
  - {link: [gpu2, rail1], lanes: 0, from_us: 11.9, until_us: 52.5}
runtime: {launch_us: 2, switch_latency_us: 1}
