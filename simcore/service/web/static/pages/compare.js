import { get, url } from "../lib/api.js";
import { button } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { field, form, outcome, submit } from "../lib/forms.js";
import { report } from "../lib/report.js";
import { go } from "../lib/router.js";
import { action, empty, heading, link, note } from "../lib/widgets.js";
import { hasExpired } from "./jobs.js";

export async function comparePage(view) {
  const { a, b } = view.query;
  const runs = (await get("/runs", { kind: "run", status: "succeeded", limit: 200 })).items.filter((run) => !hasExpired(run));
  for (const id of [a, b])
    if (id && !runs.some((run) => run.id === id)) runs.push(await get(`/runs/${encodeURIComponent(id)}`));
  const top = heading("Compare", { below: "How a run differs from a baseline, and how sure that is." });
  if (runs.length < 2)
    return [top, h("section", empty("This needs two runs that have succeeded. Open one, and choose “Clone and modify”.", action("#/jobs", "Go to the jobs")))];

  const other = (id) => runs.find((run) => run.id !== id).id;
  const pair = { b: b ?? other(a) };
  pair.a = a ?? other(pair.b);
  const choices = runs.map((run) => [run.id, `${run.name} · ${moment(run.created_at)} · ${run.id.slice(0, 8)}`]);
  const side = (key, label) => field(pair, key, label, { choices });
  return [
    top,
    h("section", form(() => go(url("#/compare", pair)), [
      h("div.filters.grow", side("a", "Baseline A"), side("b", "Run B"),
        h("div.actions", button("Swap", () => go(url("#/compare", { a: pair.b, b: pair.a }))), submit("Compare"))),
      outcome(),
      a && b && note("Open ", link(`#/jobs/${a}`, "run A"), " or ", link(`#/jobs/${b}`, "run B"), "."),
    ])),
    a && b && report(view, url("/compare/report", { a, b })),
  ];
}
