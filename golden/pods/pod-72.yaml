# HBM-bound, with headers. A line takes no whole number of picoseconds in HBM.
nodes: 9
node: {gpu_count: 8, gpu_ports: 4, hbm_bw_gbps: 437, read_latency_us: 0.6, tflops: 390, speed_factor: 0.93}
switches: 4
switch: {radix: 72, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 130, serialization_ns: 7.3}
link: {lanes: 4, lane_rate_gbps: 400, delay_ns: 20, header_B: 16}
runtime: null
