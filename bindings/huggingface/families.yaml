# What each `model_type` leaves unsaid. `Family` in families.py explains the traits.
#   like      an earlier entry, whose traits and defaults hold unless they are given here
#   also      types with the same language model. `_text` at the end of a type is ignored.
#   sizes     the default layers, hidden width, heads, MLP width, vocabulary and longest sequence
#   defaults  of other keys, each under its first name in config.py
# The defaults are those of Transformers 5.27. Types that it lacks have no sizes.

llama:
  also: [llava, llava_next, llava_next_video, video_llava, vipllava, idefics3, smolvlm]
  sizes: [32, 4096, 32, 11008, 32000, 2048]
cwm:
  sizes: [64, 6144, 48, 21504, 128256, 131072]
  defaults: {num_key_value_heads: 8, head_dim: 128, sliding_window: 8192}
  pattern: GLLL
llama4:
  sizes: [48, 5120, 40, 8192, 202048, 131072]
  defaults: {num_key_value_heads: 8, head_dim: 128, attention_chunk_size: 8192, num_experts: 16,
    num_experts_per_tok: 1, n_shared_experts: 1, intermediate_size_mlp: 16384}
  local: chunked
  pattern: LLLG

mistral:
  also: [ministral]
  sizes: [32, 4096, 32, 14336, 32000, 131072]
  defaults: {num_key_value_heads: 8, sliding_window: 4096}
ministral3:
  sizes: [34, 4096, 32, 14336, 131072, 262144]
  defaults: {num_key_value_heads: 8, head_dim: 128}
mixtral:
  like: mistral
  defaults: {sliding_window: null, num_experts: 8, num_experts_per_tok: 2}
mistral4:
  sizes: [36, 4096, 32, 12288, 131072, 1048576]
  defaults: {kv_lora_rank: 256, q_lora_rank: 1024, qk_nope_head_dim: 64, qk_rope_head_dim: 64,
    v_head_dim: 128, num_experts: 128, num_experts_per_tok: 4, moe_intermediate_size: 2048,
    n_shared_experts: 1}

qwen2:
  sizes: [32, 4096, 32, 22016, 151936, 32768]
  defaults: {num_key_value_heads: 32, use_sliding_window: false, sliding_window: 4096,
    max_window_layers: 28}
  qkv_bias: true
  output_bias: false
qwen2_vl:
  like: qwen2
  also: [qwen2_5_vl]
  sizes: [80, 8192, 64, 29568, 152064, 32768]
  defaults: {num_key_value_heads: 8, max_window_layers: 80}
qwen2_5_omni:
  like: qwen2
  sizes: [28, 3584, 28, 18944, 152064, 32768]
  defaults: {num_key_value_heads: 4, sliding_window: 32768}
qwen2_moe:
  sizes: [24, 2048, 16, 5632, 151936, 32768]
  defaults: {num_key_value_heads: 16, use_sliding_window: false, sliding_window: 4096,
    qkv_bias: true, num_experts: 60, num_experts_per_tok: 4, moe_intermediate_size: 1408,
    shared_expert_intermediate_size: 5632}
  pattern: "?"
  qkv_bias: qkv_bias
qwen3:
  like: qwen2
  also: [qwen3_vl]
  defaults: {head_dim: 128}
  qk_norm: true
  qkv_bias: attention_bias
  output_bias: attention_bias
qwen3_moe:
  sizes: [24, 2048, 32, 6144, 151936, 32768]
  defaults: {num_key_value_heads: 4, use_sliding_window: false, sliding_window: 4096,
    num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 768}
  qk_norm: true
qwen3_omni_moe:
  like: qwen3_moe
  sizes: [28, 2048, 28, 18944, 3584, 32768]
qwen3_vl_moe:
  like: qwen3_moe
  sizes: [24, 2048, 16, 5632, 151936, 128000]
  defaults: {num_key_value_heads: 16, num_experts: 60, num_experts_per_tok: 4,
    moe_intermediate_size: 1408}
qwen3_5:
  sizes: [32, 4096, 16, 12288, 248320, 32768]
  defaults: {num_key_value_heads: 4, head_dim: 256, linear_conv_kernel_dim: 4,
    linear_key_head_dim: 128, linear_value_head_dim: 128, linear_num_key_heads: 16,
    linear_num_value_heads: 32}
  local: linear
  pattern: LLLG
  output_gate: true
  qk_norm: true
qwen3_5_moe:
  like: qwen3_5
  sizes: [40, 2048, 16, null]
  defaults: {num_key_value_heads: 2, num_experts: 256, num_experts_per_tok: 8,
    moe_intermediate_size: 512, shared_expert_intermediate_size: 512}
