// Jobs of every kind, in one list.

import { can, get, url } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { NOTHING, capital, day, moment, percent, time, whole } from "../lib/format.js";
import { checker, field } from "../lib/forms.js";
import { amend } from "../lib/router.js";
import { action, badge, empty, failure, heading, link, note, pager, table } from "../lib/widgets.js";
import { inPageWords } from "../lib/words.js";

const STATUSES = ["pending", "starting", "running", "succeeded", "failed", "cancelled"];
export const FORMS = { run: "#/jobs/new", scenario: "#/jobs/new-scenario", plan: "#/studies/new-plan", study: "#/studies/new" };
export const hasEnded = (job) => STATUSES.indexOf(job.status) > 2;
export const hasExpired = (job) => Boolean(job.expires_at) && new Date(job.expires_at) < new Date();

// The list that was last seen, with its filters. A job's page leads back to it.
export const lastList = { hash: "#/jobs" };

export const newJobActions = () =>
  can("editor") && [action(FORMS.scenario, "New scenario"), action(FORMS.study, "New study"), action(FORMS.run, "New run", "primary")];

export const progressBar = (job) => h("progress", { value: job.progress, max: 1, "aria-label": `Progress of ${job.name}` });

export const phasesText = (summary) =>
  Object.entries(summary.jobs).map(([phase, count]) => `${count} ${phase.toLowerCase()}`).join(", ");

function finding(job) {
  if (job.status === "running" && !job.reason) return h("div.meter", progressBar(job), percent(job.progress));
  if (!job.summary) return h("span.clamp", inPageWords(job.message));
  return h("span.clamp", job.kind === "scenario" ? `Jobs: ${phasesText(job.summary)}` : job.summary.verdict.split(job.kind === "run" ? /[.;] / : ". ")[0].replace(/\.$/, ""));
}

export const jobTable = (jobs, { label = "Jobs", figures = true, last } = {}) => table(label, [
  ["Name", (job) => [link(`#/jobs/${job.id}`, job.name), h("span.hint", `${capital(job.kind)} · ${moment(job.created_at)}`)], "name"],
  ["Status", (job) => badge(job.status)],
  ["Finding", finding, "optional finding"],
  figures && ["Simulated", (job) => (job.sim_time_us ? time(job.sim_time_us) : NOTHING), "figure optional"],
  figures && ["Tokens/s", (job) => whole(job.summary?.tokens_per_sec), "figure optional"],
  ["Kept until", (job) => (hasExpired(job) ? "Removed" : job.expires_at ? day(job.expires_at) : NOTHING), "figure optional"],
  last,
], jobs);

export async function jobsPage(view) {
  const filters = { search: view.query.search, kind: view.query.kind, status: view.query.status };
  const load = () => get("/runs", { ...filters, search: filters.search?.trim(), cursor: view.query.cursor, limit: 20 });
  const [list, pages, comparing] = [h("div"), h("div"), h("div.compare", { role: "status" })];
  const ticked = new Map(); // when each was submitted, by id
  lastList.hash = view.hash;

  function drawComparing() {
    const [a, b] = [...ticked.keys()].sort((x, y) => new Date(ticked.get(x)) - new Date(ticked.get(y)));
    update(comparing, ticked.size === 2 ? action(url("#/compare", { a, b }), "Compare the two", "primary") : note("Tick two runs to compare them."));
  }
  function tickBox(job) {
    const onchange = ({ target }) => {
      if (target.checked) ticked.set(job.id, job.created_at);
      else ticked.delete(job.id);
      drawComparing();
    };
    const box = h("input", { type: "checkbox", "aria-label": `Compare ${job.name}`, "data-key": job.id, onchange });
    box.checked = ticked.has(job.id);
    return job.kind === "run" && job.status === "succeeded" && !hasExpired(job) && box;
  }
  function draw(page) {
    if (page.refusal) return update(list, failure(page.refusal));
    const none = Object.values(filters).some(Boolean) || view.query.cursor
      ? empty("No job passes these filters.", action("#/jobs", "Show all"))
      : empty("No jobs yet.", can("editor") && action("#/", "Start with an example"));
    update(list, page.items.length ? jobTable(page.items, { last: ["Compare", tickBox, "figure"] }) : none);
    update(pages, pager(view, page));
  }
  draw(await load());
  drawComparing();
  view.poll(2000, async () => {
    const [asked, page] = [view.hash, await load()];
    if (asked === view.hash) draw(page);
  });

  const reload = checker(load, draw, view.signal, 200);
  function onChange() {
    amend((lastList.hash = url("#/jobs", filters)));
    reload();
  }
  const filter = (key, values) => field(filters, key, capital(key), { choices: [["", "Any"], ...values.map((value) => [value, capital(value)])], onChange });
  return [
    heading("Jobs", { below: "Runs, scenarios, plans and studies, the newest first.", actions: newJobActions() }),
    h("section",
      h("div.filters", { role: "search" }, field(filters, "search", "Search by name", { type: "text", onChange }),
        filter("kind", Object.keys(FORMS)), filter("status", STATUSES), comparing),
      list, pages),
  ];
}
