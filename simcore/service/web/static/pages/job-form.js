// What the forms for a run, a scenario, a plan and a study share.

import { Refused, all, constant, create, get, problem, send, url } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { checker, field, form, mark, outcome, submit } from "../lib/forms.js";
import { jobNamer } from "../lib/names.js";
import { go } from "../lib/router.js";
import { badge, card, heading, link, problems, waiting, warnings } from "../lib/widgets.js";
import { LABELS } from "../lib/words.js";
import { FORMS } from "./jobs.js";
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
    models: presets.models,
    pods: [...pods, ...presets.pods],
    workloads: [...workloads, ...presets.workloads],
    podChoices: podChoices(pods, presets),
    workloadChoices: grouped(workloads, presets.workloads, "Bundled", ranksText),
  };
}

export const requestField = (request, key, settings) => field(request, key, LABELS[key], settings);

export const modeField = (request) => requestField(request, "mode", { choices: [["push", "Push (stores)"], ["pull", "Pull (loads)"]] });

export const engineFields = (request) => [
  requestField(request, "engine", { choices: [["rate", "Rate"], ["line", "Line"]], hint: "Line moves every memory line, and is far slower." }),
  requestField(request, "seed", { placeholder: 0, hint: "The same seed gives the same result." }),
];

// For a change that no field of the form has made.
export const edit = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

const GUIDE = {
  study: "Which pod should we buy? Several pods against several models, with your prices.",
  plan: "How is a model best run on one pod?",
  run: "How fast is one workload on one pod, and what limits it?",
  scenario: "Kubernetes jobs on a cluster: who waits, and who gets NVLink?",
};

// A pod's fields are not on these pages.
const toPod = (remedy) =>
  (/\b[Ss]et (nodes|switches|limits|(node|switch|link|fabric|scale_out)\.)/.test(remedy) ? `${remedy} To change a pod, press “Change a copy of this pod”.` : remedy);
const withWayToPod = (error) => ({ ...error, remediation: toPod(error.remediation) });

// `build` gives the request, or throws. `usualName` gives its name if it has none, and `locate` an error's field.
export function jobForm(view, { kind, original, body, side, build, usualName, locate, edited = false }) {
  const verdict = h("div.stack", { role: "status" });
  let last; // the request that was checked last, and the verdict
  async function validate() {
    const body = build();
    if (last?.text !== JSON.stringify(body)) last = { text: JSON.stringify(body), verdict: await send("POST", "/runs/validate", { body }) };
    return last.verdict;
  }
  const check = checker(validate, ({ valid, errors, warnings: remarks, points, refusal }) => {
    if (refusal?.status === 404) errors = [problem(refusal.message, "It has been deleted. Choose another.")];
    errors = errors.map(withWayToPod);
    remarks = remarks?.map((text) => (text.includes(" cannot run on ") ? toPod(text) : text));
    const others = mark(body, errors, locate);
    const marked = errors.length - others.length;
    const unknown = refusal?.status === 429 || refusal?.status >= 500;
    update(verdict,
      h("p", badge(valid ? "valid" : unknown ? "not checked" : "invalid"), " ", points && `${plural(points, "point")}. `,
        valid && (remarks.length ? `With ${plural(remarks.length, "warning")}.` : "Ready to submit."), marked > 0 && `${plural(marked, "problem")}, marked in the form.`),
      problems(others), warnings(remarks));
  }, view.signal, kind === "run" ? 250 : 600);
  function changed() {
    update(verdict, waiting("Checking…"));
    check();
  }
  body.addEventListener("input", () => {
    edited = true;
    changed();
  });
  // The few choices of a run or a plan are quickly made again.
  view.isDirty = () => edited && (kind === "scenario" || kind === "study");
  changed();

  // A submission does not compile a run, as its validation does.
  async function refuseInvalid() {
    const { errors } = await validate();
    if (!errors.length) return;
    last = null; // its cause may lie elsewhere, as in a full storage
    throw new Refused(422, errors.map(withWayToPod));
  }
  const nameFor = jobNamer();
  async function work() {
    const request = build();
    if (kind === "run") await refuseInvalid();
    const made = await create("/runs", { ...request, name: request.name ?? (await nameFor(usualName())) });
    go(url(`#/jobs/${made.id}`, { baseline: original?.status === "succeeded" && kind === "run" ? original.id : null }));
  }
  const above = kind === "plan" || kind === "study" ? link("#/studies", "Studies") : link("#/jobs", "Jobs");
  return [
    heading(original ? `Clone of ${original.name}` : `New ${kind}`, { above }),
    !original && h("nav.guide", { "aria-label": "Which kind of job" }, Object.entries(GUIDE).map(([other, text]) =>
      h("a", { href: FORMS[other], "aria-current": other === kind && "page" }, h("strong", other), h("span.hint", text)))),
    form(work, h("div.split", body,
      h("div.side", card("Validation", {}, side, verdict, outcome(), h("div.actions", submit(`Submit the ${kind}`))))), locate),
  ];
}
