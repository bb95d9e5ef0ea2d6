// One run or scenario, from its submission to its result.

import { can, get, send, url } from "../lib/api.js";
import { button, confirm } from "../lib/dialogs.js";
import { h, say, update } from "../lib/dom.js";
import { capital, moment, percent, seconds, time, wait, whole } from "../lib/format.js";
import { ask, field } from "../lib/forms.js";
import { report } from "../lib/report.js";
import { go, refresh } from "../lib/router.js";
import { action, badge, card, failure, figures, heading, link, note, problems, tabs } from "../lib/widgets.js";
import { artifactsTab, eventsTab, inputsTab, logTab } from "./job-tabs.js";
import { hasEnded, progressBar } from "./jobs.js";
import { scenarioResult } from "./scenario.js";

const STAGES = ["orchestration", "preprocessing", "engine", "publish"];

function actions(view, job) {
  const path = `/runs/${job.id}`;
  async function cancel() {
    if (!(await confirm(`Cancel ${job.name}?`, "It stops, and its log is kept.", "Cancel the job", "Let it go on"))) return;
    await send("POST", `${path}/cancel`);
    refresh();
  }
  async function remove() {
    if (!(await confirm(`Delete ${job.name}?`, "Its result, log and artifacts go too, for everyone.", "Delete"))) return;
    await send("DELETE", path);
    say(`Deleted ${job.name}.`);
    go("#/jobs", { replace: true });
  }
  async function rename() {
    const body = { name: job.name };
    const content = field(body, "name", "Name", { type: "text", required: true, wide: true });
    if (await ask("Rename the job", content, "Rename", () => send("PATCH", path, { body }))) refresh();
  }
  const { baseline } = view.query;
  return [
    job.kind === "run" && job.status === "succeeded" && (baseline
      ? action(url("#/compare", { a: baseline, b: job.id }), "Compare with the original", "primary")
      : action(url("#/compare", { a: job.id }), "Compare")),
    can("editor") && [
      action(url(job.kind === "run" ? "#/jobs/new" : "#/jobs/new-scenario", { clone: job.id }), "Clone and modify"),
      button("Rename", rename),
      hasEnded(job) ? button("Delete", remove) : button("Cancel the job", cancel),
    ],
  ];
}

function standing(job) {
  if (job.errors.length) return card("It failed", {}, problems(job.errors));
  if (hasEnded(job)) return null;
  const title = { pending: "Waiting to start", starting: "Starting", running: "Simulating" }[job.status];
  return card(title, {},
    job.message && h("p", h("code", job.reason), " ", job.message),
    h("div.meter", progressBar(job), percent(job.progress)),
    job.sim_time_us > 0 && note(`${time(job.sim_time_us)} of simulated time so far.`),
    job.time_left_s != null && note(`About ${wait(job.time_left_s)} left.`),
    job.attempts > 1 && note(`This is attempt ${job.attempts}: an earlier process was killed.`));
}

function stages({ timings_s }) {
  const known = STAGES.filter((stage) => stage in timings_s);
  const total = known.reduce((sum, stage) => sum + timings_s[stage], 0);
  return known.length > 0 && h("div.stages",
    h("strong", `Took ${seconds(total)}`),
    h("div.parts", known.map((stage) => h(`span.${stage}`, { style: { flexGrow: timings_s[stage] / total } }))),
    h("ul", known.map((stage) => h(`li.${stage}`, `${capital(stage)} `, h("strong", seconds(timings_s[stage]))))));
}

function runResult(view, { id, summary }) {
  const [headline, ...rest] = summary.verdict.split(/(?<=\.) /);
  return report(view, `/results/${id}/report`, [
    h("h2.headline", headline.replace(/\.$/, "")),
    h("p.detail", rest.join(" ")),
    figures([
      ["Simulated time", time(summary.sim_time_us)],
      summary.tokens_per_sec && ["Tokens/s", whole(summary.tokens_per_sec)],
      ["Completion p99", time(summary.completion_us.p99), `median ${time(summary.completion_us.p50)}`],
    ]),
  ]);
}

export async function jobPage(view, id, tab) {
  const job = await get(`/runs/${id}`);
  const TABS = { result: job.kind === "run" ? runResult : scenarioResult, log: logTab, events: eventsTab, artifacts: artifactsTab, inputs: inputsTab };
  if (job.status !== "succeeded") delete TABS.result;
  if (!TABS[tab]) [tab] = Object.keys(TABS);

  const [state, status] = [h("div", standing(job)), h("span", { role: "status" }, badge(job.status))];
  if (!hasEnded(job))
    view.poll(700, async () => {
      const now = await get(`/runs/${id}`);
      if (view.signal.aborted) return true;
      update(status, badge(now.status));
      update(state, standing(now));
      if (!hasEnded(now)) return false;
      say(`${now.name}: ${now.status}.`);
      return refresh().then(() => true);
    });

  const { mode, seed } = job.request;
  const facts = [capital(job.kind), job.workload_name, job.pod?.name, mode, `seed ${seed}`, moment(job.created_at)];
  const content = await Promise.resolve(TABS[tab](view, job)).catch((error) => h("section", failure(error)));
  return [
    heading(job.name, {
      above: link("#/jobs", "Jobs"),
      below: [status, " ", facts.filter(Boolean).join(" · ")],
      actions: actions(view, job),
    }),
    state,
    stages(job),
    tabs("About this job", tab, Object.keys(TABS).map((key) => [key, capital(key), url(`#/jobs/${id}/${key}`, { baseline: view.query.baseline })])),
    content,
  ];
}
