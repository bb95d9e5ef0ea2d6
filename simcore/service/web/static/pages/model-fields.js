// The fields that say how a language model is to be run, in a plan and in a study.

import { Refused, problem } from "../lib/api.js";
import { h, swap } from "../lib/dom.js";
import { picker, readText } from "../lib/files.js";
import { field, fields, folded } from "../lib/forms.js";
import { MODEL_LABELS } from "../lib/words.js";

export const PRECISIONS = [["", "bf16"], "fp16", "fp8", "fp8_block", "mxfp8", "nvfp4", "mxfp4", "int8", "int4"];
const PHASES = [["train", "Training"], ["serve", "Serving"], ["prefill", "Prefill alone"], ["decode", "Decode alone"]];
const DEGREES = ["tp", "pp", "dp", "ep", "cp"];
// The keys that only some phases take.
const ONLY_IN = {
  global_batch: ["train"], output_len: ["serve"], disaggregate: ["serve"], max_ttft: ["serve", "prefill", "decode"], max_tpot: ["serve", "decode"],
};
const takes = (job, key) => ONLY_IN[key]?.includes(job.phase ?? "train") ?? true;

export const modelField = (data, key, settings) => field(data, key, MODEL_LABELS[key], settings);
export const degreeFields = (data, settings) => DEGREES.map((key) => modelField(data, key, { unit: key, ...settings(key) }));

// What its phase takes of a job. The rest stays in the form, should the phase be changed back.
export const asPlanned = (job) =>
  Object.fromEntries(Object.entries(job).filter(([key]) => takes(job, key)));

// `prefix` begins each field's path.
export function planFields(job, prefix = "") {
  const box = h("div.stack");
  const own = (key, settings) => takes(job, key) && modelField(job, key, { path: prefix + key, ...settings });
  const apart = () => own("disaggregate", {
    choices: [["", "Try both"], ["false", "Together"], ["true", "Apart"]], onChange: (text) => text && (job.disaggregate = text === "true"),
  });
  const fixed = Object.fromEntries([...DEGREES, "micro_batch", "framework", "effort"].map((key) => [key, null]));
  const draw = () => swap(box,
    fields(
      modelField({ phase: job.phase ?? "train" }, "phase", { path: `${prefix}phase`, choices: PHASES, onChange: (phase) => draw((job.phase = phase)) }),
      own("gpus", { placeholder: "The pod's", hint: "More takes several pods." }),
      own("global_batch", { unit: "sequences" }),
      own("seq_len", { unit: "tokens", placeholder: "Up to 8192" }),
      own("output_len", { unit: "tokens", placeholder: 1024 }),
      own("max_ttft", { type: "text", placeholder: "Any time", hint: "As in 2s." }),
      own("max_tpot", { type: "text", placeholder: "Any time", hint: "As in 30ms." }),
      apart(),
      own("precision", { choices: PRECISIONS })),
    folded("Fix part of the layout", "All of it is searched", job, fixed, fields(
      degreeFields(job, (key) => ({ path: prefix + key, placeholder: "Searched" })),
      own("micro_batch", { placeholder: "Searched" }),
      own("framework", { type: "text", placeholder: "The usual", hint: (job.phase ?? "train") === "train" ? "As in megatron-bridge." : "As in vllm." }),
      own("effort", { placeholder: 1, hint: "Multiplies how much is simulated." }))));
  draw();
  return box;
}

// Adds a Hugging Face config.json to `files`, and calls `added` with its name.
export const configPicker = (files, added) => picker("Add a model's config.json", async ([file]) => {
  const text = await readText(file);
  let config;
  try {
    config = JSON.parse(text);
  } catch (error) {
    throw new Refused(0, [problem(`${file.name} is not JSON: ${error.message}`, "Choose the model's config.json.")]);
  }
  if (config?.constructor !== Object) throw new Refused(0, [problem(`${file.name} describes no model.`, "Choose the model's config.json.")]);
  const stem = file.name.replace(/\.json$/i, "");
  const wanted = stem === "config" ? String(config._name_or_path || config.model_type || "model").split("/").findLast(Boolean) : stem;
  let name = `${wanted}.json`;
  for (let n = 2; name in files; n++) name = `${wanted}-${n}.json`;
  files[name] = config;
  added(name);
}, { accept: ".json" });

// Those of `files` that a request names.
export const namedFiles = (files, names) => Object.fromEntries(Object.entries(files).filter(([name]) => names.includes(name)));

// Those of `files` that are models.
export const configNames = (files) => Object.keys(files).filter((name) => !files[name]?.switch);
