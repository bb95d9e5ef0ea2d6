// The fields of a pod's sections. They follow the pod's schema, so none is ever left out.
// `node.kernels` has no field, and is kept as it came.

import { constant } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, fields } from "../lib/forms.js";

const RECORDS = {
  node: "ScaleUpNode", switch: "ScaleUpSwitch", link: "LinkPattern",
  scale_out: "ScaleOut", runtime: "Runtime", faults: "Fault",
};
// A label and a unit. The schema's description is the hint, unless the label says as much.
const LABELS = {
  name: ["Model name"],
  "node.gpu": ["GPU", "", true],
  gpu_count: ["GPUs in a node"], gpu_ports: ["Ports on a GPU"], cache_line_B: ["Memory line", "bytes"],
  hbm_bw_gbps: ["HBM bandwidth", "GB/s"], read_latency_us: ["HBM latency", "µs"],
  speed_factor: ["Speed factor", "", true], tflops: ["Sustained rate", "TFLOP/s", true],
  peak_tflops: ["Peak rate", "TFLOP/s", true], hbm_GiB: ["HBM capacity", "GiB", true],
  radix: ["Radix", "ports"], per_port_lanes: ["Lanes in a port"], lane_rate_gbps: ["Lane rate", "Gb/s"],
  fwd_delay_ns: ["Forwarding delay", "ns"], serialization_ns: ["Serialization", "ns", true],
  breakout: ["Breakout", "", true], reduction: ["In-switch reduction", "", true],
  type: ["Wiring", "", true], lanes: ["Lanes"], delay_ns: ["Wire delay", "ns"], header_B: ["Header on a line", "bytes"],
  pods: ["Pods", "", true], transport: ["Transport", "", true], nics: ["NICs", "", true],
  nic_gbps: ["NIC rate", "Gb/s"], efficiency: ["Efficiency", "", true], latency_us: ["Latency", "µs", true],
  pcie_GBps: ["PCIe rate", "GB/s"], pcie_delay_ns: ["PCIe delay", "ns"],
  gpu: ["GPU"], speed: ["Speed", "0 to 1"], rail_down: ["Rail down"], from_us: ["From", "µs"], until_us: ["Until", "µs"],
};
const LAST = ["name", "type"];
const RARE = ["name", "cache_line_B", "speed_factor", "tflops", "peak_tflops", "hbm_GiB", "serialization_ns", "breakout", "reduction"];
// What a node's GPU supplies. Naming another GPU clears them.
const OF_GPU = ["name", "hbm_bw_gbps", "hbm_GiB", "peak_tflops", "tflops", "kernels"];

export const KINDS = { node: "nodes", switch: "switches", link: "links" };

// Gives a function that makes the fields of a section. With `fold`, the rare ones are tucked away.
export async function sectionFields() {
  const { $defs } = await constant("/schemas/pod");
  return (kind, data, { path = kind, fold = false } = {}) => {
    const { properties, required = [] } = $defs[RECORDS[kind]];
    const made = {};
    const swapGpu = (gpu) => {
      for (const key of gpu ? OF_GPU : []) {
        delete data[key];
        if (made[key]) made[key].querySelector("input").value = "";
      }
    };
    const make = (key) => {
      const [label, unit, hinted] = LABELS[`${kind}.${key}`] ?? LABELS[key] ?? [key, "", true];
      const property = properties[key];
      const gpus = kind === "node" && key === "gpu" && { choices: [["", "None"], ...property.anyOf[0].enum], onChange: swapGpu };
      return (made[key] = field(data, key, label, {
        unit, path: `${path}.${key}`, required: required.includes(key), placeholder: property.default,
        hint: hinted && property.description.replaceAll("`", ""),
        type: key === "name" ? "text" : typeof property.default === "boolean" ? "flag" : "value",
        ...gpus,
      }));
    };
    const keys = Object.keys(properties).filter((key) => key !== "id" && key !== "kernels");
    keys.sort((a, b) => LAST.includes(a) - LAST.includes(b));
    const rare = keys.filter((key) => fold && RARE.includes(key));
    return [
      fields(keys.filter((key) => !rare.includes(key)).map(make)),
      rare.length > 0 && h("details", h("summary", `More about the ${kind}`), fields(rare.map(make))),
    ];
  };
}

const AT = { VAL_RADIX_EXCEEDED: "switch.radix", VAL_PORTS_INSUFFICIENT: "switches" };

// The path of the field that an error is about. One from reading has it in its words alone.
export function locate({ code, details, message }) {
  const path = AT[code] ?? details.field ?? message.match(/: ([a-z_]+(?:[.[][\w.[\]]+)?): /)?.[1];
  return path === "gpu_total" ? "nodes" : path?.replace(/\[(\d+)\]/g, ".$1");
}
