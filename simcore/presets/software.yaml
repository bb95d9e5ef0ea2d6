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
      attention: 0.908
      elementwise: 1.16
      layer_host_us: 207
      layer_us: 4.98
      tensor_us: 9.7
      sequence_us: 6.11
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
      layer_us: 8.03
      tensor_us: 68.3
      sequence_us: 43.4
      step_us: 682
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
      attention: 0.924
      elementwise: 1.11
      experts: 1.01
      block_experts: 1.03
      layer_host_us: 202
      layer_us: 3.18
      tensor_us: 3.02
      sequence_us: 17.6
      step_us: 162
      interruption: 1.04
      queueing: 0.262
      lockstep: 0.0626
      front_end_us: 58900
  - framework: "sglang"
    releases: ["0.5.1", "0.5.6"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.939
      attention: 0.939
      elementwise: 1.04
      experts: 0.975
      block_experts: 1.03
      layer_host_us: 172
      layer_us: 3.46
      tensor_us: 3.53
      sequence_us: 12.2
      step_us: 154
      interruption: 1.05
      queueing: 0.26
      lockstep: 0.468
      front_end_us: 29700
  - framework: "sglang"
    releases: ["0.5.8", "0.5.9"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.948
      attention: 0.953
      elementwise: 1.15
      experts: 0.975
      block_experts: 1.03
      layer_host_us: 189
      layer_us: 4.06
      tensor_us: 5.1
      sequence_us: 21.5
      step_us: 174
      interruption: 1.06
      queueing: 0.256
      lockstep: 0.0433
      front_end_us: 30400
  - framework: "vllm"
    releases: ["0.12", "0.18"]
    serves: true
    habits: {"dispatcher": "deepep"}
    pace:
      products: 0.948
      attention: 0.953
      elementwise: 1.15
      experts: 0.975
      block_experts: 1.03
      layer_host_us: 191
      layer_us: 4.06
      tensor_us: 5.15
      sequence_us: 21.1
      step_us: 173
      interruption: 1.06
      queueing: 0.255
      lockstep: 0.0431
      front_end_us: 30300
