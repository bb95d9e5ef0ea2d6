// The pod editor. It changes the pod's document in place, so what it does not touch is kept.

import { Refused, all, can, constant, create, get, send, url } from "../lib/api.js";
import { button, confirm } from "../lib/dialogs.js";
import { focus, h, say, swap, update } from "../lib/dom.js";
import { download, picker, yaml } from "../lib/files.js";
import { capital, moment, plural } from "../lib/format.js";
import { ask, checker, field, fieldOf, fields, form, mark, outcome, submit } from "../lib/forms.js";
import { numbered } from "../lib/names.js";
import { go } from "../lib/router.js";
import { wayBack } from "../lib/side-trips.js";
import { badge, card, explained, failure, heading, link, note, pairs, problems } from "../lib/widgets.js";
import { editModel, modelText, replace } from "./models.js";
import { advanced } from "./pod-advanced.js";
import { linkText, sketchInto } from "./pod-drawing.js";
import { fabricFields } from "./pod-fabric.js";
import { KINDS, locate, sectionFields } from "./pod-fields.js";

const validate = (body) => send("POST", "/scaleup/pods/validate", { body });
const LIMITS = [["standard", "Standard"], ["extended", "Extended"]];

// "new" is a copy of `?from=` a pod, or of the pod that `?run=` had.
async function source({ query }, id) {
  if (id === "new" && query.run) return { spec: (await get(`/runs/${encodeURIComponent(query.run)}`)).pod };
  const found = await get(`/scaleup/pods/${id === "new" ? encodeURIComponent(query.from ?? "ualink-72") : id}`);
  return id === "new" ? { spec: { ...found.spec, name: await copyName(found) } } : found;
}

const copyName = async ({ name }) => numbered(`${name} copy`, await all("/scaleup/pods"));

