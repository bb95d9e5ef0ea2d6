# 8 MI300X as a mesh
#
# [1] AMD's data sheet of the Instinct MI300X platform
# [2] "Understanding RCCL Bandwidth and xGMI Performance on AMD Instinct MI300X", ROCm blog
# AMD publishes no delays. Those marked as assumed only set a floor under the runtime's steps.
name: mi300x
limits: extended
nodes: 1
node:
  name: MI300X
  gpu_count: 8
  gpu_ports: 7            # [1, 2]
  cache_line_B: 128       # of its L2
  hbm_bw_gbps: 5300       # GB/s [1]
  hbm_GiB: 192            # [1]
  peak_tflops: 1307       # dense, 16-bit [1]
  tflops: 650             # assumed: half of that
  read_latency_us: 0.3    # assumed
switches: 1               # a mesh has none, and ignores these
switch:
  radix: 8
  per_port_lanes: 16
  lane_rate_gbps: 32
  fwd_delay_ns: 0
link:
  lanes: 16
  lane_rate_gbps: 32      # so 64 GB/s a link, each way [1, 2]
  delay_ns: 60            # assumed
fabric:
  topology: mesh
  efficiency: 0.75        # [2]
scale_out:                # a usual server's; unused until there are more pods
  pods: 1
  transport: roce
  nics: 8
  nic_gbps: 400
  pcie_GBps: 63           # PCIe 5, 16 lanes [1]

# From `simrun calibrate mi300x mesh.csv --fresh`; see docs/accuracy.md.
runtime:
  launch_us: 12.3
  copy_GBps: 1200.0       # not determined
  fill_us: 2.66
  ll_step_us: 0.4         # not determined
  ll_efficiency: 0.15     # not determined
  ll128_step_us: 0.8      # not determined
  ll128_efficiency: 0.937 # at its bound
  simple_step_us: 3.4     # not determined
  simple_efficiency: 0.986
  switch_latency_us: 35.0 # not determined
  switch_efficiency: 0.7  # not determined
  switch_fill_us: 3.0     # not determined
  p2p_latency_us: 2.0     # not determined
  p2p_peer_us: 0.25       # not determined
  p2p_efficiency: 0.87    # not determined
  p2p_copy_GBps: 1000.0   # not determined
  direct_step_us: 6.47    # these two: from benchmarks/mesh_fidelity.py
  direct_efficiency: 0.707
  dispatch_ll_launch_us: 11.0
  dispatch_ll_efficiency: 0.6
  dispatch_launch_us: 30.0
  dispatch_efficiency: 0.75
  dispatch_nic_us: 11.0
calibration:
  pod: mi300x
  fingerprint: sha256:77071c19b9ea
  data: mesh.csv
  measurements: 55
  median_error_pct: 4.5
  p90_error_pct: 22.1
  worst_error_pct: 38.6
  range:
    - {collective: all_reduce, gpus: 2, smallest_B: 32768, largest_B: 67108864}
    - {collective: all_reduce, gpus: 8, smallest_B: 8, largest_B: 8589934592}
