# Every collective by every algorithm, in groups of uneven size and in no natural order.
ranks: 11
ops:
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: all_reduce, algorithm: ring, bytes: 100003, groups: &groups [[4, 0, 9, 2, 7, 10, 5], [8, 1, 6, 3]]}
  - {name: direct, type: all_reduce, algorithm: direct, bytes: 100003, groups: *groups}
  - {name: halving_doubling, type: all_reduce, algorithm: halving_doubling, bytes: 100003, groups: *groups}
  - {name: tree, type: all_reduce, algorithm: tree, bytes: 100003, groups: *groups}
  - {name: auto, type: all_reduce, algorithm: auto, bytes: 100003, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: all_gather, algorithm: ring, bytes: 150001, groups: *groups}
  - {name: direct, type: all_gather, algorithm: direct, bytes: 150001, groups: *groups}
  - {name: halving_doubling, type: all_gather, algorithm: halving_doubling, bytes: 150001, groups: *groups}
  - {name: tree, type: all_gather, algorithm: tree, bytes: 150001, groups: *groups}
  - {name: auto, type: all_gather, algorithm: auto, bytes: 150001, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: reduce_scatter, algorithm: ring, bytes: 131072, groups: *groups}
  - {name: direct, type: reduce_scatter, algorithm: direct, bytes: 131072, groups: *groups}
  - {name: halving_doubling, type: reduce_scatter, algorithm: halving_doubling, bytes: 131072, groups: *groups}
  - {name: tree, type: reduce_scatter, algorithm: tree, bytes: 131072, groups: *groups}
  - {name: auto, type: reduce_scatter, algorithm: auto, bytes: 131072, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: all_to_all, algorithm: ring, bytes: 200000, groups: *groups}
  - {name: direct, type: all_to_all, algorithm: direct, bytes: 200000, groups: *groups}
  - {name: halving_doubling, type: all_to_all, algorithm: halving_doubling, bytes: 200000, groups: *groups}
  - {name: auto, type: all_to_all, algorithm: auto, bytes: 200000, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: broadcast, algorithm: ring, bytes: 70001, root: 2, groups: *groups}
  - {name: direct, type: broadcast, algorithm: direct, bytes: 70001, root: 2, groups: *groups}
  - {name: halving_doubling, type: broadcast, algorithm: halving_doubling, bytes: 70001, root: 2, groups: *groups}
  - {name: tree, type: broadcast, algorithm: tree, bytes: 70001, root: 2, groups: *groups}
  - {name: auto, type: broadcast, algorithm: auto, bytes: 70001, root: 2, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: reduce, algorithm: ring, bytes: 65536, root: 3, groups: *groups}
  - {name: direct, type: reduce, algorithm: direct, bytes: 65536, root: 3, groups: *groups}
  - {name: halving_doubling, type: reduce, algorithm: halving_doubling, bytes: 65536, root: 3, groups: *groups}
  - {name: tree, type: reduce, algorithm: tree, bytes: 65536, root: 3, groups: *groups}
  - {name: auto, type: reduce, algorithm: auto, bytes: 65536, root: 3, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: gather, algorithm: ring, bytes: 250007, root: 1, groups: *groups}
  - {name: direct, type: gather, algorithm: direct, bytes: 250007, root: 1, groups: *groups}
  - {name: halving_doubling, type: gather, algorithm: halving_doubling, bytes: 250007, root: 1, groups: *groups}
  - {name: tree, type: gather, algorithm: tree, bytes: 250007, root: 1, groups: *groups}
  - {name: auto, type: gather, algorithm: auto, bytes: 250007, root: 1, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: scatter, algorithm: ring, bytes: 180000, root: 2, groups: *groups}
  - {name: direct, type: scatter, algorithm: direct, bytes: 180000, root: 2, groups: *groups}
  - {name: halving_doubling, type: scatter, algorithm: halving_doubling, bytes: 180000, root: 2, groups: *groups}
  - {name: tree, type: scatter, algorithm: tree, bytes: 180000, root: 2, groups: *groups}
  - {name: auto, type: scatter, algorithm: auto, bytes: 180000, root: 2, groups: *groups}
  - {type: compute, duration_us: 1, jitter: 0.3}
  - {name: ring, type: barrier, algorithm: ring, groups: *groups}
  - {name: direct, type: barrier, algorithm: direct, groups: *groups}
  - {name: halving_doubling, type: barrier, algorithm: halving_doubling, groups: *groups}
  - {name: tree, type: barrier, algorithm: tree, groups: *groups}
  - {name: auto, type: barrier, algorithm: auto, groups: *groups}
  - name: uneven
    type: all_to_all
    algorithm: ring
    groups: [[3, 10, 0]]
    matrix: [[0, 50KB, 0], [1, 0, 20KB], [90KB, 513, 0]]
  - {name: empty, type: send, src: 2, dst: 8, bytes: 0}
  - {name: alone, type: all_reduce, bytes: 1KB, groups: [[6]]}
