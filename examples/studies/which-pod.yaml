# Which pod should train DeepSeek-V3 and Llama 405B?
# Run it with: simrun study examples/studies/which-pod.yaml -o which-pod
# The prices and watts are made up: put in your own quotes.
title: Which pod should train DeepSeek-V3 and Llama 405B?
currency: USD
prices: {switch: 20000, lane: 100, cable: 80, nic: 3000}  # a NIC with its share of the network
watts: {switch: 800, lane: 4, nic: 60}

pods:
  - label: H100 nodes
    pod: h100-sxm
    prices: {gpu: 27000, switch: 0, lane: 0, cable: 0}    # the board's switches are in the GPU's price
    watts: {gpu: 1000, switch: 0, lane: 0}
  - label: GB200 NVL72
    pod: gb200-nvl72
    prices: {gpu: 40000}
    watts: {gpu: 1500}
  - label: UALink 144
    pod: ualink-144
    set: {node.gpu: gb200, scale_out.nic_gbps: 400}       # the same GPU and NICs as in NVL72
    vary: {link.lanes: [2, 4]}
    prices: {gpu: 40000}
    watts: {gpu: 1500}

jobs:
  - label: DeepSeek-V3
    model: deepseek-v3
    gpus: 1024
    global_batch: 8192
    seq_len: 4096
    framework: megatron-bridge
  - label: Llama 405B
    model: llama3-405b
    gpus: 1024
    global_batch: 1024
    framework: megatron-bridge
