# The GPU of a GB200 tray. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 8000     # GB/s
hbm_GiB: 185
peak_tflops: 2500     # dense, 16-bit
tflops: 1625          # assumed: 65 % of that
curves: blackwell
kernels:
  sustained: 0.747
  fp8_speedup: 2
  mxfp8_speedup: 2
  fp4_speedup: 4
  int8_speedup: 2
