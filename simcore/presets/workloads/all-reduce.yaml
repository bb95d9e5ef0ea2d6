# One ring all-reduce over every GPU of the pod.
name: all-reduce
ops:
  - {type: all_reduce, bytes: 64MiB, algorithm: ring}
