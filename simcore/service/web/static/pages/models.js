// Nodes, switches and links that a team uses in several pods.

import { Refused, all, can, constant, create, problem, send, url } from "../lib/api.js";
import { button, confirm } from "../lib/dialogs.js";
import { h, say } from "../lib/dom.js";
import { capital, moment } from "../lib/format.js";
import { ask, field } from "../lib/forms.js";
import { refresh } from "../lib/router.js";
import { card, empty, note, table } from "../lib/widgets.js";
import { linkText } from "./pod-drawing.js";
import { KINDS, locate, sectionFields } from "./pod-fields.js";
import { podsHeading } from "./pods.js";

export function modelText(kind, spec) {
  if (kind === "node") return `${spec.gpu_count} ${spec.gpu?.toUpperCase() ?? "GPUs"}, ${spec.gpu_ports} ports, HBM ${spec.hbm_bw_gbps} GB/s`;
  if (kind === "link") return `${linkText(spec)}, ${spec.delay_ns} ns`;
  return `${spec.radix} ports of ${spec.per_port_lanes} × ${spec.lane_rate_gbps} Gb/s`;
}

// Saves over a pod or a model. If that has been deleted meanwhile, it offers to save a new one.
export const replace = (path, spec, noun) =>
  send("PUT", path, { body: spec }).catch(async (error) => {
    if (error.status !== 404) throw error;
    const text = `This ${noun} was deleted after you opened it. Your version is still here.`;
    if (await confirm(`Save it as a new ${noun}?`, text, `Save as a new ${noun}`, "Not now", "primary"))
      return create(path.replace(/\/[^/?]+(?=\?|$)/, ""), spec);
    throw new Refused(404, [problem(`Nothing was saved: this ${noun} has been deleted.`, `Press “Save” again to keep it as a new ${noun}.`)]);
  });

// Gives the saved model. One without an id is new.
export async function editModel(kind, { id, spec }, limits = "standard") {
  const [section, settings] = [await sectionFields(), { extended: limits === "extended" }];
  const content = [
    section(kind, spec),
    field(settings, "extended", "Extended limits", { type: "flag", hint: "Real hardware needs them." }),
    id && note("Pods that were made with this model keep what they copied."),
  ];
  const made = await ask(`${id ? "Edit the" : "New"} ${kind} model`, content, "Save", () => {
    const path = url(`/scaleup/${KINDS[kind]}${id ? `/${id}` : ""}`, { limits: settings.extended ? "extended" : null });
    return id ? replace(path, spec, `${kind} model`) : create(path, spec);
  }, (error) => `${kind}.${locate(error)?.replace(`${kind}.`, "")}`);
  if (made) say(`Saved ${made.name}.`);
  return made;
}

export async function modelsPage() {
  const example = (await constant("/presets")).pods.find((pod) => pod.id === "ualink-72").spec;
  const edit = (kind, model) => async () => (await editModel(kind, structuredClone(model))) && refresh();
  const remove = (kind, { id, name }) => async () => {
    if (!(await confirm(`Delete ${name}?`, "Pods that were made with it keep their copy.", "Delete"))) return;
    await send("DELETE", `/scaleup/${KINDS[kind]}/${id}`);
    refresh();
  };
  const list = async ([kind, path]) => {
    const models = await all(`/scaleup/${path}`);
    const actions = can("editor") && button(`New ${kind} model`, edit(kind, { spec: example[kind] }));
    return card(capital(path), { actions }, !models.length ? empty(`No ${kind} models yet.`) : table(capital(path), [
      ["Name", (model) => model.name, "name"],
      ["What it is", (model) => modelText(kind, model.spec)],
      ["Saved", (model) => moment(model.updated_at), "figure optional"],
      can("editor") && ["Change", (model) => h("div.actions.end",
        button("Edit", edit(kind, model), "quiet", `Edit ${model.name}`),
        button("Delete", remove(kind, model), "quiet", `Delete ${model.name}`)), "figure"],
    ], models));
  };
  return [podsHeading("models"), await Promise.all(Object.entries(KINDS).map(list))];
}
