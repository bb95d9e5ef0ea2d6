// Studies and plans: their list, a study's points, and what can be done with a plan's result.

import { all, can, constant, create, get, send, url } from "../lib/api.js";
import { button } from "../lib/dialogs.js";
import { h, update } from "../lib/dom.js";
import { plural, whole } from "../lib/format.js";
import { numbered } from "../lib/names.js";
import { go } from "../lib/router.js";
import { action, badge, card, empty, heading, note, table } from "../lib/widgets.js";
import { inPageWords } from "../lib/words.js";
import { FORMS, hasEnded, jobTable, lastList } from "./jobs.js";
import { addWorkload } from "./new-workload.js";

const LISTS = {
  study: ["Studies", "Several pods against several models, with your prices. It names the pod to buy."],
  plan: ["Plans", "The best way to run one model on one pod."],
};

export async function studiesPage(view) {
  lastList.hash = view.hash;
  async function list([kind, [title, about]]) {
    const box = h("div.stack");
    async function draw() {
      const { items, next_cursor } = await get("/runs", { kind, limit: 10 });
      update(box, items.length ? jobTable(items, { label: title, figures: false }) : empty("None yet."),
        next_cursor && h("div", action(url("#/jobs", { kind }), `All ${title.toLowerCase()}`)));
    }
    await draw();
    view.poll(3000, draw);
    return card(title, { about, actions: can("editor") && action(FORMS[kind], `New ${kind}`, kind === "study" && "primary") }, box);
  }
  return [heading("Studies and plans"), await Promise.all(Object.entries(LISTS).map(list))];
}

function pointCell({ status, rate, unit, layout, errors: [error] }, ended) {
  if (error) return [badge("failed"), h("span.hint", inPageWords(`${error.message} ${error.remediation}`))];
  if (status === "pending") return badge(ended ? "not run" : "pending");
  return [h("strong", `${rate < 100 ? rate.toPrecision(3) : whole(rate)} ${unit}/s`), h("span.hint", layout)];
}

export async function pointsTab(view, job) {
  const box = h("div.stack");
  async function draw() {
    const { items } = await get(`/runs/${job.id}/points`);
    const rows = [...Map.groupBy(items, (point) => point.pod)];
    const done = items.filter((point) => point.status !== "pending").length;
    update(box, !items.length ? empty(hasEnded(job) ? "It ran none." : "They appear when it starts.") : [
      note(`${whole(done)} of ${plural(items.length, "point")} done.`),
      table("Points", [
        ["Pod", ([pod]) => pod, "name"],
        ...rows[0][1].map((first, i) => [first.job, ([, points]) => pointCell(points[i], hasEnded(job))]),
      ], rows),
    ]);
  }
  await draw();
  if (!hasEnded(job)) view.poll(1000, draw);
  return card("Points", { about: "Each job on each pod. Those that are done are kept, also if the study is cancelled or the service restarts." }, box);
}

// Adds a plan's best layout as a workload, and its pod, unless they are there, and opens a run's form.
export const runBestButton = (job) => button("Run the best layout", async () => {
  const artifact = (name, settings) => send("GET", `/runs/${job.id}/artifacts/${name}`, settings);
  const [plan, text, planned, pods, workloads, presets] = await Promise.all([
    get(`/results/${job.id}`), artifact("best.yaml", { text: true }), artifact("best-pod.json"), all("/scaleup/pods"), all("/workloads"), constant("/presets"),
  ]);
  const { spec } = await send("POST", "/scaleup/pods/validate", { body: planned });
  const parts = (pod) => JSON.stringify({ ...pod, name: null });
  const pod = [...presets.pods, ...pods].find((other) => parts(other.spec) === parts(spec)) ??
    await create("/scaleup/pods", { ...spec, name: numbered(`${plan.pod} for ${plural(plan.gpus, "GPU")}`, pods) });
  const name = `${plan.model.slice(0, 150)} as planned by ${job.id.slice(0, 8)}`;
  const workload = workloads.find((other) => other.name === name) ?? await addWorkload([new File([text], "best.yaml")], { name });
  go(url(FORMS.run, { pod: pod.id, workload: workload.id, mode: job.request.mode }));
});
