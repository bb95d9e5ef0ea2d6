# Fitted by benchmarks/fit_software.py. docs/accuracy.md has the data and the errors.
profiles:
  - framework: "llm-foundry"
    releases: ["0.4"]
    habits: {"zero": 3}
    pace:
      products: 0.928
      attention: 0.62
      score_bytes: 5.38
      elementwise: 2.04
      casts: 0.922
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 3
      data_overlap: 6.99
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
      products: 0.994
      attention: 0.843
      score_bytes: 0.182
      elementwise: 1.69
      casts: 0.874
      block_casts: 1.05
      fp4_casts: 1.95
      experts: 0.944
      block_experts: 0.749
      routing: 3.77
      accumulation: 1.06
      overlap: 1.66
      data_overlap: 2.04
      layer_host_us: 1560
      experts_host_us: 1270
      expert_host_us: 52
      step_us: 21100
  - framework: "nanotron"
    releases: ["0.5"]
    pace:
      products: 1.02
      attention: 1.08
      score_bytes: 0.37
      elementwise: 2.05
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
      products: 0.994
      attention: 0.843
      score_bytes: 0.182
      elementwise: 1.69
      casts: 0.874
      block_casts: 1.05
      fp4_casts: 1.95
      experts: 0.944
      block_experts: 0.749
      routing: 3.77
      accumulation: 1.06
      overlap: 1.66
      data_overlap: 2.04
      layer_host_us: 1560
      experts_host_us: 1270
      expert_host_us: 52
      step_us: 21100
  - framework: "megatron-lm"
    releases: ["2024-07"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true}
    pace:
      products: 0.994
      attention: 0.842
      score_bytes: 0.182
      elementwise: 1.7
      casts: 0.874
      block_casts: 1.05
      fp4_casts: 1.95
      experts: 0.945
      block_experts: 0.749
      routing: 3.8
      accumulation: 1.09
      overlap: 1.66
      data_overlap: 2.03
      layer_host_us: 1650
      experts_host_us: 1340
      expert_host_us: 53.2
      step_us: 21100
  - framework: "nemo"
    releases: ["25.02", "25.02.01", "25.04", "25.04.01"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0}
    pace:
      products: 1.03
      attention: 0.769
      score_bytes: 0.149
      elementwise: 1.32
      casts: 0.805
      block_casts: 0.967
      fp4_casts: 1.93
      experts: 0.929
      block_experts: 0.674
      routing: 5.22
      accumulation: 1.16
      overlap: 1.88
      data_overlap: 1.69
      layer_host_us: 1380
      experts_host_us: 889
      expert_host_us: 61.9
      step_us: 21100
  - framework: "megatron-bridge"
    releases: ["25.11", "26.02", "26.02.01", "26.04", "26.04.01"]
    follows: "nemo 25.02"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0}
    pace:
      products: 1.05
      attention: 0.718
      score_bytes: 0.127
      elementwise: 1.14
      casts: 0.806
      block_casts: 0.894
      fp4_casts: 1.91
      experts: 0.978
      block_experts: 0.608
      routing: 4.49
      accumulation: 2.34
      overlap: 1.91
      data_overlap: 1.42
      layer_host_us: 1570
      experts_host_us: 917
      expert_host_us: 73.7
      step_us: 21200
  - framework: "megatron-bridge"
    releases: ["26.06", "26.06.01", "26.08"]
    follows: "megatron-bridge 25.11"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0, "dispatcher": "hybridep", "ep_overlap": true, "cuda_graphs": "full"}
    pace:
      products: 1.07
      attention: 0.648
      score_bytes: 0.113
      elementwise: 1.01
      casts: 0.832
      block_casts: 0.797
      fp4_casts: 2
      experts: 0.978
      block_experts: 0.583
      routing: 3.08
      accumulation: 3.4
      overlap: 1.71
      data_overlap: 1.43
      layer_host_us: 1630
      experts_host_us: 924
      expert_host_us: 78.6
      step_us: 21200
  - framework: "tensorrt-llm"
    releases: ["0.5", "0.6.1"]
    serves: true
    static: true
    pace:
      products: 1.04
      attention: 0.895
      elementwise: 1.15
      layer_host_us: 206
      layer_us: 4.67
      tensor_us: 68
      sequence_us: 7.13
      step_us: 170
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "tensorrt-llm"
    releases: ["0.10"]
    serves: true
    static: true
    pace:
      products: 1.03
      attention: 0.92
      elementwise: 1.11
      layer_host_us: 202
      layer_us: 4.66
      tensor_us: 23.9
      sequence_us: 10.1
      step_us: 174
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
      layer_us: 8.09
      tensor_us: 68.4
      sequence_us: 43.4
      step_us: 679
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "tensorrt-llm"
    releases: ["1.0"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.94
      attention: 0.928
      elementwise: 1.11
      experts: 1.15
      block_experts: 1.29
      layer_host_us: 205
      layer_us: 3.12
      tensor_us: 2.83
      sequence_us: 18.2
      step_us: 177
      interruption: 1.01
      queueing: 0.275
      lockstep: 0.0593
      front_end_us: 56100
  - framework: "sglang"
    releases: ["0.5.1", "0.5.6"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.943
      attention: 0.94
      elementwise: 1.01
      experts: 0.984
      block_experts: 1.27
      layer_host_us: 175
      layer_us: 3.28
      tensor_us: 3.09
      sequence_us: 12.7
      step_us: 163
      interruption: 1.01
      queueing: 0.272
      lockstep: 0.452
      front_end_us: 28400
  - framework: "sglang"
    releases: ["0.5.8", "0.5.9"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.953
      attention: 0.956
      elementwise: 1.13
      experts: 0.984
      block_experts: 1.29
      layer_host_us: 198
      layer_us: 3.9
      tensor_us: 4.44
      sequence_us: 22.9
      step_us: 186
      interruption: 1.03
      queueing: 0.267
      lockstep: 0.0427
      front_end_us: 29100
  - framework: "vllm"
    releases: ["0.12", "0.18"]
    serves: true
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.953
      attention: 0.956
      elementwise: 1.13
      experts: 0.983
      block_experts: 1.29
      layer_host_us: 195
      layer_us: 3.91
      tensor_us: 4.47
      sequence_us: 22.8
      step_us: 186
      interruption: 1.03
      queueing: 0.267
      lockstep: 0.0428
      front_end_us: 29200
