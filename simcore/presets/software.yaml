# Fitted by benchmarks/fit_software.py. docs/accuracy.md has the data and the errors.
profiles:
  - framework: "llm-foundry"
    releases: ["0.4"]
    habits: {"zero": 3}
    pace:
      products: 0.928
      attention: 0.603
      score_bytes: 5.55
      elementwise: 2.06
      casts: 0.923
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 3
      data_overlap: 7.03
      layer_host_us: 500
      experts_host_us: 1500
      expert_host_us: 30
      step_us: 22800
  - framework: "megatron-lm"
    releases: ["2022", "2.5"]
    habits: {"zero": 0}
    pace:
      products: 1.04
      attention: 0.852
      score_bytes: 0.3
      elementwise: 1.19
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 2.85
      data_overlap: 3.01
      layer_host_us: 500
      experts_host_us: 1500
      expert_host_us: 30
      step_us: 19100
  - framework: "nemo"
    releases: ["24.05", "24.07", "24.09", "24.11"]
    habits: {"tp_overlap": true}
    pace:
      products: 0.998
      attention: 0.836
      score_bytes: 0.184
      elementwise: 1.69
      casts: 0.881
      block_casts: 1.08
      fp4_casts: 1.98
      experts: 0.945
      block_experts: 0.768
      routing: 3.8
      accumulation: 1.06
      overlap: 1.64
      data_overlap: 2.05
      layer_host_us: 1590
      experts_host_us: 1290
      expert_host_us: 51.8
      step_us: 21200
  - framework: "nanotron"
    releases: ["0.5"]
    pace:
      products: 1.02
      attention: 1.09
      score_bytes: 0.37
      elementwise: 2.06
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 3.29
      data_overlap: 3.05
      layer_host_us: 525
      experts_host_us: 1500
      expert_host_us: 30
      step_us: 20600
  - framework: "torchtitan"
    releases: ["2024-12", "2025-06"]
    follows: "nemo 24.05"
    habits: {"zero": 3}
    pace:
      products: 0.998
      attention: 0.836
      score_bytes: 0.184
      elementwise: 1.69
      casts: 0.881
      block_casts: 1.08
      fp4_casts: 1.98
      experts: 0.945
      block_experts: 0.768
      routing: 3.8
      accumulation: 1.06
      overlap: 1.64
      data_overlap: 2.05
      layer_host_us: 1590
      experts_host_us: 1290
      expert_host_us: 51.8
      step_us: 21200
  - framework: "megatron-lm"
    releases: ["2024-07"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true}
    pace:
      products: 0.999
      attention: 0.835
      score_bytes: 0.183
      elementwise: 1.71
      casts: 0.881
      block_casts: 1.08
      fp4_casts: 1.98
      experts: 0.945
      block_experts: 0.768
      routing: 3.83
      accumulation: 1.09
      overlap: 1.65
      data_overlap: 2.04
      layer_host_us: 1670
      experts_host_us: 1360
      expert_host_us: 53
      step_us: 21200
  - framework: "nemo"
    releases: ["25.02", "25.02.01", "25.04", "25.04.01"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0}
    pace:
      products: 1.04
      attention: 0.758
      score_bytes: 0.149
      elementwise: 1.33
      casts: 0.812
      block_casts: 1.01
      fp4_casts: 1.97
      experts: 0.927
      block_experts: 0.699
      routing: 5.28
      accumulation: 1.18
      overlap: 1.83
      data_overlap: 1.71
      layer_host_us: 1430
      experts_host_us: 888
      expert_host_us: 61.7
      step_us: 21200
  - framework: "megatron-bridge"
    releases: ["25.11", "26.02", "26.02.01", "26.04", "26.04.01"]
    follows: "nemo 25.02"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0}
    pace:
      products: 1.06
      attention: 0.706
      score_bytes: 0.128
      elementwise: 1.17
      casts: 0.811
      block_casts: 0.949
      fp4_casts: 1.97
      experts: 0.974
      block_experts: 0.636
      routing: 4.53
      accumulation: 2.44
      overlap: 1.85
      data_overlap: 1.44
      layer_host_us: 1570
      experts_host_us: 915
      expert_host_us: 73.4
      step_us: 21300
  - framework: "megatron-bridge"
    releases: ["26.06", "26.06.01", "26.08"]
    follows: "megatron-bridge 25.11"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0, "dispatcher": "hybridep", "ep_overlap": true, "cuda_graphs": "full"}
    pace:
      products: 1.09
      attention: 0.634
      score_bytes: 0.112
      elementwise: 1.02
      casts: 0.84
      block_casts: 0.833
      fp4_casts: 2.07
      experts: 0.974
      block_experts: 0.603
      routing: 3.02
      accumulation: 3.53
      overlap: 1.63
      data_overlap: 1.45
      layer_host_us: 1640
      experts_host_us: 921
      expert_host_us: 78.2
      step_us: 21300
  - framework: "tensorrt-llm"
    releases: ["0.5", "0.6.1"]
    serves: true
    static: true
    pace:
      products: 1.04
      attention: 0.908
      elementwise: 1.16
      layer_host_us: 207
      layer_us: 4.98
      tensor_us: 10.2
      sequence_us: 6.13
      step_us: 181
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "tensorrt-llm"
    releases: ["0.10"]
    serves: true
    static: true
    pace:
      attention: 0.961
      elementwise: 1.03
      layer_host_us: 204
      layer_us: 5.94
      tensor_us: 19.2
      sequence_us: 13.5
      step_us: 251
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "vllm"
    releases: ["0.5"]
    serves: true
    static: true
    pace:
      products: 1.01
      elementwise: 1.08
      layer_host_us: 199
      layer_us: 8.07
      tensor_us: 68.3
      sequence_us: 43.4
      step_us: 681
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "tensorrt-llm"
    releases: ["1.0"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.935
      attention: 0.923
      elementwise: 1.12
      experts: 1.01
      block_experts: 1.03
      layer_host_us: 194
      layer_us: 3.19
      tensor_us: 2.89
      sequence_us: 17.8
      step_us: 166
      interruption: 1.04
      queueing: 0.262
      lockstep: 0.063
      front_end_us: 59200
  - framework: "sglang"
    releases: ["0.5.1", "0.5.6"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.939
      attention: 0.938
      elementwise: 1.04
      experts: 0.977
      block_experts: 1.03
      layer_host_us: 174
      layer_us: 3.47
      tensor_us: 3.37
      sequence_us: 12.2
      step_us: 158
      interruption: 1.05
      queueing: 0.26
      lockstep: 0.467
      front_end_us: 29700
  - framework: "sglang"
    releases: ["0.5.8", "0.5.9"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.948
      attention: 0.953
      elementwise: 1.16
      experts: 0.977
      block_experts: 1.03
      layer_host_us: 187
      layer_us: 4.09
      tensor_us: 4.79
      sequence_us: 21.6
      step_us: 178
      interruption: 1.06
      queueing: 0.255
      lockstep: 0.0433
      front_end_us: 30400
  - framework: "vllm"
    releases: ["0.12", "0.18"]
    serves: true
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.948
      attention: 0.953
      elementwise: 1.16
      experts: 0.976
      block_experts: 1.03
      layer_host_us: 190
      layer_us: 4.09
      tensor_us: 4.87
      sequence_us: 21.2
      step_us: 178
      interruption: 1.06
      queueing: 0.255
      lockstep: 0.0431
      front_end_us: 30300
