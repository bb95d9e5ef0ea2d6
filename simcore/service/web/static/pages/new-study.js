// The form of a study.

import { button } from "../lib/dialogs.js";
import { focus, h, swap } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { field, fields, folded, mentioned } from "../lib/forms.js";
import { resumed, sideTrip } from "../lib/side-trips.js";
import { card, note } from "../lib/widgets.js";
import { LABELS, MODEL_LABELS, speakOfModels } from "../lib/words.js";
import { choices, edit, jobForm } from "./job-form.js";
import { hasEnded, hasExpired } from "./jobs.js";
import { configNames, configPicker, modelField, planFields } from "./model-fields.js";
import { JOB, firstState, requestOf } from "./study-request.js";

const PARTS = { switch: "A switch", port: "A switch's port", lane: "A lane", cable: "A cable", nic: "A NIC" };
const WITH_GPU = { gpu: "A GPU", ...PARTS };
const RANKINGS = [
  ["", "What is given: targets, prices or watts"], ["price", "The most throughput for the price"],
  ["power", "The most throughput for the power"], ["gpu", "The most throughput from each GPU"], ["target", "The cheapest that meets the targets"],
];
const VARIED = {
  "link.lanes": "Lanes in a link", "link.lane_rate_gbps": "Lane rate (Gb/s)", switches: "Switches", nodes: "Nodes", "node.gpu": "GPU",
  "scale_out.nic_gbps": "NIC rate (Gb/s)", "fabric.buffer_B": "Buffer (bytes)", "fabric.max_loads": "Window (loads)", mode: "Data movement",
};

const isId = (name) => /^[0-9a-f-]{36}$/.test(name);

