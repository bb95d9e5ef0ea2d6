// A scenario's result: its jobs, their workers on the nodes, and what happened.

import { get, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { NOTHING, plural, time, whole } from "../lib/format.js";
import { field } from "../lib/forms.js";
import { report } from "../lib/report.js";
import { go } from "../lib/router.js";
import { badge, card, empty, figures, link, note, problems, table, tone, warnings } from "../lib/widgets.js";
import { phasesText } from "./jobs.js";

const MOST = 300; // rows, nodes, and workers on a node
const title = (job) => (job.namespace && job.namespace !== "default" ? `${job.namespace}/${job.name}` : job.name);
const sum = (items, key) => items.reduce((total, item) => total + (item[key] ?? 0), 0);
const distinct = (items) => [...new Set(items.filter(Boolean))].join(", ") || NOTHING;

const longest = (job, key) => job.replicas.filter((replica) => replica[key]).sort((a, b) => b[key] - a[key])[0];

// What it costs a job that its nodes do not use the NVLink between them.
function mnnvlCost(job) {
  const { iteration_us: now, mnnvl_iteration_us: then } = longest(job, "mnnvl_iteration_us") ?? {};
  return then && h("p.detail", `Without MNNVL, an iteration of ${title(job)} takes ${time(now)}: `,
    `${Math.round(100 * Math.abs(now / then - 1))}% ${now >= then ? "more" : "less"} than the ${time(then)} with it.`);
}

function capped(label, columns, rows) {
  if (!rows.length) return empty("None.");
  return [table(label, columns, rows.slice(0, MOST)), rows.length > MOST && note(`The first ${MOST} of ${whole(rows.length)}. Choose one job above, or see result.json among the artifacts.`)];
}

function workersByNode(jobs, cluster) {
  const workers = jobs.flatMap((job) => job.replicas.flatMap((replica) => replica.workers));
  const byNode = Map.groupBy(workers, (worker) => worker.node);
  const chip = (worker) => h(`li.${tone(worker.phase)}`, h("span", worker.pod), badge(worker.phase),
    h("span.hint", worker.gpu_ids.length ? plural(worker.gpu_ids.length, "GPU") : `Role: ${worker.role}`, worker.restarts > 0 && ` · ${plural(worker.restarts, "restart")}`));
  const box = (name, about, members, kind) => h("li", { class: kind }, h("h3", name), h("p.hint", about),
    h("ul", members.slice(0, MOST).map(chip)), members.length > MOST && note(`And ${whole(members.length - MOST)} more.`));
  const shown = cluster.nodes.filter((node) => byNode.has(node.name) || !node.ready);
  const idle = cluster.nodes.length - shown.length;

  function nodeBox({ name, gpus, clique, ready }) {
    const placed = byNode.get(name) ?? [];
    const used = placed.filter((worker) => worker.phase === "Running").flatMap((worker) => worker.gpu_ids).length;
    return box(name, [!ready && "Down", `${used} of ${plural(gpus, "GPU")} running`, clique].filter(Boolean).join(" · "), placed);
  }
  return [
    h("ul.nodes", shown.slice(0, MOST).map(nodeBox),
      byNode.has(null) && box("On no node", "Waiting, or running elsewhere", byNode.get(null), "unplaced")),
    shown.length > MOST && note(`And ${plural(shown.length - MOST, "more node")} with workers.`),
    idle > 0 && note(`${plural(idle, "other node")} had none of these workers.`),
  ];
}

export async function scenarioResult(view, { id, summary }) {
  const scenario = await get(`/results/${id}`);
  const only = (job) => url(`#/jobs/${id}/result`, { job });
  const chosen = scenario.jobs.filter((job) => title(job) === view.query.job);
  const jobs = chosen.length ? chosen : scenario.jobs;
  const isOwn = (event) => chosen.some((job) => event.namespace === job.namespace && event.object === `${job.kind.toLowerCase()}/${job.name}`);
  const waiting = jobs.flatMap((job) => job.replicas.filter((replica) => replica.phase === "Pending").map((replica) => ({ ...replica, job })));
  const { nodes } = scenario.cluster;
  const gantt = ({ sections }) => sections.filter((section) => section.querySelector("figure"));
  return [
    h("h2.headline", `${plural(scenario.jobs.length, "job")} after ${time(scenario.end_us)}: ${phasesText(summary)}`),
    jobs.map(mnnvlCost).filter(Boolean).slice(0, 5),
    figures([
      ["Simulated time", time(scenario.end_us), "of the whole scenario"],
      ["Cluster", plural(sum(nodes, "gpus"), "GPU"), `on ${plural(nodes.length, "node")}`],
      ["Longest wait", time(scenario.jobs.reduce((most, job) => Math.max(most, job.wait_us ?? 0), 0)), "of any job"],
      ["Restarts", whole(sum(scenario.jobs, "restarts")), "of all jobs"],
    ]),
    scenario.errors.length > 0 && card("Jobs that cannot run", {}, problems(scenario.errors)),
    warnings(scenario.warnings),
    card("Jobs", {
      actions: scenario.jobs.length > 1 && field({ job: chosen.length ? view.query.job : "" }, "job", "Show", {
        choices: [["", "All jobs"], ...scenario.jobs.map(title)], onChange: (job) => go(only(job)),
      }),
    }, capped("Jobs of the scenario", [
      ["Job", (job) => [link(only(title(job)), title(job)), h("span.hint", job.kind)], "name"],
      ["Phase", (job) => [badge(job.phase), job.phase === "Failed" && h("span.hint", job.message)]],
      ["Workload", (job) => job.traffic.name, "optional"],
      ["Transport", (job) => distinct(job.replicas.map((replica) => replica.transport)), "optional"],
      ["GPUs", (job) => whole(sum(job.replicas, "gpus")), "figure optional"],
      ["Waited", (job) => time(job.wait_us), "figure optional"],
      ["Ran", (job) => (job.kind.endsWith("Set") ? NOTHING : time(longest(job, "run_us")?.run_us)), "figure optional"],
      ["An iteration", (job) => time(longest(job, "iteration_us")?.iteration_us), "figure"],
      ["Tokens/s", (job) => whole(job.tokens_per_sec), "figure optional"],
    ], jobs)),
    waiting.length > 0 && card("Why they wait", {}, capped("Pending reasons", [
      ["Job", (replica) => title(replica.job) + (replica.job.replicas.length > 1 ? `, replica ${replica.index}` : "")],
      ["Reason", (replica) => h("code", replica.reason)],
      ["Message", (replica) => replica.message, "long"],
    ], waiting)),
    card("Workers by node", { about: `At ${time(scenario.end_us)}. For another moment, clone the scenario and set “Stop at”.` },
      workersByNode(jobs, scenario.cluster)),
    report(view, `/results/${id}/report`, null, gantt),
    card("Conditions", {}, capped("Conditions", [
      ["Job", (condition) => title(condition.job)],
      ["Condition", (condition) => `${condition.type}: ${condition.status}`],
      ["Reason", (condition) => h("code", condition.reason), "optional"],
      ["Message", (condition) => condition.message, "long"],
      ["Since", (condition) => time(condition.last_transition_us), "figure"],
    ], jobs.flatMap((job) => job.conditions.map((condition) => ({ ...condition, job }))))),
    card("Events in the cluster", {}, capped("Events in the cluster", [
      ["Time", (event) => time(event.time_us)],
      ["Reason", (event) => [h("code", event.reason), event.type === "Warning" && [" ", badge("warning")]]],
      ["Object", (event) => event.object, "optional"],
      ["Message", (event) => event.message, "long"],
    ], chosen.length ? scenario.events.filter(isOwn) : scenario.events)),
  ];
}
