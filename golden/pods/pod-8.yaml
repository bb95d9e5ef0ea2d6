# Link-bound, with headers. A line takes no whole number of picoseconds on a link, and lines
# divide unevenly among the three rails.
limits: extended
nodes: 1
node: {gpu_count: 8, gpu_ports: 4, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413, speed_factor: 1.07}
switches: 3
switch: {radix: 8, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
runtime: null
