// Between a study's request and the state of its form. A clone keeps what has no field.

import { Refused, problem } from "../lib/api.js";
import { asPlanned, namedFiles } from "./model-fields.js";

export const JOB = { model: "llama3-70b", gpus: 64, global_batch: 256 };
const FIRST = { pods: [{ pod: "h100-sxm" }, { pod: "gb200-nvl72" }, { pod: "ualink-72" }], jobs: [JOB] };

const refusal = (...words) => new Refused(0, [problem(...words)]);
const mapped = (section, change) => Object.fromEntries(Object.entries(section).map(change));

// Keys, and the names of what is bundled, count in any letter case.
function tidied(section, files) {
  return mapped(section, ([written, value]) => {
    const key = written.trim().toLowerCase().replaceAll("-", "_");
    if (["prices", "watts"].includes(key)) return [key, mapped(value, ([part, amount]) => [part.trim().toLowerCase(), amount])];
    return [key, ["pod", "model", "workload", "phase", "precision"].includes(key) && !(value in files) ? value.toLowerCase() : value];
  });
}

// `axes` has what each pod varies, as it is typed.
export function firstState(original) {
  const files = structuredClone(original?.request.files ?? {});
  const study = tidied(structuredClone(original?.request.study ?? FIRST), files);
  study.pods = study.pods.map((entry) => tidied(typeof entry === "string" ? { pod: entry } : entry, files));
  study.jobs = study.jobs.map((job) => tidied(job, files));
  const typed = (values) => [values].flat().map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join(", ");
  return { study, files, axes: study.pods.map(({ vary }) => Object.entries(vary ?? {}).map(([name, values]) => ({ name, text: typed(values) }))) };
}

function valuesOf({ text = "" }, path) {
  const grouped = text.match(/\d+,\d{3}\b/);
  if (grouped) throw refusal(`${grouped[0]} could be one number or two.`, "Put a space after each comma between values, and none inside a number.", path);
  const values = text.match(/\[[^\]]*\]|\{[^}]*\}|[^,;\s][^,;]*/g)?.map((item) => {
    try {
      return JSON.parse(item);
    } catch {
      return item.trim();
    }
  });
  if (!values) throw refusal("There are no values yet.", "List them, as in 2, 4.", path);
  return values;
}

// As people type a price or a power: 25000, $25,000, 25 000 or 25k.
function amountOf(typed, path) {
  if (typeof typed === "number") return typed;
  const text = typed.replace(/[\p{Sc}\s']/gu, "").replace(/W$/, "");
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(text))
    throw refusal(`${text} could be ${text.replace(".", "")} or ${Number(text)}.`, "Write it as one of those.", path);
  const [, digits, unit] = text.match(/^((?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?)([kKM]?)$/) ?? [];
  if (!digits) throw refusal(`“${typed.slice(0, 40)}” is no amount.`, "Give a number, as in 25000, 25k or 0.5.", path);
  return Number(`${digits.replaceAll(",", "")}e${{ k: 3, K: 3, M: 6 }[unit] ?? 0}`);
}

// With its amounts read, and without its empty sections.
function finished(entry, path) {
  const read = (kind) => mapped(entry[kind] ?? {}, ([part, typed]) => [part, amountOf(typed, `${path}${kind}.${part}`)]);
  const every = Object.entries({ ...entry, prices: read("prices"), watts: read("watts") });
  return Object.fromEntries(every.filter(([, value]) => value?.constructor !== Object || Object.keys(value).length));
}

// Throws where what was typed cannot be read.
export function requestOf({ study, files, axes }, title) {
  const pods = study.pods.map((entry, i) => {
    const vary = Object.fromEntries(axes[i].map((axis, k) => [axis.name, valuesOf(axis, `pods.${i}.vary.${k}`)]));
    if (Object.keys(vary).length < axes[i].length) throw refusal("A field is varied twice.", "List all its values in one row.", `pods.${i}`);
    return finished({ ...entry, vary }, `pods.${i}.`);
  });
  const hasHeatmap = pods.some(({ vary = {} }) => [study.heatmap].flat().every((name) => name in vary));
  return {
    study: finished({ ...study, title, pods, jobs: study.jobs.map(asPlanned), heatmap: hasHeatmap ? study.heatmap : undefined }, ""),
    files: namedFiles(files, [...pods.map((entry) => entry.pod), ...study.jobs.map((job) => job.model)]),
  };
}
