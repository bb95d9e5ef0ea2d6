# The GPU of a GB300 tray. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 8000     # GB/s
hbm_GiB: 277
peak_tflops: 2500     # dense, 16-bit
tflops: 1625          # assumed: 65 % of that
curves: blackwell     # borrowed: none of its own kernels were measured
kernels:
  sustained: 0.948
  fp8_speedup: 2
  mxfp8_speedup: 2
  fp4_speedup: 6
  prefill_softmax_flops: 281  # half of Blackwell's: NVIDIA states twice the exponentials a second
