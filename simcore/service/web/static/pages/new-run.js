import { Refused, problem, url } from "../lib/api.js";
import { h, swap, update } from "../lib/dom.js";
import { picker, readText } from "../lib/files.js";
import { choice, field, fields, named } from "../lib/forms.js";
import { card, link, note, warnings } from "../lib/widgets.js";
import { choices, engineFields, jobForm, modeField } from "./job-form.js";
import { drawing, gpuTotal } from "./pod-drawing.js";

const ALGORITHMS = ["auto", "ring", "direct", "halving_doubling", "tree", "switch"];
const MAPPINGS = [["linear", "Linear", "Rank i runs on GPU i."], ["list", "A list or a file", "You give each rank's GPU."]];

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

export async function newRunPage(view) {
  const { original, pods, workloads, podChoices, workloadChoices } = await choices(view);
  const { manifests, name, mapping, ...earlier } = original?.request ?? {};
  const request = { mode: "push", engine: "rate", algorithm: "auto", ...earlier };
  request.workload_id = view.query.workload ?? request.workload_id ?? "moe";
  const ranks = workloads.find((workload) => workload.id === request.workload_id)?.ranks ?? 8;
  const fitting = (fits) => pods.find((pod) => pod.id.startsWith("ualink") && fits(gpuTotal(pod.spec)));
  request.pod_id = view.query.pod ?? request.pod_id ?? (fitting((gpus) => gpus >= ranks) ?? pods.at(-1)).id;
  const placing = Array.isArray(mapping) ? { kind: "list", text: mapping.join(", ") } : { kind: "linear" };
  const [sketch, aboutPod, list] = [h("div"), h("div"), h("div.stack")];

  function drawPod() {
    const pod = pods.find((design) => design.id === request.pod_id);
    const copy = (query) => url("#/pods/new", { ...query, clone: original?.id, workload: request.workload_id });
    const drifted = original && request.pod_id === earlier.pod_id && JSON.stringify(pod?.spec) !== JSON.stringify(original.pod);
    update(sketch, pod && drawing(pod.spec));
    update(aboutPod,
      pod && note(link(copy({ from: pod.id }), "Change a copy of this pod"), " · ", link("#/workloads/upload", "Upload a trace")),
      drifted && warnings([[
        `It has been ${pod ? "changed" : "deleted"} since the original run. `, link(copy({ run: original.id }), "Restore it as a new pod"), ".",
      ]], "This is not the original's pod"));
  }
  function drawList() {
    const load = async ([file]) => {
      placing.text = await readText(file);
      drawList();
      list.dispatchEvent(new Event("input", { bubbles: true }));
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
        field(request, "pod_id", "Pod", { choices: podChoices, onChange: drawPod }),
        field(request, "workload_id", "Workload", { choices: workloadChoices, onChange: drawPod }),
        modeField(request),
        field(request, "name", "Name", { type: "text", placeholder: "The workload on the pod" })),
      aboutPod),
    card("Mapping", {}, choice(placing, "kind", "Which GPU each rank runs on", MAPPINGS, drawList), list),
    h("section", h("details.block", h("summary", h("strong", "Advanced"), h("span.subject", "Algorithm, engine, seeds and a stop time")), fields(
      field(request, "algorithm", "Collective algorithm", { choices: ALGORITHMS }),
      engineFields(request),
      field(request, "seeds", "Number of seeds", { placeholder: 1, hint: "Several give a comparison its confidence intervals." }),
      field(request, "until", "Stop at", { type: "text", placeholder: "The end", hint: "A simulated time, as in 500ms." }),
      field(request, "processes", "Processes", { placeholder: 1, hint: "The result is the same." })))));

  return jobForm(view, {
    kind: "run", original, body, side: sketch,
    build: () => ({ ...request, mapping: placing.kind === "list" ? readMapping(placing.text) : "linear" }),
    locate: (error) => {
      if (error.code === "VAL_MAPPING_REQUIRED") return error.details.problem === "too_few_gpus" ? "pod_id" : "mapping";
      return error.code.startsWith("VAL_") ? "pod_id" : named(error);
    },
  });
}
