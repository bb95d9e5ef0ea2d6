// What the forms for a run and for a scenario share.

import { all, constant, create, get, problem, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { checker, field, form, mark, outcome, submit } from "../lib/forms.js";
import { go } from "../lib/router.js";
import { badge, card, heading, link, problems, waiting, warnings } from "../lib/widgets.js";
import { gpuTotal } from "./pod-drawing.js";
import { ranksText } from "./workloads.js";

const grouped = (uploaded, bundled, title, text) =>
  [["Your team's", uploaded], [title, bundled]].map(([group, items]) => ({
    group, choices: items.map((item) => [item.id, `${item.name} (${text(item)})`]),
  }));

export const podChoices = (pods, presets) =>
  grouped(pods, presets.pods, "Presets", (pod) => plural(gpuTotal(pod.spec), "GPU"));

// What there is to choose from, and the job that `?clone=` names.
export async function choices({ query }) {
  const [presets, pods, workloads, original] = await Promise.all([
    constant("/presets"), all("/scaleup/pods"), all("/workloads"), query.clone && get(`/runs/${encodeURIComponent(query.clone)}`),
  ]);
  return {
    original,
    pods: [...pods, ...presets.pods],
    workloads: [...workloads, ...presets.workloads],
    podChoices: podChoices(pods, presets),
    workloadChoices: grouped(workloads, presets.workloads, "Bundled", ranksText),
  };
}

export const modeField = (request) =>
  field(request, "mode", "Data movement", { choices: [["push", "Push (stores)"], ["pull", "Pull (loads)"]] });

export const engineFields = (request) => [
  field(request, "engine", "Engine", { choices: [["rate", "Rate"], ["line", "Line"]], hint: "Line moves every memory line, and is far slower." }),
  field(request, "seed", "Seed", { placeholder: 0, hint: "The same seed gives the same result." }),
];

const GUIDE = [
  ["run", "#/jobs/new", "Run", "One workload on one pod. Pick it to learn how fast a fabric is, and what limits it."],
  ["scenario", "#/jobs/new-scenario", "Scenario", "Kubernetes jobs on a cluster. Pick it to learn who waits, and who gets NVLink."],
];

// `build` gives the request, or throws. `locate` gives an error's field.
export function jobForm(view, { kind, original, body, side, build, locate, delayMs }) {
  const verdict = h("div.stack", { role: "status" });
  const validate = async () => send("POST", "/runs/validate", { body: build() });
  const check = checker(validate, ({ valid, errors, warnings: remarks, refusal }) => {
    if (refusal?.status === 404) errors = [problem(refusal.message, "It has been deleted. Choose another.")];
    const others = mark(body, errors, locate);
    const marked = errors.length - others.length;
    const unknown = refusal?.status === 429 || refusal?.status >= 500;
    update(verdict,
      h("p", badge(valid ? "valid" : unknown ? "not checked" : "invalid"), " ",
        valid && (remarks.length ? `With ${plural(remarks.length, "warning")}.` : "Ready to submit."), marked > 0 && `${plural(marked, "problem")}, marked in the form.`),
      problems(others), warnings(remarks));
  }, view.signal, delayMs);
  let edited = false;
  function changed() {
    update(verdict, waiting("Checking…"));
    check();
  }
  body.addEventListener("input", () => {
    edited = true;
    changed();
  });
  // A run's few choices are quickly made again. Manifests are not.
  view.isDirty = () => edited && kind === "scenario";
  changed();

  async function work() {
    const made = await create("/runs", build());
    const comparable = original?.status === "succeeded" && kind === "run";
    go(`#/jobs/${made.id}${comparable ? `?baseline=${original.id}` : ""}`);
  }
  return [
    heading(original ? `Clone of ${original.name}` : `New ${kind}`, { above: link("#/jobs", "Jobs") }),
    !original && h("nav.guide", { "aria-label": "Which kind of job" }, GUIDE.map(([guideKind, href, title, text]) =>
      h("a", { href, "aria-current": guideKind === kind && "page" }, h("strong", title), h("span.hint", text)))),
    form(work, h("div.split", body,
      h("div.side", card("Validation", {}, side, verdict, outcome(), h("div.actions", submit(`Submit the ${kind}`))))), locate),
  ];
}