qwen3_next:
  like: qwen3_5_moe
  sizes: [48, 2048, 16, 5632, 151936]
  defaults: {num_experts: 512, num_experts_per_tok: 10}

gemma:
  sizes: [28, 3072, 16, 24576, 256000, 8192]
  defaults: {num_key_value_heads: 16, head_dim: 256, tie_word_embeddings: true}
gemma2:
  like: gemma
  sizes: [26, 2304, 8, 9216]
  defaults: {num_key_value_heads: 4, sliding_window: 4096}
  pattern: LG
  norms: 4
vaultgemma:
  like: gemma2
  norms: 2
gemma3:
  like: gemma2
  sizes: [26, 2304, 8, 9216, 262208, 131072]
  pattern: LLLLLG
  qk_norm: true
gemma3n:
  like: gemma3
  sizes: [35, 2048, 8, 16384, 262400, 32768]
  defaults: {num_key_value_heads: 2, sliding_window: 512, num_kv_shared_layers: 15,
    hidden_size_per_layer_input: 256, vocab_size_per_layer_input: 262144, laurel_rank: 64,
    altup_num_inputs: 4}
  pattern: LLLLG
  norms: 7
gemma4_unified:
  like: gemma3
  sizes: [30, 2304, 8, 9216, 262144, 262144]
  defaults: {sliding_window: 1024, global_head_dim: 512}
gemma4:
  like: gemma4_unified
  defaults: {max_position_embeddings: 131072, sliding_window: 512, enable_moe_block: false,
    hidden_size_per_layer_input: 256, vocab_size_per_layer_input: 262144}
  mlp_beside_experts: true

deepseek: {}
deepseek_v2:
  sizes: [32, 4096, 32, 11008, 102400, 2048]
  defaults: {kv_lora_rank: 512, q_lora_rank: 1536, qk_nope_head_dim: 128, qk_rope_head_dim: 64,
    v_head_dim: 128, num_experts: 64, moe_intermediate_size: 1407, n_shared_experts: 2}
deepseek_v3:
  like: deepseek_v2
  also: [kimi_k2, kimi_k25]
  sizes: [61, 7168, 128, 18432, 129280, 4096]
  defaults: {num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048,
    n_shared_experts: 1, first_k_dense_replace: 3}
deepseek_v32:
  like: deepseek_v3
  defaults: {max_position_embeddings: 163840, index_topk: 2048, index_n_heads: 64,
    index_head_dim: 128}
  local: indexed
kimi_linear:
  like: deepseek_v3
  sizes: [27, 2304, 32, 9216, 163840, 1048576]
  defaults: {q_lora_rank: null, moe_intermediate_size: 1024, first_k_dense_replace: 1,
    linear_num_value_heads: 32, linear_value_head_dim: 128, linear_conv_kernel_dim: 4}
  local: linear
  pattern: "?"
  linear: kimi
  output_gate: mla_use_output_gate

chatglm:
  qkv_bias: add_qkv_bias
glm:
  sizes: [40, 4096, 32, 13696, 151552, 131072]
  defaults: {num_key_value_heads: 2, head_dim: 128, attention_bias: true}
  output_bias: false
glm4:
  like: glm
  also: [glm4v]
  norms: 4
glm4_moe:
  sizes: [46, 4096, 96, 10944, 151552, 131072]
  defaults: {num_key_value_heads: 8, num_experts: 128, num_experts_per_tok: 8,
    moe_intermediate_size: 1408, n_shared_experts: 1, first_k_dense_replace: 1}
  qk_norm: use_qk_norm
  output_bias: false
glm4v_moe:
  like: glm4_moe
  defaults: {vocab_size: 151424, max_position_embeddings: 65536, attention_bias: true}
glm4_moe_lite:
  like: deepseek_v3
  sizes: [47, 2048, 20, 10240, 154880, 202752]
  defaults: {q_lora_rank: 768, qk_nope_head_dim: 192, v_head_dim: 256, num_experts: 64,
    num_experts_per_tok: 4, moe_intermediate_size: 1536, first_k_dense_replace: 1}
glm_moe_dsa:
  like: deepseek_v32
  sizes: [78, 6144, 64, 12288, 154880, 202752]
  defaults: {q_lora_rank: 2048, qk_nope_head_dim: 192, v_head_dim: 256, index_n_heads: 32,
    index_skip_topk_offset: 2}

gpt2:
  sizes: [12, 768, 12, null, 50257, 1024]
  defaults: {tie_word_embeddings: true}
  gated: false
  mlp_ratio: 4
  norm_bias: true
  qkv_bias: true
  output_bias: true
  mlp_bias: true
  positions: true
gpt_bigcode:
  like: gpt2
  defaults: {multi_query: true}
