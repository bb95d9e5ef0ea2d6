# H200 SXM. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 4800     # GB/s
hbm_GiB: 141
peak_tflops: 989      # dense, 16-bit
tflops: 643           # assumed: 65 % of that
curves: hopper
kernels:
  sustained: 0.822
  fp8_speedup: 2
  int8_speedup: 2
