// The blocks of a pod that most never need: faults, several pods, and the cost of software.

import { button } from "../lib/dialogs.js";
import { focus, h, swap } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { field } from "../lib/forms.js";
import { note } from "../lib/widgets.js";

function block(path, title, about, state, content) {
  const [label, body] = [h("span.subject"), h("div.stack")];
  const draw = () => {
    label.textContent = state();
    swap(body, note(about), content(draw, body));
  };
  draw();
  return h("details.block", { "data-field": path }, h("summary", h("strong", title), label), h("div.errors"), body);
}

// Gives a function that makes the switch of a block, and its fields while it is on. What is switched
// off is put by, and comes back. It becomes null, since a pod without a runtime has the typical one.
export function optional(pod, key, label, fresh, changed, content, companions = []) {
  let aside = { [key]: fresh };
  return (draw) => {
    const toggle = (on) => {
      if (on) Object.assign(pod, aside);
      else {
        aside = Object.fromEntries([key, ...companions].filter((name) => name in pod).map((name) => [name, pod[name]]));
        for (const name in aside) pod[name] = null;
      }
      draw();
      changed();
    };
    return [field({ on: Boolean(pod[key]) }, "on", label, { type: "flag", path: `use-${key}`, onChange: toggle }), pod[key] && content(key, pod[key])];
  };
}

export function advanced(pod, section, changed) {
  const faults = (draw, body) => [
    (pod.faults ?? []).map((fault, i) => {
      const remove = () => {
        pod.faults.splice(i, 1);
        draw();
        changed();
      };
      return h("fieldset.fault", { "data-field": `faults.${i}` }, h("legend", `Fault ${i + 1}`),
        section("faults", fault, { path: `faults.${i}` }), h("div.errors"),
        h("div", button("Remove", remove, "quiet", `Remove fault ${i + 1}`)));
    }),
    h("div", button("Add a fault", () => {
      (pod.faults ??= []).push({ gpu: 0, lanes: 1 });
      draw();
      changed();
      focus([...body.querySelectorAll(".fault")].at(-1).querySelector("input"));
    })),
  ];

  return [
    block("faults", "Faults", "Give a GPU with its remaining lanes or its speed, or give a rail that is down. Both count from 0. A fabric can also lose lanes of one rail or link.",
      () => (pod.faults?.length ? plural(pod.faults.length, "fault") : "None"), faults),
    block("scale_out", "Several pods", "Copies of this pod, joined by infiniband, roce, efa or tcp.",
      () => (pod.scale_out ? "On" : "One pod"), optional(pod, "scale_out", "Join several pods", { pods: 2 }, changed, section)),
    block("runtime", "Cost of software", "What a library such as NCCL adds. An empty field takes the typical value. Without it the pod is ideal, and far faster than any real one.",
      () => (!pod.runtime ? "None: an ideal pod" : pod.calibration ? `Calibrated on ${pod.calibration.pod}` : "On"),
      optional(pod, "runtime", "Count the cost of software", {}, changed, section, ["calibration"])),
  ];
}
