// A workload from the user's files, or from a language model's name.

import { Refused, all, constant, get, newKey, problem, send, url } from "../lib/api.js";
import { h, say, swap, update } from "../lib/dom.js";
import { picker } from "../lib/files.js";
import { capital, plural, size, whole } from "../lib/format.js";
import { checker, field, fields, form, mark, outcome, submit } from "../lib/forms.js";
import { go } from "../lib/router.js";
import { badge, card, heading, link, note, pairs, problems, waiting, warnings } from "../lib/widgets.js";
import { podChoices } from "./job-form.js";

const above = () => link("#/workloads", "Workloads");

async function upload(view, files, query, settings) {
  const body = new FormData();
  for (const file of files) body.append("file", file, file.name);
  const made = await send("POST", url("/workloads", query), { body, signal: view.signal, ...settings });
  say(`Added ${made.name}.`);
  go(`#/workloads/${made.id}`, { replace: true });
}

export function uploadPage(view) {
  const query = { host_pace: true, replicate: false };
  const [chosen, progress] = [h("div", { role: "status" }), h("div.stack")];
  let [files, key, sending] = [[], newKey(), false];
  view.isDirty = () => sending;

  function take(given) {
    files = given.length > 1 ? given.filter((file) => !file.name.startsWith(".")) : given;
    key = newKey();
    const names = files.slice(0, 3).map((file) => file.name).join(", ") + (files.length > 3 ? ", …" : "");
    const hidden = given.length - files.length;
    swap(chosen, h("strong", `${plural(files.length, "file")}, ${size(files.reduce((sum, file) => sum + file.size, 0))}`),
      note(names, hidden > 0 && `. Left out: ${plural(hidden, "hidden file")}.`));
  }
  function drop(event) {
    event.preventDefault();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory))
      return say("For a folder, use “Choose a folder”.");
    take([...event.dataTransfer.files]);
  }
  const onProgress = (sent, total) => swap(progress,
    h("progress", { value: sent, max: total, "aria-label": "Sent" }),
    sent < total ? note(`${size(sent)} of ${size(total)} sent`) : waiting("Reading the trace…"));

  async function work() {
    if (!files.length) throw new Refused(0, [problem("There is no file yet.", "Choose files or a folder.", "file")]);
    sending = true;
    try {
      await upload(view, files, query, { key, onProgress });
    } finally {
      sending = false;
      progress.replaceChildren();
    }
  }
  const editor = form(work, h("div.split",
    card("Files", {},
      h("div", { "data-field": "file" },
        h("div.drop", { ondragover: (event) => event.preventDefault(), ondrop: drop },
          h("p", "Drop the trace's files here, or a zip or tar file of them. Other files among them are not kept."),
          h("div.actions", picker("Choose files", take, { multiple: true }), picker("Choose a folder", take, { webkitdirectory: true })),
          chosen),
        h("div.errors")),
      field(query, "name", "Name", { type: "text", wide: true, placeholder: "The trace's own" }),
      h("details", h("summary", "How it is read"), fields(
        field(query, "element_bytes", "Bytes in an element", { hint: "For traces whose sizes count elements (STG). By default 2." }),
        field(query, "host_pace", "Keep the hosts' pace", { type: "flag", hint: "In a profile, the time taken to launch work." }),
        field(query, "replicate", "One rank for all", { type: "flag", hint: "One rank's profile stands for every rank." }))),
      progress, outcome(), h("div.actions", submit("Upload"))),
    card("What can be read", { about: "The format is recognised by the content." }, pairs([
      ["Chakra", "One .et file for each rank"], ["PyTorch", "Kineto profiles, plain or gzipped"],
      ["AICB", "The text format of SimAI"], ["simcore", "A workload file in YAML or JSON"],
    ]))));
  editor.addEventListener("input", () => (key = newKey()));
  return [heading("Upload a trace", { above: above() }), editor];
}

export async function llmPage(view) {
  const [presets, pods] = await Promise.all([constant("/presets"), all("/scaleup/pods")]);
  const query = { model: presets.models.find((name) => name === "llama3-8b"), pod_id: "h100-sxm", phase: "train", tp: 2 };
  const generate = () => get("/generate/llm", query);
  const verdict = h("div.stack", { role: "status" });
  const degrees = Object.entries({ tp: "Tensor", pp: "Pipeline", dp: "Data", ep: "Expert", cp: "Context" });
  const body = h("div", { oninput: () => changed() },
    card("Model", {}, fields(
      field(query, "model", "Model", { choices: presets.models }),
      field(query, "phase", "Phase", { choices: ["train", "prefill", "decode"].map((phase) => [phase, capital(phase)]) }),
      field(query, "seq_len", "Sequence", { unit: "tokens", placeholder: "Up to 8192" }),
      field(query, "pod_id", "GPUs like those of", { choices: podChoices(pods, presets), wide: true, hint: "This only sizes the job and checks its memory. The pod that runs it sets the times." }))),
    card("Parallelism", { about: "Left empty, data parallelism fills the pod." },
      fields(degrees.map(([key, label]) => field(query, key, label, { unit: key, placeholder: key === "dp" ? "Fills the pod" : 1 })))));
  const changed = checker(generate, (made) => {
    if (made.errors) return update(verdict, h("p", badge("invalid")), problems(mark(body, made.errors)));
    mark(body, []);
    update(verdict, h("p", badge("valid")), pairs([
      ["Ranks", whole(made.ranks)], ["Tokens", `${whole(made.tokens)} an iteration`],
      ["HBM a GPU", size(Object.values(made.memory_bytes).reduce((a, b) => a + b))],
    ]), warnings(made.warnings));
  }, view.signal);
  changed();
  const work = async () => upload(view, [new File([(await generate()).workload], `${query.model}.yaml`)], {}, { key: newKey() });
  return [
    heading("A workload from a language model", { above: above() }),
    form(work, h("div.split", body, h("div.side", card("Workload", {}, verdict, outcome(), h("div.actions", submit("Add the workload")))))),
  ];
}
