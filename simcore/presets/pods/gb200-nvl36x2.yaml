# 72 GB200 in two racks of 36
#
# [1] system files of github.com/ai-dynamo/aiconfigurator
# [2] Stas Bekman, network/README.md of github.com/stas00/ml-engineering
# [3] github.com/NVIDIA/nccl-tests/issues/149
# [4] github.com/NVIDIA/nccl-tests/issues/258 and github.com/NVIDIA/nccl/issues/1397
# [5] docs.nvidia.com/base-command-manager/product-manuals/nvidia-mission-control/nvlink
# [6] NVIDIA's multi-node tuning guide: nine switch trays in each rack
# NVIDIA publishes no delays. Those marked as assumed only set a floor under the runtime's steps.
name: gb200-nvl36x2
limits: extended
nodes: 18                 # [1]
node:
  gpu: gb200
  gpu_count: 4            # [1]
  gpu_ports: 18           # NVLinks [2]
  cache_line_B: 128       # the most that a GPU's cores put in a packet [3]
  read_latency_us: 0.3    # assumed
switches: 18              # in each rack: 9 trays of 2 chips [5, 6]
switch:
  radix: 72               # as in gb200-nvl72
  per_port_lanes: 2
  lane_rate_gbps: 200
  fwd_delay_ns: 100       # assumed
  reduction: true         # [2]
link:
  lanes: 2                # [2, 3]
  lane_rate_gbps: 200     # so 900 GB/s a GPU, each way [1, 2]
  delay_ns: 10            # assumed
  header_B: 16            # [4]; as in NVLink 4, for want of a figure
fabric:
  topology: racks
  gpus_per_leaf: 36
  uplinks: 36             # derived: the other half of a chip's ports
  flit_B: 16              # [4]
scale_out:                # as in NVIDIA's DGX GB200; unused until there are more pods
  pods: 1
  nics: 4
  nic_gbps: 400
  pcie_GBps: 63           # PCIe 5, 16 lanes

# Not calibrated: that of gb200-nvl72.
runtime:
  launch_us: 7.42
  copy_GBps: 1530.0
  fill_us: 6.7
  ll_step_us: 0.702
  ll_efficiency: 0.02
  ll128_step_us: 0.907
  ll128_efficiency: 0.634
  simple_step_us: 3.22
  simple_efficiency: 0.905
  switch_latency_us: 40.6
  switch_efficiency: 0.631
  switch_fill_us: 6.51
  p2p_latency_us: 2.15
  p2p_peer_us: 0.25
  p2p_efficiency: 0.87
  p2p_copy_GBps: 798.0
  direct_step_us: 3.84
  direct_efficiency: 0.656
  dispatch_ll_launch_us: 12.3
  dispatch_ll_efficiency: 0.625
  dispatch_launch_us: 17.3
  dispatch_efficiency: 0.806
calibration:
  pod: gb200-nvl72
  fingerprint: sha256:4dab612f5e82
  data: collectives.csv
  measurements: 582
  median_error_pct: 3.4
  p90_error_pct: 13.2
  worst_error_pct: 44.2
  range:
    - {collective: all_gather, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_gather, gpus: 4, smallest_B: 512, largest_B: 536870912}
    - {collective: all_gather, gpus: 8, smallest_B: 256, largest_B: 8589934592}
    - {collective: all_gather, gpus: 32, smallest_B: 512, largest_B: 8589934592}
    - {collective: all_gather, gpus: 48, smallest_B: 768, largest_B: 8589934080}
    - {collective: all_reduce, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_reduce, gpus: 4, smallest_B: 512, largest_B: 536870912}
    - {collective: all_reduce, gpus: 8, smallest_B: 256, largest_B: 8589934592}
    - {collective: all_reduce, gpus: 32, smallest_B: 256, largest_B: 8589934592}
    - {collective: all_reduce, gpus: 48, smallest_B: 256, largest_B: 8589934592}
    - {collective: all_to_all, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: all_to_all, gpus: 4, smallest_B: 512, largest_B: 536870912}
    - {collective: all_to_all, gpus: 8, smallest_B: 67108864, largest_B: 8589934592}
    - {collective: all_to_all, gpus: 32, smallest_B: 536870912, largest_B: 8589934592}
    - {collective: all_to_all, gpus: 48, smallest_B: 536870400, largest_B: 8589934080}
    - {collective: reduce_scatter, gpus: 2, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 4, smallest_B: 512, largest_B: 536870912}
    - {collective: reduce_scatter, gpus: 8, smallest_B: 256, largest_B: 8589934592}
    - {collective: reduce_scatter, gpus: 32, smallest_B: 512, largest_B: 8589934592}
    - {collective: reduce_scatter, gpus: 48, smallest_B: 768, largest_B: 8589934080}
