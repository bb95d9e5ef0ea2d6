# pod-8, with faults that overlap and that begin and end in the middle of transfers.
limits: extended
nodes: 1
node: {gpu_count: 8, gpu_ports: 4, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413, speed_factor: 1.07}
switches: 3
switch: {radix: 8, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
faults:
  - {gpu: 2, lanes: 1}
  - {gpu: 5, lanes: 1, from_us: 7.3, until_us: 31}
  - {rail_down: 1, from_us: 11.9, until_us: 52.5}
  - {gpu: 6, speed: 0.7, from_us: 4}
runtime: null
