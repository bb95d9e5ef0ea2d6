import { can, constant, get, send, url } from "../lib/api.js";
import { button, confirm } from "../lib/dialogs.js";
import { say } from "../lib/dom.js";
import { moment, plural, size, time, whole } from "../lib/format.js";
import { askName } from "../lib/forms.js";
import { go, refresh } from "../lib/router.js";
import { action, card, empty, figures, heading, link, pager, table, warnings } from "../lib/widgets.js";

const runOf = ({ id }) => url("#/jobs/new", { workload: id });
export const ranksText = ({ ranks }) => (ranks ? plural(ranks, "rank") : "fits the pod");

const workloadTable = (label, items, uploaded) => table(label, [
  ["Name", (workload) => link(`#/workloads/${workload.id}`, workload.name), "name"],
  ["Format", (workload) => workload.format, "optional"],
  ["Ranks", (workload) => (workload.ranks ? whole(workload.ranks) : "As the pod"), "figure"],
  uploaded && ["Warnings", (workload) => workload.summary.warnings.length, "figure optional"],
  ["Size", (workload) => size(workload.size_bytes), "figure optional"],
  uploaded && ["Added", (workload) => moment(workload.created_at), "figure optional"],
  can("editor") && ["Use", (workload) => link(runOf(workload), "Run"), "figure"],
], items);

export async function workloadsPage(view) {
  const [page, presets] = await Promise.all([get("/workloads", { cursor: view.query.cursor }), constant("/presets")]);
  return [
    heading("Workloads", {
      below: "What the GPUs compute and send.",
      actions: can("editor") && [action("#/workloads/llm", "From a language model"), action("#/workloads/upload", "Upload a trace", "primary")],
    }),
    card("Your team's", {},
      page.items.length ? workloadTable("Your team's workloads", page.items, true) : empty("Nothing has been uploaded yet."),
      pager(view, page)),
    card("Bundled", {}, workloadTable("Bundled workloads", presets.workloads)),
  ];
}

export async function workloadPage(view, id) {
  const workload = await get(`/workloads/${id}`);
  const { name, summary, created_at } = workload;
  const traffic = Object.entries({ ...summary.collectives, send: summary.sends }).filter(([, totals]) => totals.count);
  async function remove() {
    if (!(await confirm(`Delete ${name}?`, "Runs that used it keep their copy.", "Delete"))) return;
    await send("DELETE", `/workloads/${id}`);
    say(`Deleted ${name}.`);
    go("#/workloads", { replace: true });
  }
  const rename = async () => (await askName("workload", name, (body) => send("PATCH", `/workloads/${id}`, { body }))) && refresh();
  return [
    heading(name, {
      above: link("#/workloads", "Workloads"),
      below: [workload.format, size(workload.size_bytes), created_at ? `added ${moment(created_at)}` : "bundled"].join(" · "),
      actions: can("editor") && [created_at && [button("Rename", rename), button("Delete", remove)], action(runOf(workload), "Map it and run", "primary")],
    }),
    figures([
      ["Ranks", workload.ranks ? whole(workload.ranks) : "As the pod", plural(summary.repeat, "iteration")],
      ["Operations", whole(summary.ops), "over all ranks"],
      ["Compute", time(summary.compute_us), summary.compute_us === null ? "given as FLOPs" : "summed over ranks"],
      summary.tokens && ["Tokens", whole(summary.tokens), "in all iterations"],
      summary.recorded_us && ["Recorded", time(summary.recorded_us), "on real hardware"],
    ]),
    warnings(summary.warnings),
    card("Communication", { about: "Summed over ranks and iterations." },
      !traffic.length ? empty("Its ranks send nothing.") : table("Communication", [
        ["Kind", ([kind]) => kind],
        ["Count", ([, totals]) => whole(totals.count), "figure"],
        ["Bytes", ([, totals]) => size(totals.bytes), "figure"],
      ], traffic)),
  ];
}
