import { Refused, problem } from "../lib/api.js";
import { h, swap } from "../lib/dom.js";
import { picker, readText } from "../lib/files.js";
import { choice, field, fields, folded, named } from "../lib/forms.js";
import { resumed, sideTrip } from "../lib/side-trips.js";
import { card, note, warnings } from "../lib/widgets.js";
import { LABELS } from "../lib/words.js";
import { choices, edit, engineFields, jobForm, modeField, requestField } from "./job-form.js";
import { gpuTotal, sketchInto } from "./pod-drawing.js";

const ALGORITHMS = ["auto", "ring", "direct", "halving_doubling", "tree", "switch"];
const MAPPINGS = [
  ["linear", "Linear", "Rank i runs on GPU i."], ["list", "A list or a file", "You give each rank's GPU."],
  ["best", "The best found", "Several are tried first."],
];
const USUAL = { algorithm: "auto", engine: "rate", seed: 0, seeds: 1, until: null, processes: null };

// A YAML or JSON list of GPUs, or bare numbers.
function readMapping(text = "") {
  const bare = text.replace(/#.*|^(---|\.\.\.)\s*$|^\s*- /gm, "").trim().replace(/^\[([^]*)\]$/, "$1");
  const items = bare.trim().replace(/,$/, "").split(/\s*,\s*|\s+/);
  const numbers = items.map((item) => item.match(/^(["']?)(-?\d+)(\.0+)?\1$/)?.[2]);
  const wrong = numbers.indexOf(undefined);
  if (wrong < 0) return numbers.map(Number);
  const cause = bare ? `Rank ${wrong} has “${items[wrong].slice(0, 40)}”, which is no GPU's number.` : "The list is empty.";
  throw new Refused(0, [problem(cause, "List the GPU of each rank in turn, as in 0, 8, 1, 9.", "mapping")]);
}

function firstState(query, original, pods, workloads) {
  const { mapping, flows, ...earlier } = original?.request ?? {};
  const request = { ...USUAL, mode: query.mode ?? "push" };
  for (const key of [...Object.keys(request), "pod_id", "workload_id"]) request[key] = earlier[key] ?? request[key];
  request.workload_id = query.workload ?? request.workload_id ?? "moe";
  const ranks = workloads.find((workload) => workload.id === request.workload_id)?.ranks ?? 8;
  const fitting = pods.find((pod) => pod.id.startsWith("ualink") && gpuTotal(pod.spec) >= ranks);
  request.pod_id = query.pod ?? request.pod_id ?? (fitting ?? pods.at(-1)).id;
  const placing = Array.isArray(mapping) ? { kind: "list", text: mapping.join(", ") } : { kind: mapping ?? "linear" };
  return { request, placing, flows: original?.pod.fabric ? Boolean(flows) : true };
}

export async function newRunPage(view) {
  const { original, pods, workloads, podChoices, workloadChoices } = await choices(view);
  const state = resumed(view) ?? firstState(view.query, original, pods, workloads);
  const { request, placing } = state;
  const [sketch, aboutPod, list] = [h("div"), h("div.stack"), h("div.stack")];
  const chosen = (things, key) => things.find((thing) => thing.id === request[key]);
  const trip = (text, path, query, key) => sideTrip(view, state, text, path, query, (made) => (request[key] = made.id));

  function drawPod() {
    const pod = chosen(pods, "pod_id");
    const drifted = original && request.pod_id === original.request.pod_id && JSON.stringify(pod?.spec) !== JSON.stringify(original.pod);
    sketchInto(sketch, pod?.spec);
    swap(aboutPod,
      note(pod && [trip("Change a copy of this pod", "#/pods/new", { from: pod.id }, "pod_id"), " · "],
        trip("Upload a trace", "#/workloads/upload", {}, "workload_id"), " · ", trip("Use a language model", "#/workloads/llm", {}, "workload_id")),
      pod?.spec.fabric && requestField(state, "flows", { type: "flag", hint: "So that each link lists its flows. The first million are kept." }),
      drifted && warnings([[
        `It has been ${pod ? "changed" : "deleted"} since the original run. `, trip("Restore it as a new pod", "#/pods/new", { run: original.id }, "pod_id"), ".",
      ]], "This is not the original's pod"));
  }
  function drawList() {
    const load = async ([file]) => {
      placing.text = await readText(file);
      drawList();
      edit(list);
    };
    swap(list, placing.kind === "list" ? [
      field(placing, "text", "GPU of each rank, counted from 0", { type: "lines", path: "mapping", wide: true, placeholder: "0, 8, 1, 9" }),
      h("div", picker("Load a mapping file", load)),
    ] : h("div", { "data-field": "mapping" }, h("div.errors")));
  }
  drawPod();
  drawList();

  const body = h("div",
    card("What to run", {},
      h("div.fields.two",
        requestField(request, "pod_id", { choices: podChoices, onChange: drawPod }),
        requestField(request, "workload_id", { choices: workloadChoices }),
        modeField(request),
        requestField(request, "name", { type: "text", placeholder: "The workload on the pod" })),
      aboutPod),
    card(LABELS.mapping, {}, choice(placing, "kind", "Which GPU each rank runs on", MAPPINGS, drawList), list),
    h("section", folded("Advanced", "Algorithm, engine, seeds and a stop time", request, USUAL, fields(
      requestField(request, "algorithm", { choices: ALGORITHMS }),
      engineFields(request),
      requestField(request, "seeds", { placeholder: 1, hint: "If the workload has jitter, several give a comparison its confidence intervals." }),
      requestField(request, "until", { type: "text", placeholder: "The end", hint: "A simulated time, as in 500ms." }),
      requestField(request, "processes", { placeholder: 1, hint: "The result is the same." })))));

  function usualName() {
    const { mode, engine, algorithm, seed } = request;
    const traits = [mode !== "push" && mode, engine !== "rate" && engine, algorithm !== "auto" && algorithm, seed && `seed ${seed}`];
    return [`${chosen(workloads, "workload_id")?.name} on ${chosen(pods, "pod_id")?.name}`, ...traits].filter(Boolean).join(", ");
  }
  return jobForm(view, {
    kind: "run", original, body, side: sketch, usualName,
    build: () => ({
      ...request, flows: state.flows && Boolean(chosen(pods, "pod_id")?.spec.fabric),
      mapping: placing.kind === "list" ? readMapping(placing.text) : placing.kind,
    }),
    locate: (error) => {
      if (error.message.includes(`algorithm ${request.algorithm}`)) return "algorithm";
      if (error.code === "VAL_MAPPING_REQUIRED") return error.details.problem === "too_few_gpus" ? "pod_id" : "mapping";
      return error.code.startsWith("VAL_") ? "pod_id" : named(error);
    },
  });
}
