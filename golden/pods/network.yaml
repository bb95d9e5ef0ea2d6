# Three pods on a rail-optimised network, with a NIC for two GPUs.
limits: extended
nodes: 1
node: {gpu_count: 8, gpu_ports: 7, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413}
switches: 3
switch: {radix: 32, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
fabric: {}
scale_out: {pods: 3, nics: 4, nics_per_leaf: 2, uplinks: 1, rail_optimised: true}
runtime: null
