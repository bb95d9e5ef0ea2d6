# B300 SXM. Rates and memory: NVIDIA's, as in github.com/ai-dynamo/aiconfigurator
hbm_bw_gbps: 7750     # GB/s
hbm_GiB: 268
peak_tflops: 2250     # dense, 16-bit
tflops: 1462          # assumed: 65 % of that
curves: blackwell     # borrowed: none of its own kernels were measured
kernels:
  sustained: 0.89
  fp8_speedup: 2
  mxfp8_speedup: 2
  fp4_speedup: 6.2222
  prefill_softmax_flops: 281  # half of Blackwell's: NVIDIA states twice the exponentials a second
