// A job's log, events, artifacts and inputs.

import { all, can, get, send } from "../lib/api.js";
import { button } from "../lib/dialogs.js";
import { h, update } from "../lib/dom.js";
import { yaml } from "../lib/files.js";
import { clock, moment, size } from "../lib/format.js";
import { ask, field } from "../lib/forms.js";
import { refresh } from "../lib/router.js";
import { action, card, empty, pairs, table } from "../lib/widgets.js";
import { hasEnded } from "./jobs.js";
import { manifestsOf } from "./new-scenario.js";
import { drawing } from "./pod-drawing.js";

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
  async function keep() {
    const body = { keep_days: 90 };
    const content = field(body, "keep_days", "Days from now", { required: true, wide: true });
    if (await ask("Keep the artifacts", content, "Keep", () => send("PATCH", path, { body }))) refresh();
  }
  const href = (name) => `/v1${path}/artifacts/${name.split("/").map(encodeURIComponent).join("/")}`;
  return card("Artifacts", {
    about: job.expires_at && `They are kept until ${moment(job.expires_at)}.`,
    actions: [
      job.status === "succeeded" && action(`/v1/results/${job.id}/report`, "Open the report alone"),
      hasEnded(job) && can("editor") && button("Keep longer", keep),
    ],
  }, !artifacts.length ? empty(hasEnded(job) ? "It left none." : "They appear when the job ends.") : table("Artifacts", [
    ["File", ({ name }) => h("a", { href: href(name), download: "" }, name), "name"],
    ["SHA-256", (artifact) => h("code", artifact.sha256), "optional"],
    ["Size", (artifact) => size(artifact.size_bytes), "figure"],
  ], artifacts));
}

export async function inputsTab(view, job) {
  const { manifests, name, ...request } = job.request;
  const rows = Object.entries({ id: job.id, ...request, digest: job.summary?.digest }).filter(([, value]) => value != null);
  const texts = job.kind === "scenario" ? await manifestsOf(job.id) : {};
  return [
    card("Request", {}, pairs(rows.map(([key, value]) => [key, [value].flat().join(", ")]))),
    job.pod && card("Pod", { about: "As it was at submission." }, h("div.fields.two", drawing(job.pod), listing("Pod file", yaml(job.pod)))),
    Object.entries(texts).map(([file, text]) => card(file, {}, listing(file, text))),
  ];
}
