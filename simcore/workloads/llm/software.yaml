# Fitted by benchmarks/fit_software.py. docs/accuracy.md has the data and the errors.
profiles:
  - framework: "llm-foundry"
    releases: ["0.4"]
    habits: {"zero": 3}
    pace:
      products: 0.93
      attention: 0.6
      score_bytes: 5.58
      elementwise: 2.08
      casts: 0.917
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 3
      data_overlap: 7.03
      layer_host_us: 500
      experts_host_us: 1500
      expert_host_us: 30
      layer_us: 21.5
      tensor_us: 50
      step_us: 22800
  - framework: "megatron-lm"
    releases: ["2022", "2.5"]
    habits: {"zero": 0}
    pace:
      products: 1.04
      attention: 0.848
      score_bytes: 0.3
      elementwise: 1.18
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 2.84
      data_overlap: 3.01
      layer_host_us: 500
      experts_host_us: 1500
      expert_host_us: 30
      layer_us: 20.6
      tensor_us: 50
      step_us: 19100
  - framework: "nemo"
    releases: ["24.05", "24.07", "24.09", "24.11"]
    habits: {"tp_overlap": true}
    pace:
      attention: 0.778
      score_bytes: 0.16
      elementwise: 1.81
      casts: 0.907
      block_casts: 1.03
      fp4_casts: 1.82
      experts: 0.946
      block_experts: 0.792
      routing: 3.72
      accumulation: 1.13
      overlap: 1.47
      data_overlap: 2.12
      layer_host_us: 751
      experts_host_us: 1370
      expert_host_us: 54.7
      layer_us: 20.1
      tensor_us: 130
      step_us: 21300
  - framework: "nanotron"
    releases: ["0.5"]
    pace:
      products: 1.02
      attention: 1.09
      score_bytes: 0.372
      elementwise: 2.07
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      accumulation: 0.5
      overlap: 3.29
      data_overlap: 3.05
      layer_host_us: 513
      experts_host_us: 1500
      expert_host_us: 30
      layer_us: 21
      tensor_us: 50
      step_us: 20600
  - framework: "torchtitan"
    releases: ["2024-12", "2025-06"]
    follows: "nemo 24.05"
    habits: {"zero": 3}
    pace:
      attention: 0.778
      score_bytes: 0.16
      elementwise: 1.81
      casts: 0.907
      block_casts: 1.03
      fp4_casts: 1.82
      experts: 0.946
      block_experts: 0.792
      routing: 3.72
      accumulation: 1.13
      overlap: 1.47
      data_overlap: 2.12
      layer_host_us: 751
      experts_host_us: 1370
      expert_host_us: 54.7
      layer_us: 20.1
      tensor_us: 130
      step_us: 21300
  - framework: "megatron-lm"
    releases: ["2024-07"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true}
    pace:
      attention: 0.778
      score_bytes: 0.161
      elementwise: 1.83
      casts: 0.907
      block_casts: 1.03
      fp4_casts: 1.82
      experts: 0.945
      block_experts: 0.792
      routing: 3.72
      accumulation: 1.17
      overlap: 1.48
      data_overlap: 2.11
      layer_host_us: 751
      experts_host_us: 1440
      expert_host_us: 56
      layer_us: 20.2
      tensor_us: 132
      step_us: 21300
  - framework: "nemo"
    releases: ["25.02", "25.02.01", "25.04", "25.04.01"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0}
    pace:
      products: 1.04
      attention: 0.705
      score_bytes: 0.13
      elementwise: 1.45
      casts: 0.84
      block_casts: 0.947
      fp4_casts: 1.76
      experts: 0.928
      block_experts: 0.729
      routing: 5.14
      accumulation: 1.15
      overlap: 1.51
      data_overlap: 1.8
      layer_host_us: 865
      experts_host_us: 908
      expert_host_us: 66.4
      layer_us: 19.8
      tensor_us: 171
      step_us: 21500
  - framework: "megatron-bridge"
    releases: ["25.11", "26.02", "26.02.01", "26.04", "26.04.01"]
    follows: "nemo 25.02"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0}
    pace:
      products: 1.04
      attention: 0.648
      score_bytes: 0.111
      elementwise: 1.2
      casts: 0.831
      block_casts: 0.871
      fp4_casts: 1.7
      experts: 0.979
      block_experts: 0.67
      routing: 4.49
      accumulation: 2.22
      overlap: 1.44
      data_overlap: 1.52
      layer_host_us: 1080
      experts_host_us: 934
      expert_host_us: 80.5
      layer_us: 19.3
      tensor_us: 179
      step_us: 21600
  - framework: "megatron-bridge"
    releases: ["26.06", "26.06.01", "26.08"]
    follows: "megatron-bridge 25.11"
    habits: {"tp_overlap": true, "whole_experts": true, "imbalance": 0.0, "dispatcher": "hybridep", "ep_overlap": true, "cuda_graphs": "full"}
    pace:
      products: 1.05
      attention: 0.6
      score_bytes: 0.0991
      elementwise: 1.05
      casts: 0.837
      block_casts: 0.78
      fp4_casts: 1.77
      experts: 0.979
      block_experts: 0.643
      routing: 3.07
      accumulation: 3.28
      overlap: 1.28
      data_overlap: 1.53
      layer_host_us: 1080
      experts_host_us: 943
      expert_host_us: 88.5
      layer_us: 18.8
      tensor_us: 205
      step_us: 21500
  - framework: "tensorrt-llm"
    releases: ["0.5", "0.6.1"]
    serves: true
    static: true
    pace:
      products: 1.04
      attention: 0.907
      elementwise: 1.19
      layer_host_us: 204
      layer_us: 5.25
      tensor_us: 9.72
      sequence_us: 6.09
      step_us: 191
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
      layer_us: 5.99
      tensor_us: 19
      sequence_us: 13.5
      step_us: 254
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "vllm"
    releases: ["0.5"]
    serves: true
    static: true
    pace:
      products: 1.01
      elementwise: 1.09
      layer_host_us: 199
      layer_us: 8.4
      tensor_us: 68.1
      sequence_us: 43.5
      step_us: 678
      queueing: 0.5
      lockstep: 0.03
      front_end_us: 30000
  - framework: "tensorrt-llm"
    releases: ["1.0"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.936
      attention: 0.926
      elementwise: 1.13
      experts: 1.02
      block_experts: 1.03
      layer_host_us: 328
      layer_us: 3.15
      tensor_us: 2.79
      sequence_us: 13.5
      step_us: 160
      interruption: 1.05
      queueing: 0.254
      lockstep: 0.0594
      front_end_us: 59100
  - framework: "sglang"
    releases: ["0.5.1", "0.5.6"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.941
      attention: 0.941
      elementwise: 1.05
      experts: 0.991
      block_experts: 1.03
      layer_host_us: 252
      layer_us: 3.46
      tensor_us: 3.3
      sequence_us: 11.1
      step_us: 155
      interruption: 1.06
      queueing: 0.254
      lockstep: 0.471
      front_end_us: 29000
  - framework: "sglang"
    releases: ["0.5.8", "0.5.9"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.95
      attention: 0.956
      elementwise: 1.17
      experts: 0.991
      block_experts: 1.03
      layer_host_us: 295
      layer_us: 4.06
      tensor_us: 4.64
      sequence_us: 18.3
      step_us: 175
      interruption: 1.07
      queueing: 0.249
      lockstep: 0.0423
      front_end_us: 29700
  - framework: "vllm"
    releases: ["0.12", "0.18"]
    serves: true
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.95
      attention: 0.956
      elementwise: 1.17
      experts: 0.989
      block_experts: 1.03
      layer_host_us: 295
      layer_us: 4.07
      tensor_us: 4.72
      sequence_us: 17.8
      step_us: 174
      interruption: 1.07
      queueing: 0.249
      lockstep: 0.0422
      front_end_us: 29700
