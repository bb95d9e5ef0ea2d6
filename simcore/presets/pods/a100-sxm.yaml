# 8 A100 80 GB on NVLink 3
#
# [1] system files of github.com/ai-dynamo/aiconfigurator
# [2] Stas Bekman, network/README.md of github.com/stas00/ml-engineering
# [3] github.com/NVIDIA/nccl-tests/issues/149
# [4] github.com/NVIDIA/nccl-tests/issues/258 and github.com/NVIDIA/nccl/issues/1397
# [5] livebook.manning.com/learn/concepts/switched-fabric--domain-concept/private-data-centers
# NVIDIA publishes no delays. Those marked as assumed only set a floor under the runtime's steps.
name: a100-sxm
limits: extended
nodes: 1                  # [1]
node:
  gpu: a100
  gpu_count: 8            # [1]
  gpu_ports: 12           # NVLinks [2]
  cache_line_B: 128       # the most that a GPU's cores put in a packet [3]
  read_latency_us: 0.3    # assumed
switches: 12              # a rail for each link; the board has 6 switch chips [5]
switch:
  radix: 16               # derived: GPUs × links / chips
  per_port_lanes: 4
  lane_rate_gbps: 50
  fwd_delay_ns: 100       # assumed
  reduction: false        # [2]
link:
  lanes: 4                # [2, 3]
  lane_rate_gbps: 50      # so 300 GB/s a GPU, each way [1, 2]
  delay_ns: 10            # assumed
  header_B: 16            # [4]
scale_out:                # as in NVIDIA's DGX A100; unused until there are more pods
  pods: 1
  nics: 8
  nic_gbps: 200
  pcie_GBps: 31.5         # PCIe 4, 16 lanes

# From `simrun calibrate a100-sxm collectives.csv --fresh`; see docs/accuracy.md.
runtime:
  launch_us: 7.74
  copy_GBps: 862.0
  fill_us: 19.8
  ll_step_us: 0.293
  ll_efficiency: 0.15     # not determined
  ll128_step_us: 0.516
  ll128_efficiency: 0.609
  simple_step_us: 6.52
  simple_efficiency: 0.883
  switch_latency_us: 35.0 # not determined
  switch_efficiency: 0.7  # not determined
  switch_fill_us: 3.0     # not determined
  p2p_latency_us: 2.3
  p2p_peer_us: 0.265
  p2p_efficiency: 0.872
  p2p_copy_GBps: 912.0
  direct_step_us: 4.45
  direct_efficiency: 0.554
calibration:
  pod: a100-sxm
  fingerprint: sha256:70b469f7e516
  data: collectives.csv
  measurements: 188
  median_error_pct: 3.7
  p90_error_pct: 11.6
  worst_error_pct: 36.6
  range:
    - {collective: all_gather, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_gather, gpus: 8, smallest_B: 512, largest_B: 8589934592}
    - {collective: all_reduce, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_reduce, gpus: 8, smallest_B: 512, largest_B: 8589934592}
    - {collective: all_to_all, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_to_all, gpus: 8, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 8, smallest_B: 512, largest_B: 536870912}
