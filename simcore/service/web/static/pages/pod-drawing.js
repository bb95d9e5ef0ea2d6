// A sketch of a pod, which may be half typed.

import { send } from "../lib/api.js";
import { h, svg, update } from "../lib/dom.js";
import { plural, size, whole } from "../lib/format.js";

const [WIDTH, MOST_NODES, MOST_SWITCHES, MOST_GPUS] = [340, 18, 18, 16];
const isCount = (n) => Number.isInteger(n) && n > 0;

export const TOPOLOGIES = {
  rails: "Rails", leaf_spine: "Leaves and spines", racks: "Racks", mesh: "Full mesh", torus: "Torus", graph: "Your own graph",
};
export const hasRails = ({ fabric }) => !["mesh", "torus", "graph"].includes(fabric?.topology);

// Null for a torus or a graph.
export function gpuRate(pod) {
  const links = hasRails(pod) ? pod.switches : pod.fabric.topology === "mesh" && pod.nodes * pod.node.gpu_count - 1;
  return links ? (links * pod.link.lanes * pod.link.lane_rate_gbps) / 8 : null;
}

export function gpuTotal({ nodes, node, scale_out }) {
  const pods = scale_out?.pods ?? 1;
  return (Array.isArray(pods) ? pods.reduce((a, b) => a + b, 0) : pods * nodes) * node.gpu_count;
}

export const linkText = ({ lanes, lane_rate_gbps }) => `${lanes} × ${lane_rate_gbps} Gb/s`;

// Any topology but rails is laid out by the service, from the wires that it would simulate.
export async function sketchInto(box, pod) {
  const asked = (box.asked = Symbol());
  const { topology, buffer_B: buffer, max_loads: loads } = pod?.fabric ?? {};
  const picture = (topology ?? "rails") === "rails" ? pod && drawing(pod) : await send("POST", "/scaleup/pods/sketch", { body: pod })
    .then((sketch) => wiring(pod, sketch), () => h("p.sketch.note", "The wiring is drawn once the pod is valid."));
  const facts = pod?.fabric && [
    TOPOLOGIES[topology ?? "rails"], `buffer ${typeof buffer === "number" ? size(buffer) : (buffer ?? "as usual")}`,
    `window ${typeof loads === "number" ? plural(loads, "load") : (loads ?? "as usual")}`,
  ];
  if (box.asked === asked) update(box, picture, facts && h("p.hint.caption", facts.join(" · ")));
}

function wiring(pod, { width, height, gpu_size: side, gpus, switches, wires, is_whole }) {
  const isFaulty = (gpu) => pod.faults?.some((fault) => fault.gpu === gpu);
  const others = !is_whole ? "; alike switches and wires are drawn as one" : switches.length ? ` and ${plural(switches.length, "switch", "switches")}` : "";
  const about = plural(gpus.length, "GPU") + others;
  return h("div",
    svg("svg.sketch.wiring", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": about },
      svg("path.wires", { opacity: Math.min(0.7, 8 / Math.sqrt(wires.length)), d: wires.map((wire) => `M${wire.join("L")}`).join("") }),
      gpus.map(([x, y], gpu) => svg(isFaulty(gpu) ? "rect.gpu.faulty" : "rect.gpu", { x: x - side / 2, y: y - side / 2, width: side, height: side, rx: 2 })),
      switches.map(([cx, cy]) => svg("circle.switch", { cx, cy, r: switches.length > 40 ? 8 : 17 }))),
    h("p.hint.caption", about));
}

export function drawing(pod) {
  const { nodes, switches } = pod;
  const gpus = pod.node.gpu_count;
  if (![nodes, switches, gpus].every(isCount))
    return h("p.sketch.note", "The drawing needs whole numbers of nodes, GPUs and switches.");
  const row = (count, most, widest) => {
    const shown = Math.min(count, most);
    const pitch = Math.min(WIDTH / shown, widest);
    return Array.from({ length: shown }, (_, i) => ({ x: WIDTH / 2 + (i - (shown - 1) / 2) * pitch, width: pitch * 0.86 }));
  };
  const [tops, bottoms] = [row(switches, MOST_SWITCHES, 72), row(nodes, MOST_NODES, 160)];
  const squares = Math.min(gpus, MOST_GPUS);
  const columns = Math.min(squares, Math.max(2, Math.floor(bottoms[0].width / 14)));
  const rows = Math.ceil(squares / columns);
  const cell = Math.min(16, (bottoms[0].width - 3) / columns, 36 / rows);
  const faults = pod.faults ?? [];
  const isDown = (rail) => faults.some((fault) => fault.rail_down === rail);
  const more = (count, most) => (count > most ? ` (${most} drawn)` : "");
  const above = plural(switches, "switch", "switches") + more(switches, MOST_SWITCHES);
  const below = `${plural(nodes, "node")}${more(nodes, MOST_NODES)} of ${plural(gpus, "GPU")}${more(gpus, MOST_GPUS)}`;
  const rate = gpuRate(pod);

  function node({ x }, index) {
    const left = x - (columns * cell) / 2;
    const gpu = (_, i) =>
      svg(faults.some((fault) => fault.gpu === index * gpus + i) ? "rect.gpu.faulty" : "rect.gpu", {
        x: left + ((i % columns) + 0.1) * cell, y: 96 + (Math.floor(i / columns) + 0.1) * cell,
        width: cell * 0.8, height: cell * 0.8, rx: 1,
      });
    return [
      svg("rect.node", { x: left - 1.5, y: 94, width: columns * cell + 3, height: rows * cell + 4, rx: 3 }),
      Array.from({ length: squares }, gpu),
    ];
  }
  // With few nodes there is room for a wire from each column of GPUs.
  const ends = bottoms.flatMap(({ x }) =>
    nodes > 2 ? x : Array.from({ length: columns }, (_, i) => x + (i - (columns - 1) / 2) * cell));
  const opacity = Math.min(0.7, 4 / Math.sqrt(ends.length * tops.length));
  return svg("svg.sketch", { viewBox: `0 0 ${WIDTH} 156`, role: "img", "aria-label": `${above}; ${below}` },
    tops.map(({ x, width }, rail) => [
      !isDown(rail) && svg("path.wires", { opacity, d: ends.map((end) => `M${x} 38L${end} 94`).join("") }),
      svg(isDown(rail) ? "rect.switch.faulty" : "rect.switch", { x: x - width / 2, y: 21, width, height: 17, rx: 3 }),
    ]),
    bottoms.map(node),
    svg("text", { x: WIDTH / 2, y: 13 }, above, rate > 0 && ` · ${whole(rate)} GB/s a GPU`),
    svg("text", { x: WIDTH / 2, y: 115 + rows * cell }, below));
}
