import { h, swap } from "../lib/dom.js";
import { mentioned } from "../lib/forms.js";
import { resumed, sideTrip } from "../lib/side-trips.js";
import { card, note } from "../lib/widgets.js";
import { speakOfModels } from "../lib/words.js";
import { choices, edit, jobForm, modeField, requestField } from "./job-form.js";
import { asPlanned, configNames, configPicker, modelField, namedFiles, planFields } from "./model-fields.js";
import { sketchInto } from "./pod-drawing.js";

const FIRST = { pod_id: "h100-sxm", mode: "push", plan: { model: "llama3-70b", gpus: 64, global_batch: 256 } };

export async function newPlanPage(view) {
  const { original, pods, models, podChoices } = await choices(view);
  const { pod_id, mode, plan, files } = structuredClone(original?.request ?? FIRST);
  const request = resumed(view) ?? { pod_id: view.query.pod ?? pod_id, mode, plan, files: files ?? {} };
  const [sketch, what] = [h("div"), h("div.stack")];
  const pod = () => pods.find(({ id }) => id === request.pod_id);
  speakOfModels();

  function draw() {
    const added = (name) => {
      request.plan.model = name;
      draw();
      edit(what);
    };
    sketchInto(sketch, pod()?.spec);
    swap(what,
      h("div.fields.two",
        modelField(request.plan, "model", { choices: [...configNames(request.files), ...models] }),
        requestField(request, "pod_id", { choices: podChoices, onChange: draw }),
        modeField(request),
        requestField(request, "name", { type: "text", placeholder: "The model on the pod" })),
      h("div.actions", configPicker(request.files, added),
        pod() && note(sideTrip(view, request, "Change a copy of this pod", "#/pods/new", { from: request.pod_id }, (made) => (request.pod_id = made.id)))));
  }
  draw();
  const body = h("div", card("What to plan", {}, what), card("How it is used", {}, planFields(request.plan)));
  return jobForm(view, {
    kind: "plan", original, body, side: sketch,
    build: () => ({ ...request, plan: asPlanned(request.plan), files: namedFiles(request.files, [request.plan.model]) }),
    usualName: () => `Plan of ${request.plan.model.replace(/\.json$/, "")} on ${pod()?.name}`,
    locate: (error) => (error.code === "NO_LAYOUT_FITS" ? "gpus" : mentioned(error)),
  });
}
