import { can, constant, get, url } from "../lib/api.js";
import { moment, percent, whole } from "../lib/format.js";
import { action, card, empty, heading, link, pager, table, tabs } from "../lib/widgets.js";
import { TOPOLOGIES, gpuRate, gpuTotal, hasRails, linkText } from "./pod-drawing.js";

export const podsHeading = (tab) => [
  heading("Pods", {
    below: "Nodes of GPUs, and the links and switches between them.",
    actions: can("editor") && action("#/pods/new", "New pod", "primary"),
  }),
  tabs("Pods and models", tab, [["pods", "Pods", "#/pods"], ["models", "Node, switch and link models", "#/pods/models"]]),
];

const podTable = (label, pods, last) => table(label, [
  ["Name", (pod) => link(`#/pods/${pod.id}`, pod.name), "name"],
  ["GPUs", ({ spec }) => whole(gpuTotal(spec)), "figure"],
  ["Fabric", ({ spec: { fabric } }) => (fabric ? TOPOLOGIES[fabric.topology ?? "rails"] : "One hop"), "figure optional"],
  ["Switches", ({ spec }) => whole(hasRails(spec) ? spec.switches : null), "figure optional"],
  ["Link", ({ spec }) => linkText(spec.link), "figure optional"],
  ["GB/s a GPU", ({ spec }) => whole(gpuRate(spec)), "figure"],
  ["Software", software, "figure optional"],
  last,
  can("editor") && ["Use", (pod) => link(url("#/jobs/new", { pod: pod.id }), "Run"), "figure"],
], pods);

function software({ spec: { runtime, calibration } }) {
  if (!runtime) return "Ideal";
  if (calibration) return `Calibrated, median error ${percent(calibration.median_error_pct / 100)}`;
  return "Not calibrated";
}

export async function podsPage(view) {
  const [page, presets] = await Promise.all([get("/scaleup/pods", { cursor: view.query.cursor }), constant("/presets")]);
  return [
    podsHeading("pods"),
    card("Your team's", {},
      page.items.length
        ? podTable("Your team's pods", page.items, ["Saved", (pod) => moment(pod.updated_at), "figure optional"])
        : empty("No pods yet. Open a preset below to change it, or to import a pod file."),
      pager(view, page)),
    card("Presets", { about: "Published systems, and pods of the UALink class. Open one to start from it." },
      podTable("Presets", presets.pods)),
  ];
}
