// The labels of the controls, by the names that the service has for them. A message of the
// service names a field as a request or a file spells it, and is shown with the label instead.

import { capital } from "./format.js";

// Of runs, uploads and quotas.
export const LABELS = {
  name: "Name", pod_id: "Pod", workload_id: "Workload", mode: "Data movement", engine: "Engine",
  algorithm: "Collective algorithm", seed: "Seed", seeds: "Number of seeds", until: "Stop at",
  processes: "Processes", mapping: "Mapping", flows: "Record each transfer", jitter: "Jitter",
  element_bytes: "Bytes in an element", host_pace: "Keep the hosts' pace", replicate: "One rank for all",
  groups: "Groups", widen: "Widen to", gradient_bytes: "Gradients of a rank",
  keep_days: "Days from now", max_running: "Running at once", max_pending: "Waiting at once", max_storage_bytes: "Storage",
};

// Of language models and studies. In a scenario's messages the same words are keys of its files.
export const MODEL_LABELS = {
  model: "Model", phase: "Phase", gpus: "GPUs", global_batch: "Global batch", seq_len: "Sequence", precision: "Precision",
  output_len: "Answer", max_ttft: "First token within", max_tpot: "Each token within", disaggregate: "Prefill and decode",
  tp: "Tensor", pp: "Pipeline", dp: "Data", ep: "Expert", cp: "Context", micro_batch: "Microbatch",
  zero: "ZeRO stage", recompute: "Recompute",
  framework: "Framework", effort: "Effort", label: "Name in the report", target: "Target", weight: "Weight",
  title: "Question", rank_by: "Choose by", prices: "Prices", watts: "Watts", vary: "Try several values of", currency: "Currency",
};

// Of a pod: a label and a unit. With a third item, the schema's description is shown as a hint.
const OF_PODS = {
  name: ["Model name"],
  gpu_count: ["GPUs in a node"], gpu_ports: ["Ports on a GPU"], cache_line_B: ["Memory line", "bytes"],
  hbm_bw_gbps: ["HBM bandwidth", "GB/s"], read_latency_us: ["HBM latency", "µs"],
  speed_factor: ["Speed factor", "", true], tflops: ["Sustained rate", "TFLOP/s", true],
  peak_tflops: ["Peak rate", "TFLOP/s", true], hbm_GiB: ["HBM capacity", "GiB", true],
  radix: ["Radix", "ports"], per_port_lanes: ["Lanes in a port"], lane_rate_gbps: ["Lane rate", "Gb/s"],
  fwd_delay_ns: ["Forwarding delay", "ns"], serialization_ns: ["Serialization", "ns", true],
  breakout: ["Breakout", "", true], reduction: ["In-switch reduction", "", true],
  type: ["Wiring", "", true], lanes: ["Lanes"], delay_ns: ["Wire delay", "ns"], header_B: ["Header on a line", "bytes"],
  topology: ["Topology"], gpus_per_leaf: ["GPUs on a leaf"], uplinks: ["Uplinks", "", true], spines: ["Spines", "", true],
  dims: ["Sides", "", true], links: ["Wires"], buffer_B: ["Buffer", "bytes", true], max_loads: ["Window", "loads", true],
  flit_B: ["Flit", "bytes", true], routing: ["Routing", "", true], virtual_channels: ["Virtual channels", "", true],
  trunk_delay_ns: ["Trunk delay", "ns", true],
  pods: ["Pods", "", true], transport: ["Transport", "", true], nics: ["NICs", "", true],
  nic_gbps: ["NIC rate", "Gb/s"], efficiency: ["Efficiency", "", true], latency_us: ["Latency", "µs", true],
  pcie_GBps: ["PCIe rate", "GB/s"], pcie_delay_ns: ["PCIe delay", "ns"],
  nics_per_leaf: ["NICs on a leaf", "", true], rail_optimised: ["Rail-optimised", "", true],
  gpu: ["GPU"], speed: ["Speed", "0 to 1"], rail_down: ["Rail down"], rail: ["Rail"], link: ["Link's ends"],
  from_us: ["From", "µs"], until_us: ["Until", "µs"],
};
export const podLabel = (key) => Object.hasOwn(OF_PODS, key) ? OF_PODS[key] : undefined;

let spoken = LABELS;
// A page about language models says so. Each page starts without.
export const speakOfModels = (on = true) => (spoken = on ? { ...LABELS, ...MODEL_LABELS } : LABELS);

const quoted = (name) => Object.hasOwn(spoken, name) && `“${spoken[name]}”`;
const OWNERS = { node: "node", switch: "switch", link: "link", fabric: "fabric", scale_out: "network" };
const POD_FIELD = /(?<![\w./`-])(?:(?:the|its) )?(node|switch|link|fabric|scale_out)\.(\w+)\b(?![.=/]\w)/g;

export function inPageWords(text) {
  if (typeof text !== "string") return text;
  return text
    .replace(/^study: (?:\w+\[\d+\][.:] ?)?/, "")
    .replace(/^fabric\.links:(\d+): /, "Line $1: ")
    .replace(/^(?:\w+: )?(\w+) cannot be /, (all, name) => (quoted(name) ? `${quoted(name)} cannot be ` : all))
    .replace(/^(no|two|a|this) /, capital)
    .replace(/(pass|[Uu]se) the mapping "linear"/, "$1 “Linear”").replace("pass “", "choose “")
    .replace("no `gpu` in its `prices`", "no “Price of a GPU”")
    .replace("no `gpu` in its `watts`", "no watts for “A GPU”")
    .replace(/^(\w+): /, (all, name) => (quoted(name) ? `${spoken[name]}: ` : all))
    .replace(/`set` ([\w.]+)=([\w.]*\w)|`set: \{([\w.]+): ([^}]*)\}`/g, (_, a, x, b, y) => `a pod that has ${a ?? b} at ${x ?? y}`)
    .replace(/\b([Ss]et) (switches|nodes|limits) to\b/g, (_, verb, name) => `${verb} “${capital(name)}” to`)
    .replace(/`(\w+)(?:(?:=|: )([^`]*))?`/g, (all, name, value) =>
      (quoted(name) ? [quoted(name), { true: "on", false: "off" }[value] ?? value].filter(Boolean).join(" ") : all))
    .replace(POD_FIELD, (all, section, key, at, whole) => {
      const article = /(^|[.!?]\s)$/.test(whole.slice(0, at)) ? "The" : "the";
      return podLabel(key) ? `${article} ${OWNERS[section]}'s “${podLabel(key)[0]}”` : all;
    });
}
