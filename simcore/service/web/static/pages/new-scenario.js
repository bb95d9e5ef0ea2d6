import { Refused, get, problem } from "../lib/api.js";
import { button, dialog } from "../lib/dialogs.js";
import { h, swap } from "../lib/dom.js";
import { picker, readText, yaml } from "../lib/files.js";
import { choice, field, fields, folded, named } from "../lib/forms.js";
import { card, note, pairs, warnings } from "../lib/widgets.js";
import { choices, edit, engineFields, jobForm, modeField, requestField } from "./job-form.js";

const SOURCES = [
  ["form", "One MPIJob", "Fill in a few numbers."],
  ["files", "Manifests", "Paste or upload jobs, a cluster and a timeline."],
];
const KINDS = [
  ["MPIJob", "A launcher and workers, started with mpirun."],
  ["TrainJob", "Training through Kubeflow Trainer's runtimes."],
  ["PodCliqueSet", "A Grove service, whose replicas get NVLink domains."],
];
// The form's field for a place in the manifest.
const PLACES = { "metadata.name": "job", "Worker.replicas": "workers", slotsPerWorker: "slots", "nvidia.com/gpu": "gpus", duration: "duration" };

const hasJobs = ({ content = "" }) => KINDS.some(([kind]) => content.includes(kind));

function mpiJob({ job, workers, slots, gpus, duration, restart }) {
  const template = (more) => ({ spec: { containers: [{ name: "main", image: "trainer", ...more }] } });
  return yaml({
    apiVersion: "kubeflow.org/v2beta1",
    kind: "MPIJob",
    metadata: { name: job, ...(duration && { annotations: { "simcore.io/duration": duration } }) },
    spec: {
      slotsPerWorker: slots,
      runPolicy: { cleanPodPolicy: "Running" },
      mpiReplicaSpecs: {
        Launcher: { replicas: 1, template: template({ command: ["mpirun", "python", "train.py"] }) },
        Worker: { replicas: workers, restartPolicy: restart, template: template({ resources: { limits: { "nvidia.com/gpu": gpus } } }) },
      },
    },
  });
}

// Null once they have expired.
export const manifestsOf = (id) =>
  get(`/runs/${id}/artifacts/input/manifests.json`).catch((error) => (error.status === 410 ? null : Promise.reject(error)));

// `files` with one more. Where another has its name, the user says what becomes of the two.
async function withFile(files, added) {
  const namesake = files.find((file) => file.name === added.name);
  if (namesake?.content === added.content) return files;
  if (!namesake) return [...files, added];
  const answer = await dialog(`There is a file ${added.name} already`, (close) => [
    h("p", "The one that you are adding has other content."),
    h("div.actions.end", button("Leave the new one out", () => close()), button("Replace it", () => close("replace")), button("Keep both", () => close("both"), "primary")),
  ]);
  if (answer === "replace") return files.map((file) => (file === namesake ? added : file));
  let { name } = added;
  for (let n = 2; files.some((file) => file.name === name); n++) name = added.name.replace(/(\.\w+)?$/, `_${n}$1`);
  return answer ? [...files, { ...added, name }] : files;
}

export async function newScenarioPage(view) {
  const { original, podChoices, workloadChoices } = await choices(view);
  const { pod_id, workload_id, mode = "push", engine = "rate", seed, until } = original?.request ?? {};
  const request = { pod_id, workload_id, mode, engine, seed, until };
  const job = { job: "train", workers: 4, slots: 4, gpus: 4, restart: "Never" };
  const state = { source: original ? "files" : "form" };
  const earlier = original ? await manifestsOf(original.id) : {};
  let files = Object.entries(earlier ?? {}).map(([name, content]) => ({ name, content }));
  const source = h("div.stack");
  const redraw = () => {
    draw();
    edit(source);
  };
  async function include(added) {
    files = files.filter((file) => file.content);
    for (const file of added) files = await withFile(files, file);
    state.source = "files";
    redraw();
  }

  function jobFields() {
    const asManifest = () => include([{ name: `${job.job || "mpijob"}.yaml`, content: mpiJob(job) }]);
    return [
      fields(
        field(job, "job", "Job name", { type: "text", required: true }),
        field(job, "workers", "Workers", { required: true }),
        field(job, "slots", "Slots on a worker", { required: true, hint: "Its MPI ranks." }),
        field(job, "gpus", "GPUs on a worker", { required: true }),
        field(job, "duration", "Lasts", { type: "text", placeholder: "One pass", hint: "As in 2h30m." }),
        field(job, "restart", "Restart a worker", { choices: [["Never", "Never"], ["OnFailure", "On failure"]] })),
      h("div", button("Edit it as a manifest", asManifest)),
    ];
  }

  function fileFields() {
    if (!files.length) files = [{ name: "pasted.yaml" }];
    const add = async (given) => include(await Promise.all(given.map(async (file) => ({ name: file.name, content: await readText(file) }))));
    const remove = (file) => () => {
      files = files.filter((other) => other !== file);
      redraw();
    };
    return [
      !earlier && warnings(["They were removed with the original's results. Add them again."], "The original's files are gone"),
      files.map((file, i) => h("div",
        field(file, "content", file.name, { type: "lines", rows: 14, wide: true, path: `file.${i}`, placeholder: "apiVersion: kubeflow.org/v2beta1\nkind: MPIJob" }),
        files.length > 1 && button("Remove", remove(file), "quiet", `Remove ${file.name}`))),
      h("div", picker("Add files", add, { multiple: true })),
      note("The service keeps only what the scenario reads. Secrets, other variables and comments are dropped, and other words of a command become *."),
      note("Jobs of one priority are submitted in the order of their files' names. If an annotation names a workload file, add that file too."),
    ];
  }

  const draw = () => swap(source, choice(state, "source", "Describe them as", SOURCES, draw), state.source === "form" ? jobFields() : fileFields());
  draw();

  function build() {
    if (state.source === "form") return { ...request, manifests: [{ name: "mpijob.yaml", content: mpiJob(job) }] };
    const manifests = files.filter((file) => file.content);
    if (!manifests.length) throw new Refused(0, [problem("There is no manifest yet.", "Paste one, or add files.", "file.0")]);
    return { ...request, manifests };
  }
  function locate(error) {
    if (named(error)) return named(error);
    if (state.source === "form") return PLACES[Object.keys(PLACES).find((place) => error.message.includes(place))];
    return `file.${files.findIndex((file) => error.message.startsWith(file.name))}`;
  }

  const body = h("div",
    card("Jobs", {}, source, h("details", h("summary", "Which kind of manifest?"), pairs(KINDS))),
    card("Cluster and traffic", {},
      h("div.fields.two",
        requestField(request, "pod_id", { choices: [["", "The manifests' cluster, or gb200-nvl72"], ...podChoices] }),
        requestField(request, "workload_id", { choices: [["", "Each job's own, or one all-reduce"], ...workloadChoices], hint: "Only for jobs whose annotations name none." }),
        requestField(request, "until", { type: "text", placeholder: "The end", hint: "To see the cluster at one moment, as in 40m." }),
        requestField(request, "name", { type: "text", placeholder: "The job's, or the first file's" })),
      folded("Advanced", "Data movement, engine and seed", request, { mode: "push", engine: "rate", seed: 0 }, fields(modeField(request), engineFields(request)))));
  const usualName = () => original?.name ?? (state.source === "form" ? job.job || "mpijob" : (files.find(hasJobs) ?? files.find((file) => file.content)).name);
  return jobForm(view, { kind: "scenario", original, body, build, usualName, locate });
}
