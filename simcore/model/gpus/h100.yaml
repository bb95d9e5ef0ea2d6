# H100 SXM. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 3350     # GB/s
hbm_GiB: 80
peak_tflops: 989      # dense, 16-bit
tflops: 643           # assumed: 65 % of that
curves: hopper
kernels:
  sustained: 0.822
  fp8_speedup: 2
  int8_speedup: 2