export async function podPage(view, id) {
  const [design, section, presets, ...lists] = await Promise.all([
    source(view, id), sectionFields(), constant("/presets"), ...Object.values(KINDS).map((path) => all(`/scaleup/${path}`)),
  ]);
  const models = Object.fromEntries(Object.keys(KINDS).map((kind, i) => [kind, lists[i]]));
  const isOwn = Boolean(design.created_at);
  const goBack = wayBack(view);
  let [pod, nameOfCopy] = [design.spec, null];
  const saved = JSON.stringify(pod);
  view.isDirty = () => JSON.stringify(pod) !== saved;
  const [body, sketch, verdict, linkFacts] = [h("div"), h("div"), h("div.stack", { role: "status" }), h("div")];

  const changed = checker(() => validate(pod), ({ valid, errors, spec, gpu_total, refusal }) => {
    mark(body, errors, locate);
    runButton.textContent = needsSaving() ? "Save and run…" : "Run…";
    sketchInto(sketch, spec ?? pod);
    if (refusal) return swap(verdict, failure(refusal));
    const state = valid ? `${plural(gpu_total, "GPU")}, and every rule holds.` : `${plural(errors.length, "problem")}.`;
    update(verdict, h("p", badge(valid ? "valid" : "invalid"), " ", state, view.isDirty() && h("span.subject", " Not saved.")),
      errors.map(listed));
  }, view.signal);

  function listed(error) {
    const path = locate(error);
    const show = () => {
      const target = fieldOf(body, path);
      return target.dataset.field === "link" ? editLink() : focus(target.querySelector("input, select") ?? target);
    };
    return h("div.problem", explained(error), fieldOf(body, path) && button(`Go to ${fieldOf(body, path).querySelector(":scope > label")?.firstChild.data ?? path.split(".")[0].replace("_", "-")}`, show, "quiet"));
  }

  // Copies a saved model, or a preset's part, into `holder`.
  function chooser(kind, holder, then) {
    const sources = [...models[kind], ...presets.pods.map((preset) => ({ ...preset, spec: preset.spec[kind] }))];
    const choices = (saved) => sources.filter((source) => Boolean(source.created_at) === saved)
      .map((source) => [source.id, `${source.name}: ${modelText(kind, source.spec)}`]);
    const alike = sources.filter((source) => JSON.stringify(source.spec) === JSON.stringify(holder[kind]));
    const same = alike.find((source) => pod.name?.startsWith(source.name)) ?? alike[0];
    const onChange = (picked) => {
      if (picked) holder[kind] = structuredClone(sources.find((source) => source.id === picked).spec);
      then();
    };
    return field({ id: same?.id }, "id", `${capital(kind)} model`, {
      path: `model-${kind}`, wide: true, onChange,
      choices: [["", "Custom"], { group: "Your team's", choices: choices(true) }, { group: "As in a preset", choices: choices(false) }],
    });
  }

  function part(kind, holder, fold) {
    const fields = h("div.stack");
    const fill = () => swap(fields, section(kind, holder[kind], { fold }));
    const pick = chooser(kind, holder, fill);
    fields.addEventListener("input", () => (pick.querySelector("select").value = ""));
    fill();
    return [pick, fields];
  }

  const keep = (kind) => can("editor") && button("Save as a model", async () => {
    const made = await editModel(kind, { spec: structuredClone(pod[kind]) }, pod.limits);
    if (!made) return;
    models[kind].unshift(made);
    pod[kind] = structuredClone(made.spec);
    draw();
  }, "quiet", `Save as a model: ${kind}`);

  async function editLink() {
    const draft = { link: structuredClone(pod.link) };
    const state = h("div.stack", { role: "status" });
    const content = h("div.stack", { oninput: () => check() }, part("link", draft), state);
    const check = checker(() => validate({ ...pod, ...draft }), ({ errors }) => {
      const others = mark(content, errors, locate);
      update(state, errors.length ? problems(others) : h("p", badge("valid"), " The pod is valid with this link."));
    }, view.signal);
    check();
    if (!(await ask("Link between each GPU and each switch", content, "Apply", () => {}))) return;
    pod.link = draft.link;
    drawLink();
    changed();
  }

  function drawLink() {
    const { name, delay_ns, header_B = 0 } = pod.link;
    swap(linkFacts, pairs([name && ["Model", name], ["Lanes", linkText(pod.link)], ["Wire delay", `${delay_ns} ns`], ["Header", `${header_B} B on a line`]]));
  }

  function draw() {
    drawLink();
    swap(body,
      card("Pod", {}, fields(
        field(pod, "name", "Name", { type: "text", required: true }),
        field(pod, "nodes", "Nodes", { required: true }),
        field(pod, "switches", "Switches", { required: true, unit: "rails" }),
        field(pod, "limits", "Limits", { choices: LIMITS, hint: "Real hardware needs extended ranges." }))),
      ["node", "switch"].map((kind) => card(capital(kind), { actions: keep(kind) }, part(kind, pod, true))),
      card("Link", { actions: [keep("link"), button("Edit the link", editLink)] },
        h("div", { "data-field": "link" }, linkFacts, h("div.errors"))),
      card("Fabric", { about: "Without one, the pod is one ideal hop. With one, its topology, buffers and windows count, and a run shows each link's load." },
        fabricFields(pod, section, changed)),
      card("Advanced", {}, h("div", advanced(pod, section, changed))));
    changed();
  }

  async function importFile([file]) {
    const { spec, errors } = await validate(file);
    if (!spec) throw new Refused(422, errors);
    const text = `${file.name} will replace every field, and your unsaved changes will be lost.`;
    if (view.isDirty() && !(await confirm("Replace your edits?", text, "Replace", "Keep my edits"))) return;
    pod = { ...spec, name: spec.name === "pod" ? file.name.replace(/\.\w+$/, "") : spec.name };
    draw();
    say(`Imported ${file.name}. It is not saved yet.`);
  }

  // A preset is never changed: saving it makes a pod of the team's own.
  async function save() {
    if (!isOwn) return create("/scaleup/pods", { ...pod, name: pod.name === design.name ? (nameOfCopy ??= await copyName(design)) : pod.name });
    const { updated_at } = await get(`/scaleup/pods/${id}`).catch((error) => (error.status === 404 ? design : Promise.reject(error)));
    const text = `This pod was saved again on ${moment(updated_at)}, after you opened it.`;
    if (updated_at !== design.updated_at && !(await confirm("Overwrite the newer pod?", text, "Overwrite"))) return null;
    return replace(`/scaleup/pods/${id}`, pod, "pod");
  }
  const needsSaving = () => !design.id || view.isDirty();
  let thenRun = false;
  const runButton = button("Run…", () => {
    thenRun = true;
    editor.requestSubmit();
  });
  async function finish() {
    const andRun = thenRun;
    thenRun = false;
    const made = andRun && !needsSaving() ? design : await save();
    if (!made) return;
    if (made !== design) say(`Saved ${made.name}.`);
    if (goBack) return goBack(made);
    await go(`#/pods/${made.id}`, { replace: true });
    if (andRun) go(url("#/jobs/new", { pod: made.id }));
  }
  async function remove() {
    if (!(await confirm(`Delete ${design.name}?`, "Runs that used it keep their copy.", "Delete"))) return;
    await send("DELETE", `/scaleup/pods/${id}`);
    say(`Deleted ${design.name}.`);
    go("#/pods", { replace: true });
  }

  body.addEventListener("input", () => changed());
  draw();
  sketchInto(sketch, pod);
  const editor = form(() => can("editor") && finish(), h("div.split", body, h("div.side", card("Validation", {}, sketch, verdict, outcome(),
    can("editor")
      ? h("div.actions", goBack
        ? [submit("Save and go back"), link(view.query.back, "Back without it", "button")]
        : [submit(isOwn ? "Save" : "Save as a new pod"), runButton])
      : note("Your key is a viewer's: you can try changes and export them, but not save them.")))), locate);
  return [
    heading(design.name ?? "New pod", {
      above: link("#/pods", "Pods"),
      below: isOwn ? `Saved ${moment(design.updated_at)}` : design.id ? "A preset. Your changes are saved as a new pod." : "Not saved yet.",
      actions: [
        picker("Import a file", importFile, { accept: ".yaml,.yml,.json" }),
        button("Export", () => download(`${pod.name || "pod"}.yaml`, yaml(pod))),
        isOwn && can("editor") && [link(url("#/pods/new", { from: id }), "Duplicate", "button"), button("Delete", remove)],
      ],
    }),
    editor,
  ];
}
