# B200 SXM. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 7700     # GB/s
hbm_GiB: 180
peak_tflops: 2250     # dense, 16-bit
tflops: 1462          # assumed: 65 % of that
curves: blackwell
kernels:
  sustained: 0.867
  fp8_speedup: 2
  mxfp8_speedup: 2
  fp4_speedup: 4
  int8_speedup: 2
