# Three pods of unlike sizes, whose GPUs share NICs.
limits: extended
nodes: 2
node: {gpu_count: 4, gpu_ports: 4, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413}
switches: 3
switch: {radix: 8, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
scale_out: {pods: [1, 2, 1], transport: roce, nics: 3, nic_gbps: 380, pcie_delay_ns: 130}
runtime: null
