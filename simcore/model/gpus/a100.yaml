# A100 SXM, 80 GB. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 2039     # GB/s
hbm_GiB: 80
peak_tflops: 312      # dense, 16-bit
tflops: 250           # 80 % of that, as in a Megatron profile
curves: ampere
kernels:
  sustained: 1.0
  int8_speedup: 2
  int4_speedup: 4
