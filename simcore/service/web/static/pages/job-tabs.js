// A job's log, events, artifacts and inputs.

import { all, get } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { yaml } from "../lib/files.js";
import { clock, size } from "../lib/format.js";
import { action, card, empty, pairs, table } from "../lib/widgets.js";
import { hasEnded } from "./jobs.js";
import { manifestsOf } from "./new-scenario.js";
import { sketchInto } from "./pod-drawing.js";

const listing = (label, text) => h("pre.listing", { tabindex: 0, role: "group", "aria-label": label }, text);

export async function logTab(view, job) {
  const log = listing("Log");
  log.dataset.empty = hasEnded(job) ? "It wrote nothing." : "Nothing yet.";
  let offset = 0;
  async function more() {
    const piece = await get(`/runs/${job.id}/logs`, { offset });
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
    if (piece.text) log.append(piece.text);
    if (following) log.scrollTop = log.scrollHeight;
    offset = piece.next_offset;
    return piece.complete;
  }
  if (!(await more())) view.poll(1000, more);
  return card("Log", {}, log);
}

export async function eventsTab(view, job) {
  const list = h("div");
  const draw = async () => update(list, table("Events", [
    ["Time", (event) => clock(event.ts)],
    ["Event", (event) => h("code", event.event)],
    ["Message", (event) => event.meta.message, "long"],
  ], await all(`/runs/${job.id}/events`)));
  await draw();
  if (!hasEnded(job)) view.poll(2000, draw);
  return card("Events", {}, list);
}

export async function artifactsTab(view, job) {
  const path = `/runs/${job.id}`;
  const { items: artifacts } = await get(`${path}/artifacts`);
  const href = (name) => `v1${path}/artifacts/${name.split("/").map(encodeURIComponent).join("/")}`;
  return card("Artifacts", {
    actions: job.status === "succeeded" && action(`v1/results/${job.id}/report`, "Open the report alone"),
  }, !artifacts.length ? empty(hasEnded(job) ? "It left none." : "They appear when the job ends.") : table("Artifacts", [
    ["File", ({ name }) => h("a", { href: href(name), download: "" }, name), "name"],
    ["SHA-256", (artifact) => h("code", artifact.sha256), "optional"],
    ["Size", (artifact) => size(artifact.size_bytes), "figure"],
  ], artifacts));
}

export async function inputsTab(view, job) {
  const { manifests, name, plan, study, files, ...request } = job.request;
  const given = plan ? { pod_id: request.pod_id, mode: request.mode, ...plan } : study ? { resume_id: request.resume_id } : request;
  const rows = Object.entries({ id: job.id, ...given, digest: job.summary?.digest }).filter(([, value]) => value != null);
  const texts = (job.kind === "scenario" && (await manifestsOf(job.id))) || (study ? { "Study file": yaml(study) } : {});
  const sketch = h("div");
  await sketchInto(sketch, job.pod);
  return [
    card("Request", {}, pairs(rows.map(([key, value]) => [key, [value].flat().join(", ")]))),
    job.pod && card("Pod", { about: "As it was at submission." }, h("div.fields.two", sketch, listing("Pod file", yaml(job.pod)))),
    Object.entries(texts).map(([file, text]) => card(file, {}, listing(file, text))),
  ];
}
