profiles:
  - framework: "llm-foundry"
    releases: ["0.4"]
    habits: {"zero": 3}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "megatron-lm"
    releases: ["2022", "2.5"]
    habits: {"zero": 0}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "nemo"
    releases: ["24.05", "24.07", "24.09", "24.11"]
    habits: {"tp_overlap": true}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "nanotron"
    releases: ["0.5"]
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "torchtitan"
    releases: ["2024-12", "2025-06"]
    follows: "nemo 24.05"
    habits: {"zero": 3}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "megatron-lm"
    releases: ["2024-07"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "nemo"
    releases: ["25.02", "25.02.01", "25.04", "25.04.01"]
    follows: "nemo 24.05"
    habits: {"tp_overlap": true, "whole_experts": true}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "megatron-bridge"
    releases: ["25.11", "26.02", "26.02.01", "26.04", "26.04.01"]
    follows: "nemo 25.02"
    habits: {"tp_overlap": true, "whole_experts": true}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "megatron-bridge"
    releases: ["26.06", "26.06.01", "26.08"]
    follows: "megatron-bridge 25.11"
    habits: {"tp_overlap": true, "whole_experts": true, "dispatcher": "hybridep", "ep_overlap": true, "cuda_graphs": "full"}
    pace:
      attention: 1.1
      score_bytes: 0.05
      elementwise: 1.5
      block_casts: 1.3
      fp4_casts: 2
      routing: 1.5
      overlap: 3
      data_overlap: 3
      layer_host_us: 500
      experts_host_us: 1500
      step_us: 20000
  - framework: "tensorrt-llm"
    releases: ["0.5", "0.6.1"]
    serves: true
    pace:
      layer_host_us: 200
      layer_us: 10
      sequence_us: 10
      step_us: 300
      interruption: 0.9
      queueing: 0.5
      front_end_us: 30000
  - framework: "vllm"
    releases: ["0.5"]
    serves: true
    pace:
      layer_host_us: 200
      layer_us: 10
      sequence_us: 10
      step_us: 300
      interruption: 0.9
      queueing: 0.5
      front_end_us: 30000
  - framework: "tensorrt-llm"
    releases: ["1.0"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      layer_host_us: 200
      layer_us: 10
      sequence_us: 10
      step_us: 300
      interruption: 0.9
      queueing: 0.5
      front_end_us: 30000
  - framework: "sglang"
    releases: ["0.5.1", "0.5.6", "0.5.8", "0.5.9"]
    serves: true
    follows: "vllm 0.12"
    habits: {"dispatcher": "deepep"}
    pace:
      layer_host_us: 200
      layer_us: 10
      sequence_us: 10
      step_us: 300
      interruption: 0.9
      queueing: 0.5
      front_end_us: 30000
  - framework: "vllm"
    releases: ["0.12", "0.18"]
    serves: true
    habits: {"dispatcher": "deepep"}
    pace:
      layer_host_us: 200
      layer_us: 10
      sequence_us: 10
      step_us: 300
      interruption: 0.9
      queueing: 0.5
      front_end_us: 30000