gpt_neo:
  like: gpt2
  sizes: [24, 2048, 16, null, 50257, 2048]
  defaults: {sliding_window: 256}
  pattern: GL
  qkv_bias: false
opt:
  like: gpt2
  sizes: [12, 768, 12, 3072, 50272, 2048]
  defaults: {enable_bias: true}
  qkv_bias: enable_bias
  output_bias: enable_bias
  mlp_bias: enable_bias
bloom:
  like: gpt2
  sizes: [2, 64, 8, null, 250880, 2048]
  positions: false
gpt_neox:
  like: bloom
  sizes: [44, 6144, 64, 24576, 50432, 2048]
  defaults: {tie_word_embeddings: false, attention_bias: true}
  qkv_bias: attention_bias
  output_bias: attention_bias
gptj:
  like: gpt_neox
  also: [codegen]
  sizes: [28, 4096, 16, null, 50400, 2048]
  defaults: {attention_bias: false}
  norms: 1
  logit_bias: true
persimmon:
  like: gpt_neox
  sizes: [36, 4096, 64, 16384, 262144, 16384]
jais2:
  like: gpt_neox
  sizes: [32, 3328, 26, 26624, 150272, 8192]
starcoder2:
  like: bloom
  sizes: [30, 3072, 24, 12288, 49152, 4096]
  defaults: {num_key_value_heads: 2, use_bias: true}
  qkv_bias: use_bias
  output_bias: use_bias
  mlp_bias: use_bias
falcon:
  like: bloom
  sizes: [32, 4544, 71, null, 65024, 2048]
  defaults: {multi_query: true}
  norms: 1
  qkv_bias: bias
  output_bias: bias
  mlp_bias: bias
mpt:
  sizes: [24, 2048, 16, null, 50368, 2048]
  defaults: {tie_word_embeddings: true}
  gated: false
  mlp_ratio: 4
dbrx:
  sizes: [24, 2048, 16, 3584, 32000, 2048]
  defaults: {num_key_value_heads: 1, num_experts: 4, num_experts_per_tok: 1}
gpt_oss:
  sizes: [36, 2880, 64, 2880, 201088, 131072]
  defaults: {num_key_value_heads: 8, head_dim: 64, sliding_window: 128, attention_bias: true,
    num_experts: 128, num_experts_per_tok: 4}
  pattern: LG
  expert_bias: true
  sinks: true
grok-1:
  mlp_beside_experts: residual_moe
  norms: 4

phi:
  like: gpt_neox
  sizes: [24, 2048, 32, 8192, 51200, 2048]
  norms: 1
  logit_bias: true
phi3:
  also: [phi3_v]
  sizes: [32, 3072, 32, 8192, 32064, 4096]
phi4_multimodal:
  also: [phi4mm]
  sizes: [32, 3072, 32, 8192, 200064, 131072]
  defaults: {num_key_value_heads: 8}
phimoe:
  sizes: [32, 4096, 32, 6400, 32064, 131072]
  defaults: {num_key_value_heads: 8, num_experts: 16, num_experts_per_tok: 2}
  norm_bias: true
  logit_bias: lm_head_bias

nemotron:
  sizes: [32, 6144, 48, 24576, 256000, 4096]
  gated: false
  norm_bias: true
arcee:
  sizes: [32, 2560, 32, 18432, 32000, 4096]
  gated: false
afmoe:
  sizes: [32, 2048, 16, 6144, 200192, 16384]
  defaults: {head_dim: 128, sliding_window: 1024, num_experts: 64, num_experts_per_tok: 6,
    moe_intermediate_size: 1408, n_shared_experts: 2, first_k_dense_replace: 1}
  pattern: LLLG
  output_gate: true
  norms: 4
  qk_norm: true
apertus:
  sizes: [32, 4096, 32, 14336, 131072, 65536]
  gated: false
  qk_norm: true

olmo:
  sizes: [32, 4096, 32, 11008, 50304, 2048]
  norms: 0
olmo2:
  like: olmo
  norms: 2
  wide_qk_norm: true
olmo3:
  like: olmo2
  defaults: {sliding_window: 4096}
  pattern: LLLG
olmoe:
  like: olmo2
  sizes: [16, 2048, 16, 2048, 50304, 4096]
  defaults: {num_experts: 64, num_experts_per_tok: 8}
flex_olmo:
  like: olmo2
  sizes: [32, 4096, 32, 11008, 100352, 4096]
  defaults: {num_experts: 7, num_experts_per_tok: 5}

granite:
  like: llama
granitemoe:
  like: llama
  also: [granitemoeshared]
  defaults: {num_experts: 8, num_experts_per_tok: 2}

