# 8 H200 on NVLink 4
#
# [1] system files of github.com/ai-dynamo/aiconfigurator
# [2] Stas Bekman, network/README.md of github.com/stas00/ml-engineering
# [3] github.com/NVIDIA/nccl-tests/issues/149
# [4] github.com/NVIDIA/nccl-tests/issues/258 and github.com/NVIDIA/nccl/issues/1397
# [5] livebook.manning.com/learn/concepts/switched-fabric--domain-concept/private-data-centers
# [6] fridayswithfaraday.com/posts/gpu-hw-nvswitch-fabric-topology
# NVIDIA publishes no delays. Those marked as assumed only set a floor under the runtime's steps.
name: h200-sxm
limits: extended
nodes: 1                  # [1]
node:
  gpu: h200
  gpu_count: 8            # [1]
  gpu_ports: 18           # NVLinks [2]
  cache_line_B: 128       # the most that a GPU's cores put in a packet [3]
  read_latency_us: 0.3    # assumed
switches: 18              # a rail for each link; the board has 4 switch chips [5]
switch:
  radix: 64               # [6]
  per_port_lanes: 2
  lane_rate_gbps: 100
  fwd_delay_ns: 100       # assumed
  reduction: true         # [2]
link:
  lanes: 2                # [2, 3]
  lane_rate_gbps: 100     # so 450 GB/s a GPU, each way [1, 2]
  delay_ns: 10            # assumed
  header_B: 16            # [4]
scale_out:                # as in NVIDIA's DGX H200; unused until there are more pods
  pods: 1
  nics: 8
  nic_gbps: 400
  pcie_GBps: 63           # PCIe 5, 16 lanes

# From `simrun calibrate h100-sxm collectives.csv --fresh`; see docs/accuracy.md.
runtime:
  launch_us: 4.43
  copy_GBps: 1000.0
  fill_us: 9.03
  ll_step_us: 0.155
  ll_efficiency: 0.077
  ll128_step_us: 0.327
  ll128_efficiency: 0.727
  simple_step_us: 2.75
  simple_efficiency: 0.941
  switch_latency_us: 31.2
  switch_efficiency: 0.794
  switch_fill_us: 3.0     # not determined
  p2p_latency_us: 1.79
  p2p_peer_us: 0.193
  p2p_efficiency: 0.884
  p2p_copy_GBps: 2220.0
  direct_step_us: 2.29
  direct_efficiency: 0.67
  dispatch_ll_launch_us: 10.5
  dispatch_ll_efficiency: 0.587
  dispatch_launch_us: 40.1
  dispatch_efficiency: 0.675
  dispatch_nic_us: 11.3
calibration:
  pod: h100-sxm
  fingerprint: sha256:a1c27b83a4f2
  data: collectives.csv
  measurements: 826
  median_error_pct: 4.4
  p90_error_pct: 16.0
  worst_error_pct: 54.8
  range:
    - {collective: all_gather, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_gather, gpus: 8, smallest_B: 512, largest_B: 17179869184}
    - {collective: all_reduce, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_reduce, gpus: 8, smallest_B: 512, largest_B: 17179869184}
    - {collective: all_to_all, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_to_all, gpus: 8, smallest_B: 512, largest_B: 17179869184}
    - {collective: reduce_scatter, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 8, smallest_B: 512, largest_B: 17179869184}
