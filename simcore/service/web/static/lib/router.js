// The part of the address after # says which page is shown.

import { can } from "./api.js";
import { closeDialogs, confirm } from "./dialogs.js";
import { focus, h, nodes, say } from "./dom.js";
import { action, empty, failure, heading, waiting } from "./widgets.js";
import { speakOfModels } from "./words.js";

const main = document.getElementById("page");
let current = null; // the view that is shown
let place = history.state?.place ?? 0; // in the history, so that a refused step can be taken back
let routes, onShown;

export const hasEdits = () => Boolean(current?.isDirty());
export const mayLeave = async () =>
  !hasEdits() || confirm("Leave without saving?", "Your changes on this page will be lost.", "Leave", "Stay");

function addressed(hash) {
  const [, path, query] = hash.match(/^#?([^?]*)\??(.*)/s);
  return { hash, path: path || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

// What a page gets. `signal` tells it that the user has left.
class View {
  stop = new AbortController();
  signal = this.stop.signal;
  isDirty = () => false;

  constructor() {
    Object.assign(this, addressed(location.hash));
  }

  // Calls `step` again and again, until it returns true or its subject is gone.
  async poll(ms, step) {
    for (let wait = ms; ; ) {
      await new Promise((resolve) => setTimeout(resolve, wait));
      if (this.signal.aborted) return;
      try {
        wait = ms;
        if (!document.hidden && (await step())) return;
      } catch (error) {
        if (this.signal.aborted) return;
        if (error.status === 404) return refresh();
        say(`Not up to date. ${error.message}`);
        wait = Math.max(4, error.waitS || 0) * 1000;
      }
    }
  }
}

// Puts a filter into the address, with no new page and no step in the history.
export function amend(hash) {
  history.replaceState({ place }, "", hash);
  Object.assign(current, addressed(location.hash));
}

export function go(hash, { replace = false } = {}) {
  if (current) current.isDirty = () => false;
  if (replace) history.replaceState({ place }, "", hash);
  else history.pushState({ place: ++place }, "", hash);
  return show();
}

export const refresh = () => show();

export function show(page) {
  current?.stop.abort();
  speakOfModels(false);
  return draw((current = new View()), page);
}

async function draw(view, page) {
  const slow = setTimeout(() => view.signal.aborted || main.replaceChildren(waiting("Loading…")), 500);
  const home = action("#/", "Go to the start");
  let content;
  try {
    const [pattern, found, role = "viewer"] = routes.find(([expression]) => expression.test(view.path)) ?? [];
    if (page) content = page(view);
    else if (!found) content = [heading("No such page"), h("section", empty("Check the address.", home))];
    else if (!can(role))
      content = [heading("Not with this key"), h("section", empty(`This needs the ${role} role. Ask an admin for such a key.`, home))];
    else content = await found(view, ...view.path.match(pattern).slice(1));
  } catch (error) {
    content = [heading(error.status === 404 ? "Not found" : "This page cannot be shown"), h("section", failure(error), h("div", home))];
  }
  clearTimeout(slow);
  if (view.signal.aborted) return;
  const before = main.querySelector("h1")?.textContent;
  const held = document.activeElement.dataset.key ?? document.activeElement.closest(".tabs a")?.hash;
  main.replaceChildren(...nodes(content));
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · simcore`;
  // A filter or a tab keeps the focus. A new page starts at its title.
  const kept = before === title.textContent && held &&
    [...main.querySelectorAll("[data-key], .tabs a")].find((e) => (e.dataset.key ?? e.hash) === held);
  if (!kept) scrollTo(0, 0);
  focus(kept || main.querySelector("[autofocus]") || title, { preventScroll: true });
  onShown(view);
}

// A route is [pattern, page, role]. `intercept` may take a change of address for itself.
export function start(given, shown, intercept) {
  [routes, onShown] = [given, shown];
  history.replaceState({ place }, "");
  addEventListener("beforeunload", (event) => hasEdits() && event.preventDefault());
  addEventListener("hashchange", async () => {
    const next = history.state?.place ?? place + 1;
    history.replaceState({ place: next }, "");
    if (next === place && location.hash === current?.hash) return;
    closeDialogs();
    if (!(await mayLeave())) return history.go(place - next);
    place = next;
    if (!intercept()) show();
  });
}
