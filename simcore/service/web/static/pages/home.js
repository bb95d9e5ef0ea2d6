import { can, constant, create, get } from "../lib/api.js";
import { button } from "../lib/dialogs.js";
import { h, update } from "../lib/dom.js";
import { jobNamer } from "../lib/names.js";
import { go } from "../lib/router.js";
import { action, card, empty, heading, link, note } from "../lib/widgets.js";
import { FORMS, jobTable, newJobActions } from "./jobs.js";
import { drawing } from "./pod-drawing.js";

const EXAMPLES = [
  ["What limits a mixture of experts?", "Dispatch and combine across 8 GPUs.", "ualink-8", "moe"],
  ["How fast is an all-reduce on NVL72?", "On a pod fitted to measured hardware.", "gb200-nvl72", "all-reduce"],
  ["How fast do 144 GPUs train?", "Whole steps of a language model.", "ualink-144", "llm-144"],
];
const STEPS = [
  ["#/pods", "Design a pod", "Start from a preset or a pod file. Every change is checked as you type."],
  ["#/workloads", "Bring a workload", "Upload a Chakra trace or a PyTorch profile, or name a language model."],
  ["#/compare", "Change one thing, and compare", "Clone a run, change its pod, and see what that buys."],
];

export async function homePage(view) {
  const recent = () => get("/runs", { limit: 5 });
  const [{ items }, presets] = await Promise.all([recent(), constant("/presets")]);
  const [list, nameFor] = [h("div", jobTable(items)), jobNamer()];
  if (items.length) view.poll(3000, async () => update(list, jobTable((await recent()).items)));

  const example = ([question, about, pod_id, workload_id]) => {
    const run = async () => {
      const name = await nameFor(`${workload_id} on ${pod_id}`);
      go(`#/jobs/${(await create("/runs", { pod_id, workload_id, mapping: "linear", name })).id}`);
    };
    return h("li", drawing(presets.pods.find((pod) => pod.id === pod_id).spec), h("h3", question), note(about),
      button(`Run ${workload_id} on ${pod_id}`, run));
  };
  return [
    items.length
      ? heading("Overview", { actions: newJobActions() })
      : heading("Try a fabric before you build it", {
          above: h("span.topic", "Welcome"),
          below: "simcore runs a workload on a pod of GPUs, and says how long it takes and what limits it.",
        }),
    items.length > 0 && card("Latest jobs", { actions: action("#/jobs", "All jobs") }, list),
    can("editor") && card("Which pod should we buy?", {
      about: "Choose pods and models, and give your prices. Each model is run in its best way on each pod, and the report names the one to buy.",
      actions: action(FORMS.study, "Start a study", !items.length && "primary"),
    }),
    can("editor")
      ? card(items.length ? "Examples" : "Get a first result", { about: "One click starts a run, and its result opens by itself." },
          h("ul.tiles", EXAMPLES.map(example)))
      : !items.length && h("section", empty("Nobody has run anything yet. Your key may read results, but not submit.")),
    can("editor") && card("Then make it yours", {},
      h("ol.steps", STEPS.map(([href, title, text]) => h("li", h("h3", link(href, title)), note(text))))),
  ];
}
