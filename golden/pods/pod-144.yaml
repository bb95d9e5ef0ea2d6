# Link-bound, with no headers. The figures are round, so many events fall on the same picosecond.
nodes: 18
node: {gpu_count: 8, gpu_ports: 4, hbm_bw_gbps: 512, read_latency_us: 0.5, tflops: 400}
switches: 4
switch: {radix: 144, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 100}
link: {lanes: 4, lane_rate_gbps: 200, delay_ns: 10}
runtime: null
