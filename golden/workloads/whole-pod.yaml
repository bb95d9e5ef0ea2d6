# Collectives over every GPU. The ring starts in lockstep, and the others run across it.
ops:
  - {name: ring, type: all_gather, bytes: 3MiB, algorithm: ring}
  - {name: skew, type: compute, duration_us: 9, jitter: 0.15, after: []}
  - {name: tree, type: all_reduce, bytes: 100KB, algorithm: tree}
  - {name: doubling, type: all_to_all, bytes: 300KB, algorithm: halving_doubling}
  - {name: broadcast, type: broadcast, bytes: 1MB, root: 5}
  - {name: loss, type: all_reduce, bytes: 4}
  - {name: barrier, type: barrier, after: [ring, loss]}
