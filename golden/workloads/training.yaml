# Compute of each kind, streams, pipeline sends, and collectives that overlap each other.
repeat: 2
tokens: 4096
ops:
  - {name: forward, type: compute, flops: 2.3e9, bytes: 1MB, jitter: 0.05}
  - {name: tensor, type: all_reduce, bytes: 1MiB, algorithm: ring, groups: {size: 4}}
  - {name: stage, type: send, src: 1, dst: 5, bytes: 300001}
  - {name: labels, type: send, src: 1, dst: 5, bytes: 700, tag: 1, after: forward}
  - {name: backward, type: compute, duration_us: 4, jitter: 0.1, after: [tensor, stage, labels]}
  - {name: gradients, type: reduce_scatter, bytes: 900KB, groups: {size: 4, stride: 2}, stream: data}
  - {name: weights, type: all_gather, bytes: 500KB, algorithm: ring, groups: {size: 2, stride: 4}, stream: data, after: backward}
  - {name: tensor, type: all_reduce, bytes: 640KiB, algorithm: halving_doubling, groups: {size: 8}, after: backward}
  - {name: optimizer, type: compute, bytes: 777777, ranks: [0, 3, 6], after: [gradients, weights]}
