# 8 B300 on NVLink 5
#
# [1] system files of github.com/ai-dynamo/aiconfigurator
# [2] Stas Bekman, network/README.md of github.com/stas00/ml-engineering
# [3] github.com/NVIDIA/nccl-tests/issues/149
# [4] github.com/NVIDIA/nccl-tests/issues/258 and github.com/NVIDIA/nccl/issues/1397
# [5] kontronn.com/post/ai/ingrasys-shows-big-nvidia-nvlink-switch-chips-change-to-the-hgx-b200-b100.html
# The switches and links are taken to be those of b200-sxm.
# NVIDIA publishes no delays. Those marked as assumed only set a floor under the runtime's steps.
name: b300-sxm
limits: extended
nodes: 1                  # [1]
node:
  gpu: b300
  gpu_count: 8            # [1]
  gpu_ports: 18           # NVLinks [2]
  cache_line_B: 128       # the most that a GPU's cores put in a packet [3]
  read_latency_us: 0.3    # assumed
switches: 18              # a rail for each link; the board has 2 switch chips [5]
switch:
  radix: 72               # derived: GPUs × links / chips
  per_port_lanes: 2
  lane_rate_gbps: 200
  fwd_delay_ns: 100       # assumed
  reduction: true         # [2]
link:
  lanes: 2                # [2, 3]
  lane_rate_gbps: 200     # so 900 GB/s a GPU, each way [1, 2]
  delay_ns: 10            # assumed
  header_B: 16            # [4]; as in NVLink 4, for want of a figure
scale_out:                # 800 Gb/s a GPU [1]; unused until there are more pods
  pods: 1
  nics: 8
  nic_gbps: 800
  pcie_GBps: 126          # assumed: PCIe 6, 16 lanes

# Not calibrated: this is the runtime of b200-sxm.
runtime:
  launch_us: 6.92
  copy_GBps: 1650.0
  fill_us: 8.05
  ll_step_us: 0.711
  ll_efficiency: 0.15     # not determined
  ll128_step_us: 0.775
  ll128_efficiency: 0.568
  simple_step_us: 3.9
  simple_efficiency: 0.898
  switch_latency_us: 55.1 # roughly
  switch_efficiency: 0.647
  switch_fill_us: 3.0     # not determined
  p2p_latency_us: 1.92
  p2p_peer_us: 0.215
  p2p_efficiency: 0.825
  p2p_copy_GBps: 762.0
  direct_step_us: 4.35
  direct_efficiency: 0.663
  dispatch_ll_launch_us: 12.3
  dispatch_ll_efficiency: 0.625
  dispatch_launch_us: 17.3
  dispatch_efficiency: 0.806
calibration:
  pod: b200-sxm
  fingerprint: borrowed   # matches no pod, so runs say that their error is not known
  data: collectives.csv
  measurements: 840
  median_error_pct: 4.2
  p90_error_pct: 11.8
  worst_error_pct: 44.7
  range:
    - {collective: all_gather, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_gather, gpus: 8, smallest_B: 512, largest_B: 536870912}
    - {collective: all_reduce, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_reduce, gpus: 8, smallest_B: 512, largest_B: 536870912}
    - {collective: all_to_all, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_to_all, gpus: 8, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 8, smallest_B: 512, largest_B: 536870912}
