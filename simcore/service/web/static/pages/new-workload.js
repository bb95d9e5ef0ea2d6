// A workload from the user's files, or from a language model's name.

import { Refused, all, constant, get, newKey, problem, send, url } from "../lib/api.js";
import { h, say, swap, update } from "../lib/dom.js";
import { formOf, picker } from "../lib/files.js";
import { capital, plural, size, whole } from "../lib/format.js";
import { checker, field, fields, form, mark, mentioned, outcome, submit } from "../lib/forms.js";
import { numbered } from "../lib/names.js";
import { go } from "../lib/router.js";
import { wayBack } from "../lib/side-trips.js";
import { badge, card, heading, link, note, pairs, problems, waiting, warnings } from "../lib/widgets.js";
import { speakOfModels } from "../lib/words.js";
import { podChoices, requestField } from "./job-form.js";
import { PRECISIONS, degreeFields, modelField } from "./model-fields.js";

const above = () => link("#/workloads", "Workloads");

// Without a name of the user's, it gets `usualName` or else its own, numbered if another has that.
export async function addWorkload(files, query, usualName, settings) {
  const made = await send("POST", url("/workloads", query), { body: formOf(files), key: newKey(), ...settings });
  const name = query.name ? made.name : numbered(usualName || made.name, (await all("/workloads")).filter(({ id }) => id !== made.id));
  say(`Added ${name}.`);
  return name === made.name ? made : send("PATCH", `/workloads/${made.id}`, { body: { name } });
}

const showAdded = (view, made) => (wayBack(view) || (({ id }) => go(`#/workloads/${id}`, { replace: true })))(made);

// Of a trace in several files: their folder's, or what their names begin with.
function traceName(files) {
  const shared = files.map((file) => file.name).reduce((a, b) => a.slice(0, [...a, ""].findIndex((letter, i) => letter !== b[i])));
  const name = files[0].webkitRelativePath.split("/")[0] || shared.replace(/[\W_]*(rank)?[\W\d_]*$/i, "");
  return files.length > 1 && name.trim().slice(0, 190);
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
      const asked = { ...query, groups: query.groups?.trim().split(/\s*\n\s*/) };
      showAdded(view, await addWorkload(files, asked, traceName(files), { key, onProgress, signal: view.signal }));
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
      requestField(query, "name", { type: "text", wide: true, placeholder: "That of its folder or its files" }),
      h("details", h("summary", "How it is read"), fields(
        requestField(query, "element_bytes", { hint: "For traces whose sizes count elements (STG). By default 2." }),
        requestField(query, "host_pace", { type: "flag", hint: "In a profile, the time taken to launch work." }),
        requestField(query, "replicate", { type: "flag", hint: "One rank's profile stands for every rank." }),
        requestField(query, "widen", { unit: "ranks", hint: "A profile's job, with more data parallelism." }),
        requestField(query, "gradient_bytes", { type: "text", hint: "To widen a job that had none, as in 2GiB." }),
        requestField(query, "groups", { type: "lines", rows: 2, wide: true, hint: "Those that a profile does not record, one on each line, as in 0-7." }))),
      progress, outcome(), h("div.actions", submit("Upload"))),
    card("What can be read", { about: "The format is recognised by the content." }, pairs([
      ["Chakra", "One .et file for each rank"], ["PyTorch", "Kineto profiles, plain, .gz or .zst"],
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
  const naming = {};
  speakOfModels();
  const body = h("div", { oninput: () => changed() },
    card("Model", {}, fields(
      modelField(query, "model", { choices: presets.models }),
      modelField(query, "phase", { choices: ["train", "prefill", "decode"].map((phase) => [phase, capital(phase)]) }),
      modelField(query, "seq_len", { unit: "tokens", placeholder: "Up to 8192" }),
      modelField(query, "global_batch", { unit: "sequences" }),
      modelField(query, "micro_batch", { unit: "sequences" }),
      modelField(query, "precision", { choices: PRECISIONS }),
      requestField(query, "jitter", { placeholder: 0, hint: "Of each compute time: 0.02 is 2 %. Seeds differ only by this." }),
      requestField(naming, "name", { type: "text", placeholder: "The model and its layout" }),
      field(query, "pod_id", "GPUs like those of", { choices: podChoices(pods, presets), wide: true, hint: "This only sizes the job and checks its memory. The pod that runs it sets the times." }))),
    card("Parallelism", { about: "Left empty, data parallelism fills the pod." },
      fields(degreeFields(query, (key) => ({ placeholder: key === "dp" ? "Fills the pod" : 1 })),
        modelField(query, "zero", { unit: "0 to 3" }), modelField(query, "recompute", { type: "flag", hint: "Saves memory, and costs time." }))));
  const changed = checker(generate, (made) => {
    if (made.errors) return update(verdict, h("p", badge("invalid")), problems(mark(body, made.errors, mentioned)));
    mark(body, []);
    update(verdict, h("p", badge("valid")), pairs([
      ["Ranks", whole(made.ranks)], ["Tokens", `${whole(made.tokens)} an iteration`],
      ["HBM a GPU", size(Object.values(made.memory_bytes).reduce((a, b) => a + b))],
    ]), warnings(made.warnings));
  }, view.signal);
  changed();
  const work = async () => showAdded(view, await addWorkload([new File([(await generate()).workload], `${query.model}.yaml`)], naming));
  return [
    heading("A workload from a language model", { above: above() }),
    form(work, h("div.split", body, h("div.side", card("Workload", {}, verdict, outcome(), h("div.actions", submit("Add the workload"))))), mentioned),
  ];
}
