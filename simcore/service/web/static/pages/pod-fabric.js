// A pod's fabric. The keys of a topology are put by when another is chosen, and come back with it.

import { h, swap } from "../lib/dom.js";
import { picker, readText } from "../lib/files.js";
import { field, fields } from "../lib/forms.js";
import { podLabel } from "../lib/words.js";
import { optional } from "./pod-advanced.js";
import { TOPOLOGIES } from "./pod-drawing.js";

const KEYS = { leaf_spine: ["gpus_per_leaf", "uplinks", "spines"], racks: ["gpus_per_leaf", "uplinks"], torus: ["dims"], graph: ["links"] };
const OF_A_TOPOLOGY = [...new Set(Object.values(KEYS).flat())];
const COLUMNS = ["a", "b", "count", "lanes", "lane_rate_gbps", "delay_ns", "buffer_B"];

function asTable(links) {
  const used = COLUMNS.filter((key) => links.some((link) => link[key] != null));
  const cell = (value) => (/[",;\n\t]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  return [used, ...links.map((link) => used.map((key) => cell(String(link[key] ?? ""))))].map((row) => row.join(",")).join("\n");
}

// Something valid to start from, if the pod's ports allow. A graph starts as the rails.
function firstKeys(topology, { nodes, node, switches }) {
  const gpus = Math.min(nodes * node.gpu_count, 4096) || 2;
  const side = (most) => (gpus % most ? side(most - 1) : most);
  const rails = () => Array.from({ length: Math.min(gpus * switches, 32768) || 0 }, (_, i) => ({ a: `gpu${Math.floor(i / switches)}`, b: `rail${i % switches}` }));
  const across = side(Math.floor(Math.sqrt(gpus)));
  if (topology === "graph") return { links: asTable(rails()) };
  if (topology === "torus") return { dims: [gpus / across, across] };
  return KEYS[topology] && { gpus_per_leaf: Math.ceil(gpus / 2) };
}

export function fabricFields(pod, section, changed) {
  const box = h("div.stack", { "data-field": "fabric" });
  const aside = {};
  function content(_, fabric) {
    const onChange = (topology) => {
      for (const key of OF_A_TOPOLOGY.filter((key) => key in fabric)) {
        aside[key] = fabric[key];
        delete fabric[key];
      }
      const values = { ...firstKeys(topology, pod), ...aside };
      for (const key of KEYS[topology] ?? []) if (key in values) fabric[key] = values[key];
      fabric.topology = topology;
      draw();
      changed();
    };
    const unread = OF_A_TOPOLOGY.filter((key) => !KEYS[fabric.topology]?.includes(key));
    return [
      fields(field({ topology: fabric.topology ?? "rails" }, "topology", podLabel("topology")[0], {
        choices: Object.entries(TOPOLOGIES), path: "fabric.topology", onChange,
      })),
      fabric.topology === "graph" && wires(fabric),
      section("fabric", fabric, { fold: true, without: ["topology", "links", "file", ...unread] }),
    ];
  }
  // The service reads the table, as it would a file.
  function wires(fabric) {
    const shown = { text: Array.isArray(fabric.links) ? asTable(fabric.links) : fabric.links };
    const load = async ([file]) => {
      fabric.links = await readText(file);
      draw();
      changed();
    };
    return [
      field(shown, "text", podLabel("links")[0], {
        type: "lines", rows: 8, wide: true, required: true, path: "fabric.links", onChange: (text) => (fabric.links = text),
        hint: `A row for each wire, under the titles a,b. Any name but gpu0, gpu1, … is a switch. Further columns: ${COLUMNS.slice(2).join(", ")}.`,
      }),
      h("div", picker("Load a table of wires", load)),
    ];
  }
  const make = optional(pod, "fabric", "Simulate each link", {}, changed, content);
  const draw = () => swap(box, make(draw), h("div.errors"));
  draw();
  return box;
}