cohere:
  sizes: [40, 8192, 64, 22528, 256000, 8192]
  defaults: {tie_word_embeddings: true}
  norms: 1
  wide_qk_norm: use_qk_norm
cohere2:
  like: cohere
  also: [aya_vision, cohere2_vision]
  defaults: {sliding_window: 4096}
  pattern: LLLG
cohere2_moe:
  like: cohere2
  defaults: {head_dim: 128, num_experts: 8, num_experts_per_tok: 2}
  pattern: "?"

ernie4_5:
  sizes: [18, 1024, 16, 3072, 103424, 131072]
  defaults: {num_key_value_heads: 2, head_dim: 128, tie_word_embeddings: true}
  qkv_bias: use_bias
  output_bias: use_bias
  mlp_bias: use_bias
ernie4_5_moe:
  like: ernie4_5
  sizes: [28, 2560, 20, 12288]
  defaults: {num_key_value_heads: 4, head_dim: null, num_experts: 64, num_experts_per_tok: 6,
    moe_intermediate_size: 1536, n_shared_experts: 2, first_k_dense_replace: 1}

minimax:
  like: mixtral
  also: [minimax_text_01, minimax_m1]
  local: linear
  pattern: GL
  linear: lightning
minimax_m2:
  sizes: [62, 3072, 48, 1536, 200064, 196608]
  defaults: {num_key_value_heads: 8, head_dim: 128, num_experts: 256, num_experts_per_tok: 8}
  wide_qk_norm: true

hunyuan_v1_dense:
  sizes: [32, 4096, 32, 11008, 290943, 2048]
  qk_norm: true
hunyuan_v1_moe:
  like: hunyuan_v1_dense
  defaults: {n_shared_experts: 1, num_experts_per_tok: 1}
hy_v3:
  sizes: [80, 4096, 64, 13312, 120832, 131072]
  defaults: {num_key_value_heads: 8, head_dim: 128, num_experts: 192, num_experts_per_tok: 8,
    moe_intermediate_size: 1536, n_shared_experts: 1, first_k_dense_replace: 1}
  qk_norm: true

exaone4:
  sizes: [32, 4096, 32, 16384, 102400, 2048]
  defaults: {num_key_value_heads: 32, sliding_window: 4096}
  pattern: LLLG
  qk_norm: true
exaone_moe:
  like: exaone4
  defaults: {num_experts: 64, num_experts_per_tok: 8, moe_intermediate_size: 1024,
    n_shared_experts: 1, first_k_dense_replace: 1}
exaone:
  sizes: [32, 4096, 32, 14336, 102400, 4096]
  defaults: {num_key_value_heads: 8}

baichuan: {}
bitnet:
  sizes: [30, 2560, 20, 6912, 128256, 2048]
  defaults: {num_key_value_heads: 5}
dots1:
  sizes: [62, 4608, 32, 10944, 152064, 2048]
  defaults: {num_key_value_heads: 32, sliding_window: 4096, max_window_layers: 62,
    moe_intermediate_size: 1408}
  qk_norm: true
internlm2: {}
internlm3:
  sizes: [48, 4096, 32, 10240, 128512, 32768]
  defaults: {num_key_value_heads: 2}
mimo_v2_flash:
  sizes: [48, 4096, 64, 16384, 152576, 131072]
  defaults: {num_key_value_heads: 4, swa_num_key_value_heads: 8, head_dim: 192, v_head_dim: 128,
    sliding_window: 128, num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048,
    first_k_dense_replace: 1}
  pattern: "?"
minicpm3:
  sizes: [62, 2560, 40, 6400, 73448, 32768]
  defaults: {kv_lora_rank: 256, q_lora_rank: 768, qk_nope_head_dim: 64, qk_rope_head_dim: 32,
    v_head_dim: 64, tie_word_embeddings: true}
seed_oss:
  sizes: [64, 4096, 80, 27648, 155136, 524288]
  defaults: {num_key_value_heads: 8, head_dim: 128, attention_bias: true}
  output_bias: attention_out_bias
smollm3:
  sizes: [36, 2048, 16, 11008, 128256, 32768]
  defaults: {num_key_value_heads: 4, use_sliding_window: false, tie_word_embeddings: true}
  pattern: "?"
solar_open:
  sizes: [48, 4096, 64, null, 196608, 131072]
  defaults: {num_key_value_heads: 8, head_dim: 128, num_experts: 128, num_experts_per_tok: 8,
    moe_intermediate_size: 1280, n_shared_experts: 1}
stablelm:
  sizes: [32, 2560, 32, 6912, 50304, 4096]
  defaults: {num_key_value_heads: 32}
  norm_bias: true
  wide_qk_norm: qk_layernorm
  qkv_bias: use_qkv_bias
