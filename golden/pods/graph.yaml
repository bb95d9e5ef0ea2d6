# A ring of five switches, with wires that all differ.
limits: extended
nodes: 1
node: {gpu_count: 8, gpu_ports: 7, hbm_bw_gbps: 512, read_latency_us: 0.7, tflops: 413}
switches: 3
switch: {radix: 32, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 150}
link: {lanes: 4, lane_rate_gbps: 106.25, delay_ns: 12.5, header_B: 24}
fabric:
  topology: graph
  links:
    - {a: gpu0, b: s0}
    - {a: gpu1, b: s1}
    - {a: gpu2, b: s2}
    - {a: gpu3, b: s3}
    - {a: gpu4, b: s4}
    - {a: gpu5, b: s0}
    - {a: gpu6, b: s1}
    - {a: gpu7, b: s2}
    - {a: s0, b: s1, count: 2}
    - {a: s1, b: s2, lanes: 2}
    - {a: s2, b: s3, delay_ns: 70}
    - {a: s3, b: s4, buffer_B: 4KiB}
    - {a: s4, b: s0, lane_rate_gbps: 53}
runtime: null
