// One job, from its submission to its result.

import { can, get, url } from "../lib/api.js";
import { button } from "../lib/dialogs.js";
import { h, say, update } from "../lib/dom.js";
import { capital, day, moment, percent, seconds, secondsBetween, time, wait, whole } from "../lib/format.js";
import { report } from "../lib/report.js";
import { refresh } from "../lib/router.js";
import { badge, card, failure, figures, heading, link, note, problems, tabs } from "../lib/widgets.js";
import { inPageWords, speakOfModels } from "../lib/words.js";
import { jobActions, keepLonger } from "./job-actions.js";
import { artifactsTab, eventsTab, inputsTab, logTab } from "./job-tabs.js";
import { hasEnded, hasExpired, lastList, phasesText, progressBar } from "./jobs.js";
import { scenarioResult } from "./scenario.js";
import { pointsTab } from "./studies.js";

const STAGES = ["orchestration", "preprocessing", "engine", "publish"];

function standing(job) {
  if (job.errors.length) return card("It failed", {}, problems(job.errors));
  if (hasEnded(job)) return null;
  const title = { pending: "Waiting to start", starting: "Starting", running: "Simulating" }[job.status];
  return card(title, {},
    job.message && h("p", h("code", job.reason), " ", inPageWords(job.message)),
    h("div.meter", progressBar(job), percent(job.progress)),
    job.sim_time_us > 0 && note(`${time(job.sim_time_us)} of simulated time so far.`),
    job.time_left_s != null && note(`About ${wait(job.time_left_s)} left.`),
    job.attempts > 1 && note(`This is attempt ${job.attempts}: an earlier process was killed.`));
}

// Only a job that succeeded has timed its stages.
function duration({ status, timings_s, created_at, started_at, finished_at }) {
  if (status !== "succeeded") {
    const waited = `waited ${seconds(secondsBetween(created_at, started_at ?? finished_at))}`;
    return finished_at && h("p.stages", h("strong", started_at ? `Ran for ${seconds(secondsBetween(started_at, finished_at))}` : "Never started"),
      h("span.subject", `It ${waited}${started_at ? " before that" : ""}.`));
  }
  const known = STAGES.filter((stage) => stage in timings_s);
  const total = known.reduce((sum, stage) => sum + timings_s[stage], 0);
  return h("div.stages",
    h("strong", `Took ${seconds(secondsBetween(created_at, finished_at))}`),
    h("div.parts", known.map((stage) => h(`span.${stage}`, { style: { flexGrow: timings_s[stage] / total } }))),
    h("ul", known.map((stage) => h(`li.${stage}`, `${capital(stage)} `, h("strong", seconds(timings_s[stage]))))));
}

function retention(job) {
  if (hasExpired(job)) return note(`Its results, log and files were removed on ${day(job.expires_at)}. “Clone and modify” runs it again.`);
  return job.expires_at && note(`Its results are kept until ${day(job.expires_at)}. `, can("editor") && button("Keep longer", () => keepLonger(job), "quiet"));
}

// What its record holds of the result, which outlasts the artifacts.
function headline({ kind, summary }) {
  if (kind === "scenario") return h("h2.headline", `Jobs: ${phasesText(summary)}`);
  const [first, ...rest] = summary.verdict.split(/(?<=\.) /);
  return [
    h("h2.headline", first.replace(/\.$/, "")),
    h("p.detail", inPageWords(rest.join(" "))),
    kind === "run" && figures([
      ["Simulated time", time(summary.sim_time_us)],
      summary.tokens_per_sec && ["Tokens/s", whole(summary.tokens_per_sec)],
      ["Completion p99", time(summary.completion_us.p99), `median ${time(summary.completion_us.p50)}`],
    ]),
  ];
}

function tabsOf(job) {
  const reported = (view) => report(view, `/results/${job.id}/report`, headline(job));
  const kept = !hasExpired(job);
  const every = {
    result: job.summary && (!kept ? () => headline(job) : job.kind === "scenario" ? scenarioResult : reported),
    points: kept && job.kind === "study" && pointsTab,
    log: kept && logTab, events: eventsTab, artifacts: kept && artifactsTab, inputs: inputsTab,
  };
  return Object.fromEntries(Object.entries(every).filter(([, draw]) => draw));
}

function facts({ kind, request: { mode, engine, seed }, workload_name, pod, created_at }) {
  const simulates = kind === "run" || kind === "scenario";
  return [
    capital(kind), kind === "run" && workload_name, pod?.name, kind !== "study" && mode,
    simulates && `${engine} engine · seed ${seed}`, moment(created_at),
  ].filter(Boolean).join(" · ");
}

export async function jobPage(view, id, tab) {
  const job = await get(`/runs/${id}`);
  const TABS = tabsOf(job);
  if (!TABS[tab]) [tab] = Object.keys(TABS);
  speakOfModels(job.kind === "plan" || job.kind === "study");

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

  const content = await Promise.resolve(TABS[tab](view, job)).catch((error) => h("section", failure(error)));
  return [
    heading(job.name, {
      above: link(lastList.hash, lastList.hash.startsWith("#/studies") ? "Studies" : "Jobs"),
      below: [status, " ", facts(job)],
      actions: jobActions(view, job),
    }),
    state,
    duration(job),
    retention(job),
    tabs("About this job", tab, Object.keys(TABS).map((key) => [key, capital(key), url(`#/jobs/${id}/${key}`, { baseline: view.query.baseline })])),
    content,
  ];
}
