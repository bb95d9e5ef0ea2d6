// A form is left to make a pod or a workload, and is found again as it was.

import { url } from "./api.js";
import { h } from "./dom.js";
import { go } from "./router.js";

const left = new Map(); // by the form's address

// A link. `take` gets what was made there, and puts it into `state`.
export function sideTrip(view, state, text, path, query, take) {
  const onclick = () => {
    left.set(view.hash, { state, take });
    view.isDirty = () => false;
  };
  return h("a", { href: url(path, { ...query, back: view.hash }), onclick }, text);
}

// The state in which this form was left, if it was.
export function resumed(view) {
  const { state } = left.get(view.hash) ?? {};
  left.delete(view.hash);
  return state;
}

// On a side trip: a function that goes back with what was made.
export function wayBack({ query: { back } }) {
  return left.has(back) && ((made) => {
    left.get(back).take(made);
    return go(back, { replace: true });
  });
}

// A reload would lose the form that waits.
addEventListener("beforeunload", (event) => left.has(new URLSearchParams(location.hash.split("?")[1]).get("back")) && event.preventDefault());

export const forgetForms = () => left.clear();
