// The fields of a pod's sections. They follow the pod's schema, so none is ever left out.
// `node.kernels` has no field, and is kept as it came.

import { constant } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, fields } from "../lib/forms.js";
import { podLabel } from "../lib/words.js";

const RECORDS = {
  node: "ScaleUpNode", switch: "ScaleUpSwitch", link: "LinkPattern",
  fabric: "Fabric", scale_out: "ScaleOut", runtime: "Runtime", faults: "Fault",
};
const LAST = ["name", "type"];
const RARE = ["name", "cache_line_B", "speed_factor", "tflops", "peak_tflops", "hbm_GiB", "serialization_ns", "breakout", "reduction",
  "flit_B", "efficiency", "virtual_channels", "trunk_delay_ns"];
// What a node's GPU supplies. Naming another GPU clears them.
const OF_GPU = ["name", "hbm_bw_gbps", "hbm_GiB", "peak_tflops", "tflops", "kernels"];

export const KINDS = { node: "nodes", switch: "switches", link: "links" };

// Gives a function that makes the fields of a section. With `fold`, the rare ones are tucked away.
export async function sectionFields() {
  const { $defs } = await constant("/schemas/pod");
  return (kind, data, { path = kind, fold = false, without = [] } = {}) => {
    const { properties, required = [] } = $defs[RECORDS[kind]];
    const made = {};
    const swapGpu = (gpu) => {
      for (const key of gpu ? OF_GPU : []) {
        delete data[key];
        if (made[key]) made[key].querySelector("input").value = "";
      }
    };
    const make = (key) => {
      const [label, unit, hinted] = podLabel(key) ?? [key, "", true];
      const property = properties[key];
      const [{ type }] = property.anyOf ?? [property];
      const gpus = kind === "node" && key === "gpu" && { choices: [["", "None"], ...property.anyOf[0].enum], onChange: swapGpu };
      return (made[key] = field(data, key, label, {
        unit, path: `${path}.${key}`, required: required.includes(key), placeholder: property.default,
        hint: hinted && property.description.replaceAll("`", ""),
        type: key === "name" ? "text" : type === "boolean" ? "flag" : "value",
        choices: key !== "type" && property.enum?.map((word) => [word === property.default && data[key] !== word ? "" : word, word]),
        onChange: key === "dims" ? (sides) => /^\d+(\s*[,x×* ]\s*\d+)+$/.test(sides) && (data.dims = String(sides).match(/\d+/g).map(Number)) : null,
        ...gpus,
      }));
    };
    const keys = Object.keys(properties).filter((key) => !["id", "kernels", ...without].includes(key));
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
export function locate({ code, details, message, remediation }) {
  if (code === "VAL_PORTS_INSUFFICIENT" && !remediation.includes("switches")) return "node.gpu_ports";
  if (message.startsWith("fabric.links")) return "fabric.links";
  const path = AT[code] ?? details.field ?? message.match(/: ([a-z_]+(?:[.[][\w.[\]]+)?): /)?.[1];
  return path === "gpu_total" ? "nodes" : path?.replace(/\[(\d+)\]/g, ".$1");
}
