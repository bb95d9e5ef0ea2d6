# Model-labelled pods on both sides of every boundary. The labels follow the rules in
# docs/pods.md. A case is the base pod with the fields in `set` replaced, and with a workload of
# `ranks` and a `mapping` where it gives them. `errors` lists every code expected, once for each
# violation; a valid case has none.

codes:
  - &range VAL_PARAM_RANGE
  - &ports VAL_PORTS_INSUFFICIENT
  - &radix VAL_RADIX_EXCEEDED
  - &mapping VAL_MAPPING_REQUIRED
  - &topology VAL_TOPOLOGY
  - &unreachable VAL_UNREACHABLE
  - &deadlock VAL_ROUTING_DEADLOCK

base:
  nodes: 9
  node: {gpu_count: 8, gpu_ports: 4, hbm_bw_gbps: 512, read_latency_us: 1.0}
  switches: 4
  switch: {radix: 144, per_port_lanes: 4, lane_rate_gbps: 400, fwd_delay_ns: 100}
  link: {lanes: 4, lane_rate_gbps: 200, delay_ns: 10}

cases:
  - {set: {}}

  # GPUs: 8 to 144, or 2 to 131072
  - {set: {nodes: 1, node.gpu_count: 7}, errors: [*range]}
  - {set: {nodes: 1}}
  - {set: {nodes: 8, node.gpu_count: 1}}
  - {set: {nodes: 18}}
  - {set: {nodes: 29, node.gpu_count: 5, switch.radix: 145}, errors: [*range]}
  - {set: {nodes: 1, node.gpu_count: 145, switch.radix: 145}, errors: [*range]}
  - {set: {nodes: 19}, errors: [*range, *radix]}
  - {set: {nodes: 0}, errors: [*range]}
  - {set: {nodes: -9, node.gpu_count: -8}, errors: [*range, *range]}
  - {set: {nodes: 1.5}, errors: [*range]}
  - {set: {nodes: 1e308}, errors: [*range]}
  - {set: {limits: extended, nodes: 1, node.gpu_count: 1}, errors: [*range]}
  - {set: {limits: extended, nodes: 1, node.gpu_count: 2}}
  - {set: {limits: extended, nodes: 16384, switch.radix: 131072}}
  - {set: {limits: extended, nodes: 43691, node.gpu_count: 3, switch.radix: 131073}, errors: [*range]}

  # Lanes: 1, 2 or 4
  - {set: {link.lanes: 0}, errors: [*range]}
  - {set: {link.lanes: 1}}
  - {set: {link.lanes: 2}}
  - {set: {link.lanes: 3}, errors: [*range]}
  - {set: {link.lanes: 5}, errors: [*range]}
  - {set: {link.lanes: 8, nodes: 18}, errors: [*range, *radix]}
  - {set: {switch.per_port_lanes: 0}, errors: [*range]}
  - {set: {switch.per_port_lanes: 1, link.lanes: 1}}
  - {set: {switch.per_port_lanes: 2}}
  - {set: {switch.per_port_lanes: 3}, errors: [*range]}
  - {set: {switch.per_port_lanes: 8}, errors: [*range]}
  - {set: {limits: extended, link.lanes: 3, switch.per_port_lanes: 8}}
  - {set: {limits: extended, link.lanes: 0}, errors: [*range]}
  - {set: {limits: extended, link.lanes: 2.5}, errors: [*range]}
  - {set: {limits: extended, link.lanes: 4096, switch.per_port_lanes: 4096}}
  - {set: {limits: extended, link.lanes: 4097, switch.per_port_lanes: 4097}, errors: [*range, *range]}

  # Lane rates: 100, 200 or 400, and the link no faster than the switch
  - {set: {link.lane_rate_gbps: 99}, errors: [*range]}
  - {set: {link.lane_rate_gbps: 100}}
  - {set: {link.lane_rate_gbps: 200.5}, errors: [*range]}
  - {set: {link.lane_rate_gbps: 400}}
  - {set: {link.lane_rate_gbps: 800}, errors: [*range, *range]}
  - {set: {link.lane_rate_gbps: 25GB/s}, errors: [*range]}
  - {set: {switch.lane_rate_gbps: 100}, errors: [*range]}
  - {set: {switch.lane_rate_gbps: 100, link.lane_rate_gbps: 100}}
  - {set: {switch.lane_rate_gbps: 200}}
  - {set: {switch.lane_rate_gbps: 300}, errors: [*range]}
  - {set: {switch.lane_rate_gbps: 800}, errors: [*range]}
  - {set: {limits: extended, link.lane_rate_gbps: 106.25, switch.lane_rate_gbps: 106.25}}
  - {set: {limits: extended, link.lane_rate_gbps: 400.5}, errors: [*range]}
  - {set: {limits: extended, link.lane_rate_gbps: 0}, errors: [*range]}
  - {set: {limits: extended, switch.lane_rate_gbps: 0}, errors: [*range]}

  # Wire delay: 1 to 100 ns
  - {set: {link.delay_ns: 0.99}, errors: [*range]}
  - {set: {link.delay_ns: 1}}
  - {set: {link.delay_ns: 100}}
  - {set: {link.delay_ns: 100.01}, errors: [*range]}
  - {set: {link.delay_ns: 1us}, errors: [*range]}
  - {set: {limits: extended, link.delay_ns: 0}, errors: [*range]}
  - {set: {limits: extended, link.delay_ns: 0.0009}, errors: [*range]}
  - {set: {limits: extended, link.delay_ns: 0.001}}
  - {set: {limits: extended, link.delay_ns: 5000}}

  # HBM: above 0, up to 512 GB/s
  - {set: {node.hbm_bw_gbps: 0}, errors: [*range]}
  - {set: {node.hbm_bw_gbps: 0.5}}
  - {set: {node.hbm_bw_gbps: 512.01}, errors: [*range]}
  - {set: {node.hbm_bw_gbps: 512Gb/s}, errors: [*range]}
  - {set: {limits: extended, node.hbm_bw_gbps: 8TB/s}}
  - {set: {limits: extended, node.hbm_bw_gbps: 1e18}}
  - {set: {limits: extended, node.hbm_bw_gbps: 1.1e18}, errors: [*range]}
  - {set: {limits: extended, node.hbm_bw_gbps: .inf}, errors: [*range]}

  # Read latency: 0.5 to 2 us
  - {set: {node.read_latency_us: 0.49}, errors: [*range]}
  - {set: {node.read_latency_us: 500ns}}
  - {set: {node.read_latency_us: 2}}
  - {set: {node.read_latency_us: 2.01}, errors: [*range]}
  - {set: {node.read_latency_us: .nan}, errors: [*range]}
  - {set: {limits: extended, node.read_latency_us: 0.01}}
  - {set: {limits: extended, node.read_latency_us: 0}, errors: [*range]}

  # Lines and headers
  - {set: {node.cache_line_B: 255}, errors: [*range]}
  - {set: {node.cache_line_B: 256B}}
  - {set: {node.cache_line_B: 257}, errors: [*range]}
  - {set: {limits: extended, node.cache_line_B: 0}, errors: [*range]}
  - {set: {limits: extended, node.cache_line_B: 1}}
  - {set: {limits: extended, node.cache_line_B: 1MiB}}
  - {set: {limits: extended, node.cache_line_B: 1048577}, errors: [*range]}
  - {set: {link.header_B: -1}, errors: [*range]}
  - {set: {link.header_B: 0.5}, errors: [*range]}
  - {set: {link.header_B: 1048576}}
  - {set: {link.header_B: 1048577}, errors: [*range]}

  # Zero is a fine latency, but no speed
  - {set: {switch.fwd_delay_ns: 0, switch.serialization_ns: 0, link.header_B: 0}}
  - {set: {switch.fwd_delay_ns: -0.001}, errors: [*range]}
  - {set: {switch.serialization_ns: -1}, errors: [*range]}
  - {set: {switch.fwd_delay_ns: 1e308}, errors: [*range]}
  - {set: {node.speed_factor: 0}, errors: [*range]}
  - {set: {node.speed_factor: 0.01, node.tflops: 0.01}}
  - {set: {node.tflops: 0}, errors: [*range]}
  - {set: {node.tflops: null}}

  # Types and words
  - {set: {link.lanes: four}, errors: [*range]}
  - {set: {link.lanes: true}, errors: [*range]}
  - {set: {link.lanes: null}, errors: [*range]}
  - {set: {link.lanes: [4]}, errors: [*range]}
  - {set: {link.lanes: 4.0, nodes: "9", link.type: A2A, limits: Standard}}
  - {set: {link.type: ring}, errors: [*range]}
  - {set: {limits: extnded}, errors: [*range]}
  - {set: {switch.breakout: maybe}, errors: [*range]}
  - {set: {switch.reduction: 2}, errors: [*range]}
  - {set: {switch.reduction: true, node.id: 7, link.name: copper}}
  - {set: {name: [a, b]}, errors: [*range]}

  # One GPU port for each switch
  - {set: {switches: 0}, errors: [*range]}
  - {set: {switches: 1}}
  - {set: {switches: 5}, errors: [*ports]}
  - {set: {switches: 18, node.gpu_ports: 18}}
  - {set: {node.gpu_ports: 3}, errors: [*ports]}
  - {set: {node.gpu_ports: 0}, errors: [*range, *ports]}
  - {set: {node.gpu_ports: -4}, errors: [*range]}
  - {set: {limits: extended, switches: 5}, errors: [*ports]}
  - {set: {limits: extended, switches: 4096, node.gpu_ports: 4096}}
  - {set: {limits: extended, switches: 4097, node.gpu_ports: 4097}, errors: [*range]}

  # One place on each switch for each of the 72 GPUs
  - {set: {switch.radix: 72}}
  - {set: {switch.radix: 71}, errors: [*radix]}
  - {set: {switch.radix: 0}, errors: [*range, *radix]}
  - {set: {switch.radix: 143, switch.per_port_lanes: 2}, errors: [*radix]}
  - {set: {switch.radix: 288, switch.per_port_lanes: 1}}
  - {set: {switch.radix: 287, switch.per_port_lanes: 1}, errors: [*radix]}
  - {set: {switch.radix: 71, link.lanes: 1}, errors: [*radix]}
  - {set: {switch.breakout: true, switch.radix: 18, link.lanes: 1}}
  - {set: {switch.breakout: true, switch.radix: 17, link.lanes: 1}, errors: [*radix]}
  - {set: {switch.breakout: true, switch.radix: 36, link.lanes: 2}}
  - {set: {switch.breakout: true, switch.radix: 35, link.lanes: 2}, errors: [*radix]}
  - {set: {switch.breakout: true, switch.radix: 71}, errors: [*radix]}
  - {set: {switch.breakout: true, switch.per_port_lanes: 2}}
  - {set: {switch.breakout: true, switch.per_port_lanes: 2, switch.radix: 143}, errors: [*radix]}
  - {set: {limits: extended, switch.breakout: true, link.lanes: 3, switch.radix: 72}}
  - {set: {limits: extended, switch.breakout: true, link.lanes: 3, switch.radix: 71}, errors: [*radix]}
  - {set: {limits: extended, link.lanes: 8}}
  - {set: {limits: extended, link.lanes: 9}, errors: [*radix]}

  # Ranks and mappings
  - {ranks: 72}
  - {ranks: 71, errors: [*mapping]}
  - {ranks: 73, errors: [*mapping]}
  - {ranks: 71, mapping: linear}
  - {ranks: 72, mapping: linear}
  - {ranks: 73, mapping: linear, errors: [*mapping]}
  - {ranks: 4096, errors: [*mapping]}
  - {ranks: 3, mapping: [71, 0, 8]}
  - {ranks: 3, mapping: [72, 0, 8], errors: [*mapping]}
  - {ranks: 3, mapping: [-1, 0, 8], errors: [*mapping]}
  - {ranks: 3, mapping: [one, true, 1.5], errors: [*mapping]}
  - {ranks: 3, mapping: [8, 0, 8], errors: [*mapping]}
  - {ranks: 3, mapping: [0, 8], errors: [*mapping]}
  - {ranks: 3, mapping: [0, 1, 2, 3], errors: [*mapping]}
  - {ranks: 72, mapping: [], errors: [*mapping]}
  - {ranks: 4, mapping: [0, 0, 99], errors: [*mapping, *mapping, *mapping]}
  - {mapping: [5, 6]}
  - {mapping: [5, 5], errors: [*mapping]}

  # Everything at once
  - set: {link.delay_ns: soon, switches: 8, switch.radix: 64}
    ranks: 16
    errors: [*range, *ports, *radix, *mapping]
  - {set: {nodes: many, switches: 8}, ranks: 2, mapping: [0, 0], errors: [*range, *ports, *mapping]}

  # A fabric's values
  - {set: {fabric: {}}}
  - {set: {fabric.buffer_B: 256}}
  - {set: {fabric.buffer_B: 255}, errors: [*range]}
  - {set: {fabric.buffer_B: 256, link.header_B: 1}, errors: [*range]}
  - {set: {fabric.buffer_B: 319, link.header_B: 1, fabric.flit_B: 64}, errors: [*range]}
  - {set: {fabric.buffer_B: Unlimited, fabric.max_loads: unlimited}}
  - {set: {fabric.buffer_B: lots}, errors: [*range]}
  - {set: {fabric.max_loads: 1}}
  - {set: {fabric.max_loads: 0}, errors: [*range]}
  - {set: {fabric.efficiency: 93%}}
  - {set: {fabric.efficiency: 93}, errors: [*range]}
  - {set: {fabric.flit_B: 0}, errors: [*range]}
  - {set: {fabric.routing: ecmp}, errors: [*range]}
  - {set: {fabric.virtual_channels: 0}, errors: [*range]}
  - {set: {fabric.topology: fat_tree}, errors: [*range]}
  - {set: {fabric: {}, switches: 5}, errors: [*ports]}

  # Keys that need a fabric, or a topology
  - {set: {scale_out.nics_per_leaf: 8}, errors: [*topology]}
  - {set: {scale_out.rail_optimised: false}}
  - {set: {faults: [{rail: 0, lanes: 1}]}, errors: [*topology]}
  - {set: {fabric.gpus_per_leaf: 18}, errors: [*topology]}
  - {set: {fabric: {topology: rails, gpus_per_leaf: 17}}}

  # Leaves and racks
  - {set: {fabric: {topology: Leaf-Spine, gpus_per_leaf: 18}}}
  - {set: {fabric: {topology: leaf_spine}}, errors: [*topology]}
  - {set: {fabric: {topology: leaf_spine, gpus_per_leaf: 16}}, errors: [*topology]}
  - {set: {fabric: {topology: leaf_spine, gpus_per_leaf: 18, uplinks: 9, spines: 3}}}
  - {set: {fabric: {topology: leaf_spine, gpus_per_leaf: 18, uplinks: 9, spines: 2}}, errors: [*topology]}
  - {set: {fabric: {topology: leaf_spine, gpus_per_leaf: 18}, switch.radix: 36}}
  - {set: {fabric: {topology: leaf_spine, gpus_per_leaf: 18}, switch.radix: 35}, errors: [*radix]}
  - {set: {fabric: {topology: leaf_spine, gpus_per_leaf: 18, spines: 1}, switch.radix: 71}, errors: [*radix]}
  - {set: {fabric: {topology: racks, gpus_per_leaf: 18}}}
  - {set: {fabric: {topology: racks, gpus_per_leaf: 18, uplinks: 4}}, errors: [*topology]}
  - {set: {fabric: {}, scale_out: {pods: 2, nics_per_leaf: 8, uplinks: 4, spines: 3}}, errors: [*topology]}

  # Mesh and torus
  - {set: {nodes: 1, fabric.topology: mesh, node.gpu_ports: 7}}
  - {set: {nodes: 1, fabric.topology: mesh, node.gpu_ports: 6}, errors: [*ports]}
  - {set: {fabric: {topology: torus, dims: [8, 9]}}}
  - {set: {fabric: {topology: torus, dims: [8, 8]}}, errors: [*topology]}
  - {set: {fabric: {topology: torus}}, errors: [*topology]}
  - {set: {fabric: {topology: torus, dims: [72, 0]}}, errors: [*range]}
  - {set: {fabric: {topology: torus, dims: [3, 4, 6]}}, errors: [*ports]}
  - {set: {nodes: 1, fabric: {topology: torus, dims: [8], virtual_channels: 1}}, errors: [*deadlock]}
  - {set: {nodes: 1, fabric: {topology: torus, dims: [2, 2, 2], virtual_channels: 1}}}

  # Faults, in every interval
  - {set: {fabric: {}, faults: [{rail: 3, lanes: 0}, {link: [gpu0, rail0], lanes: 0}]}}
  - {set: {fabric: {}, faults: [{rail: 4, lanes: 1}]}, errors: [*range]}
  - {set: {fabric: {}, faults: [{gpu: 0, lanes: 0}]}, errors: [*range]}
  - {set: {fabric: {}, faults: [{link: [gpu0, rail9], lanes: 1}]}, errors: [*topology]}
  - {set: {fabric: {}, switches: 2, faults: [{link: [gpu0, rail0], lanes: 0, until_us: 5}, {link: [gpu1, rail1], lanes: 0, from_us: 5}]}}
  - {set: {fabric: {}, switches: 2, faults: [{link: [gpu0, rail0], lanes: 0, until_us: 6}, {link: [gpu1, rail1], lanes: 0, from_us: 5}]}, errors: [*unreachable]}
  - {set: {nodes: 1, node.gpu_ports: 7, fabric.topology: mesh, faults: [{link: [gpu0, gpu1], lanes: 0}]}, errors: [*unreachable]}
  - {set: {nodes: 1, node.gpu_ports: 7, fabric.topology: mesh, faults: [{rail_down: 0}]}, errors: [*topology]}
  - {set: {fabric: {topology: torus, dims: [8, 9]}, faults: [{link: [gpu0, gpu1], lanes: 1}]}}
  - {set: {fabric: {topology: torus, dims: [8, 9]}, faults: [{link: [gpu0, gpu1], lanes: 0}]}, errors: [*unreachable]}
  - {set: {fabric: {topology: torus, dims: [8, 9]}, faults: [{link: [gpu0, gpu2], lanes: 1}]}, errors: [*topology]}
  # The way round the dead trunk goes down to the first rack, and up again.
  - {set: {switches: 1, fabric: {topology: racks, gpus_per_leaf: 24}, faults: [{link: [rail0.rack1, rail0.rack2], lanes: 0}]}}
  - {set: {switches: 1, fabric: {topology: racks, gpus_per_leaf: 24, virtual_channels: 1}}}
  - {set: {switches: 1, fabric: {topology: racks, gpus_per_leaf: 24, virtual_channels: 1}, faults: [{link: [rail0.rack1, rail0.rack2], lanes: 0}]}, errors: [*deadlock]}