export async function newStudyPage(view) {
  const { original, pods, workloads, models, podChoices, workloadChoices } = await choices(view);
  const earlier = resumed(view);
  const state = earlier ?? firstState(original);
  const { study, files, axes } = state;
  const [podList, jobList] = [h("div.stack"), h("div.stack")];
  const nameOf = (things, id) => things.find((thing) => thing.id === id)?.name ?? (isId(id) ? "the original's" : id);
  // What was uploaded only for the original, or has been deleted since, is still among its inputs.
  const withOriginals = (things, id) => (isId(id) && !things.some((thing) => thing.id === id) ? [[id, "As in the original"]] : []);
  const question = () =>
    `Which pod for ${study.jobs.length > 2 ? plural(study.jobs.length, "job") : study.jobs.map((job) => job.label ?? job.model ?? nameOf(workloads, job.workload)).join(" and ")}?`;
  if (study.title === question()) delete study.title;
  speakOfModels();

  // After an entry was added or removed.
  const change = (work, list, last) => () => {
    work();
    draw();
    edit(list);
    if (last) focus([...list.querySelectorAll(last)].at(-1).querySelector("select"));
  };
  // Of the usual parts, and of those at one rate, such as lane@400, that a study file has given.
  function partFields(holder, kind, path, parts, placeholder) {
    const rated = Object.keys((holder[kind] ??= {})).filter((key) => !(key in WITH_GPU));
    return [...Object.keys(parts), ...rated].map((key) => {
      const [part, rate] = key.split("@");
      const label = `${WITH_GPU[part] ?? part}${rate ? ` at ${rate} Gb/s` : ""}`;
      return field(holder[kind], key, label, { type: "text", path: `${path}${kind}.${key}`, placeholder, unit: kind === "watts" && "W" });
    });
  }
  const unset = (amounts, besides) => Object.fromEntries([...Object.keys(WITH_GPU), ...Object.keys(amounts)].filter((key) => key !== besides).map((key) => [key, null]));

  function podEntry(entry, i) {
    const path = `pods.${i}.`;
    const sent = Object.keys(files).filter((name) => files[name]?.switch);
    const axis = (each, k) => h("div.fields.axis-row",
      field(each, "name", MODEL_LABELS.vary, { choices: Object.entries({ ...VARIED, [each.name]: VARIED[each.name] ?? each.name }), path: `${path}axis.${k}` }),
      field(each, "text", "Values", { type: "text", placeholder: "2, 4", path: `${path}vary.${k}` }),
      button("Do not vary", change(() => axes[i].splice(k, 1), podList), "quiet", `Do not vary ${VARIED[each.name] ?? each.name} in pod ${i + 1}`));
    const unused = () => Object.keys(VARIED).find((name) => !axes[i].some((each) => each.name === name));
    return h("fieldset.entry", { "data-field": `pods.${i}` }, h("legend", `Pod ${i + 1}`),
      fields(
        field(entry, "pod", LABELS.pod_id, { choices: [...sent, ...withOriginals(pods, entry.pod), ...podChoices], path: `${path}pod`, onChange: draw }),
        modelField(entry, "label", { type: "text", path: `${path}label`, placeholder: nameOf(pods, entry.pod) }),
        field((entry.prices ??= {}), "gpu", "Price of a GPU", { type: "text", path: `${path}prices.gpu`, placeholder: "As for all" })),
      entry.set && note("With ", Object.entries(entry.set).map(([name, value]) => `${name} ${JSON.stringify(value)}`).join(", "), ". ",
        button("Drop these", change(() => delete entry.set, podList), "quiet", `Drop these changes of pod ${i + 1}`)),
      axes[i].map(axis),
      folded("Its own prices and watts", "As for all pods", entry.prices, unset(entry.prices, "gpu"), h("div.stack",
        fields(partFields(entry, "prices", path, PARTS, "As for all")), fields(partFields(entry, "watts", path, WITH_GPU, "As for all")))),
      h("div.errors"),
      h("div.actions",
        button("Vary a field", change(() => axes[i].push({ name: unused() }), podList, `[data-field="pods.${i}"] .axis-row`), "quiet", `Vary a field of pod ${i + 1}`),
        pods.some(({ id }) => id === entry.pod) && sideTrip(view, state, "Change a copy of this pod", "#/pods/new", { from: entry.pod }, (made) => (entry.pod = made.id)),
        study.pods.length > 1 && button("Remove", change(() => [study.pods, axes].forEach((list) => list.splice(i, 1)), podList), "quiet", `Remove pod ${i + 1}`)));
  }

  function jobEntry(job, i) {
    const path = `jobs.${i}.`;
    const own = (key, settings) => modelField(job, key, { path: path + key, ...settings });
    return h("fieldset.entry", { "data-field": `jobs.${i}` }, h("legend", `Job ${i + 1}`),
      fields(
        job.model ? own("model", { choices: [...configNames(files), ...models], onChange: draw })
          : field(job, "workload", LABELS.workload_id, { choices: [...withOriginals(workloads, job.workload), ...workloadChoices], path: `${path}workload`, onChange: draw }),
        own("label", { type: "text", placeholder: job.model ?? nameOf(workloads, job.workload) }),
        own("target", { type: "text", placeholder: "None", hint: "As in 1Mtok/s or 20s." }),
        (study.jobs.length > 1 || "weight" in job) && own("weight", { placeholder: 1 })),
      job.model && planFields(job, path),
      h("div.errors"),
      study.jobs.length > 1 && h("div.actions", button("Remove", change(() => study.jobs.splice(i, 1), jobList), "quiet", `Remove job ${i + 1}`)));
  }

  function draw() {
    const other = (names, key, entries) => names.find((name) => !entries.some((entry) => entry[key] === name)) ?? names[0];
    const addJob = (job) => change(() => study.jobs.push(job), jobList, ".entry");
    const addPod = () => {
      study.pods.push({ pod: other(pods.map(({ id }) => id), "pod", study.pods) });
      axes.push([]);
    };
    swap(podList, study.pods.map(podEntry), h("div.actions", button("Add a pod", change(addPod, podList, ".entry"))));
    swap(jobList, study.jobs.map(jobEntry), h("div.actions",
      button("Add a model", addJob({ ...JOB, model: other(["mixtral-8x7b", "llama3-8b", ...models], "model", study.jobs) })),
      button("Add a workload", addJob({ workload: other(workloads.map(({ id }) => id), "workload", study.jobs) })),
      configPicker(files, (model) => addJob({ ...JOB, model })())));
  }
  draw();

  const body = h("div",
    card("Pods", { about: "The candidates. Give every one a price for its GPU, or none: then they are ranked by what each GPU gives." }, podList),
    card("Models and workloads", { about: "Each model gets its best layout on each pod. A workload runs as it is." }, jobList),
    card(MODEL_LABELS.prices, { about: "For all pods that have none of their own. A part without a price is free." },
      fields(modelField(study, "currency", { type: "text", placeholder: "USD" }), partFields(study, "prices", "", WITH_GPU)),
      folded(MODEL_LABELS.watts, "To rank by power", (study.watts ??= {}), unset(study.watts), fields(partFields(study, "watts", "", WITH_GPU)))),
    card("The report", {}, h("div.fields.two",
      modelField(study, "title", { type: "text", placeholder: "Which pod should we buy?" }),
      modelField(study, "rank_by", { choices: RANKINGS }))));

  const usualName = () => study.title ?? question();
  const resumes = original && hasEnded(original) && !hasExpired(original);
  const build = () => ({ ...requestOf(state, usualName()), resume_id: resumes ? original.id : null });
  function locate(error) {
    const [, section, index, key] = error.message.match(/^study: (\w+)(?:\[(\d+)\])?(?:\.([\w.@]+))?:/) ?? [];
    const unpriced = error.message.match(/^study: (.*) has no `gpu` in its `(\w+)`/);
    if (unpriced) return `pods.${study.pods.findIndex((entry) => (entry.label ?? nameOf(pods, entry.pod)) === unpriced[1])}.${unpriced[2]}.gpu`;
    return section ? [section, index, key ?? mentioned(error)].filter(Boolean).join(".") : error.details.field;
  }
  const side = resumes && note("Points that the original has run are not run again, so new prices take only a moment.");
  return jobForm(view, { kind: "study", original, body, side, build, usualName, locate, edited: Boolean(earlier) });
}
