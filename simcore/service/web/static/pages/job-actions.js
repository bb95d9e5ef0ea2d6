// What can be done with a job.

import { Refused, can, create, get, problem, send, url } from "../lib/api.js";
import { button, confirm, dialog } from "../lib/dialogs.js";
import { h, say } from "../lib/dom.js";
import { day, plural, secondsBetween } from "../lib/format.js";
import { ask, askName, copyable, field } from "../lib/forms.js";
import { jobNamer } from "../lib/names.js";
import { go, refresh } from "../lib/router.js";
import { action } from "../lib/widgets.js";
import { LABELS } from "../lib/words.js";
import { FORMS, hasEnded, hasExpired, lastList } from "./jobs.js";
import { runBestButton } from "./studies.js";

const daysLeft = (job) => Math.ceil(secondsBetween(Date.now(), job.expires_at) / 86400);

export async function keepLonger(job) {
  const path = `/runs/${job.id}`;
  const body = { keep_days: Math.min(daysLeft(job) + 90, 3650) };
  async function work() {
    const now = await get(path); // another may have kept it longer meanwhile
    if (body.keep_days < daysLeft(now)) {
      const cause = `It is kept until ${day(now.expires_at)} already, and this would shorten that.`;
      throw new Refused(0, [problem(cause, `Give more than ${plural(daysLeft(now), "day")}.`, "keep_days")]);
    }
    return send("PATCH", path, { body });
  }
  const hint = `It is now kept until ${day(job.expires_at)}, which is ${plural(daysLeft(job), "day")} away.`;
  if (await ask("Keep the results longer", field(body, "keep_days", LABELS.keep_days, { required: true, wide: true, hint }), "Keep", work)) refresh();
}

function share(job) {
  const address = new URL(`#/jobs/${job.id}`, location).href;
  const [shown, copy] = copyable("link", "Link to this page", address, "For anyone with a key of your team. To others, send the report: it is one file.");
  const report = job.summary && !hasExpired(job) && h("a.button", { href: `v1/results/${job.id}/report`, download: `${job.name}.html` }, "Download the report");
  return dialog("Share", (close) => [shown, h("div.actions.end", report, copy, button("Done", () => close(), "primary"))]);
}

export function jobActions(view, job) {
  const [path, nameFor] = [`/runs/${job.id}`, jobNamer()];
  async function cancel() {
    const kept = job.kind === "study" ? "The points that are done are kept, and it can be resumed." : "Its log is kept.";
    if (!(await confirm(`Cancel ${job.name}?`, `It stops. ${kept}`, "Cancel the job", "Let it go on"))) return;
    await send("POST", `${path}/cancel`);
    refresh();
  }
  async function remove() {
    if (!(await confirm(`Delete ${job.name}?`, "Its result, log and artifacts go too, for everyone.", "Delete"))) return;
    await send("DELETE", path);
    say(`Deleted ${job.name}.`);
    go(lastList.hash, { replace: true });
  }
  const rename = async () => (await askName("job", job.name, (body) => send("PATCH", path, { body }))) && refresh();
  const resume = async () => go(`#/jobs/${(await create("/runs", { resume_id: job.id, name: await nameFor(job.name) })).id}`);
  const { baseline } = view.query;
  const hasResult = job.status === "succeeded" && !hasExpired(job);
  return [
    job.kind === "run" && hasResult && (baseline
      ? action(url("#/compare", { a: baseline, b: job.id }), "Compare with the original", "primary")
      : action(url("#/compare", { a: job.id }), "Compare")),
    can("editor") && [
      job.kind === "study" && hasEnded(job) && !job.summary && !hasExpired(job) && button("Resume", resume, "primary"),
      job.kind === "plan" && hasResult && job.summary.tokens_per_sec && runBestButton(job),
      action(url(FORMS[job.kind], { clone: job.id }), "Clone and modify"),
    ],
    button("Share", () => share(job)),
    can("editor") && [button("Rename", rename), hasEnded(job) ? button("Delete", remove) : button("Cancel the job", cancel)],
  ];
}
