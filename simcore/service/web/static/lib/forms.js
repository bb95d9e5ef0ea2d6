// Fields that write into an object, and errors put at their fields.

import { busy, button, dialog } from "./dialogs.js";
import { focus, h, newId, swap, unfold } from "./dom.js";
import { explained, failure } from "./widgets.js";

// A number or a list where the text is one. Any other text is left for the service to judge.
function read(text) {
  try {
    const value = JSON.parse(text);
    if (Array.isArray(value) || (typeof value === "number" && Math.abs(value) < 2 ** 53)) return value;
  } catch {}
  return text.trim();
}

const written = (value) => (typeof value === "object" && value ? JSON.stringify(value) : (value ?? ""));

function options(choices) {
  return choices.map((choice) => {
    const [value, text = value] = [choice].flat();
    if (!choice.group) return h("option", { value }, text);
    return choice.choices.length > 0 && h("optgroup", { label: choice.group }, options(choice.choices));
  });
}

// `type` is "value", "text", "password", "lines" or "flag"; `choices` make it a list.
// An empty field takes its key away, unless it is `required`. `path` is its name in errors.
export function field(data, key, label, settings = {}) {
  const { type = "value", choices, hint, unit, placeholder, required, path = key, wide, onChange } = settings;
  const id = newId();
  const shared = { id, "aria-describedby": `${id}-hint ${id}-error`, "data-key": path };
  const typed = { ...shared, placeholder, spellcheck: "false", autocomplete: "off", "aria-required": required && "true" };
  let control;
  if (choices) control = h("select", shared, options(choices));
  else if (type === "flag") control = h("input", { ...shared, type: "checkbox", checked: data[key] === true });
  else if (type === "lines") control = h("textarea", { ...typed, rows: settings.rows ?? 4 });
  else control = h("input", { ...typed, type: type === "password" ? type : "text" });
  if (type !== "flag") control.value = written(data[key]);
  control.addEventListener("input", () => {
    if (type === "flag") data[key] = control.checked;
    else if (!(key === "name" ? control.value : control.value.trim()) && !required) delete data[key];
    else data[key] = type === "value" && !choices ? read(control.value) : control.value;
    onChange?.(data[key]);
  });
  return h("div.field", { "data-field": path, "data-kind": wide ? "wide" : type },
    h("label", { for: id }, label, unit && h("span.unit", ` (${unit})`)),
    control,
    h("div.hint", { id: `${id}-hint` }, hint),
    h("div.errors", { id: `${id}-error` }));
}

// A text that is there to be copied. Beyond loopback and TLS, a page may not write the clipboard.
export function copyable(key, label, text, hint) {
  const shown = field({ [key]: text }, key, label, { type: "text", wide: true, hint });
  const input = Object.assign(shown.querySelector("input"), { readOnly: true, onfocus: () => input.select() });
  const copy = button("Copy", () => navigator.clipboard.writeText(text).then(() => (copy.textContent = "Copied")));
  return [shown, navigator.clipboard && copy];
}

// Settings that most never need. They are unfolded, and named, where one is not as usual.
export function folded(title, about, data, usual, content) {
  const state = h("span.subject");
  function tell() {
    const set = Object.keys(usual).filter((key) => (data[key] ?? usual[key]) !== usual[key]);
    state.textContent = set.map((key) => `${key.replaceAll("_", " ")} ${data[key]}`).join(", ") || about;
    return set.length > 0;
  }
  return h("details.block", { open: tell(), oninput: tell }, h("summary", h("strong", title), state), content);
}

export function askName(noun, name, save) {
  const body = { name };
  return ask(`Rename the ${noun}`, field(body, "name", "Name", { type: "text", required: true, wide: true }), "Rename", () => save(body));
}

export const fields = (...content) => h("div.fields", content);

// Radio buttons as cards. A choice is [value, title, what it is for].
export function choice(data, key, legend, choices, onChange) {
  const name = newId();
  const pick = (value) => () => onChange((data[key] = value));
  return h("fieldset.choice", h("legend", legend), choices.map(([value, title, about]) =>
    h("label",
      h("input", { type: "radio", name, checked: data[key] === value, "data-key": `${key}-${value}`, oninput: pick(value) }),
      h("span", h("strong", title), about && h("span.hint", about)))));
}

// The field that an error is about: the longest path that its own begins with.
export function fieldOf(root, path) {
  const fits = ({ dataset: { field } }) => path === field || path?.startsWith(`${field}.`);
  const found = [...root.querySelectorAll("[data-field]")].filter(fits);
  return found.sort((a, b) => b.dataset.field.length - a.dataset.field.length)[0];
}

export const named = (error) => error.details.field;
// The field that an error begins with, or else first names.
export const mentioned = ({ details, message, remediation }) =>
  details.field ?? (message.match(/^(\w+) cannot be/) ?? `${message} ${remediation}`.match(/`(\w+)[`:=]/))?.[1];

// One error may list several problems of a document, one on each line. Each becomes an error.
export const apart = (errors) => errors.flatMap((error) => {
  const [, ...lines] = error.message.split("\n  ");
  return !/^\w+ has \d+ problems:\n/.test(error.message) ? error : lines.map((line) => {
    const [message, ...fix] = line.split(/(?<=\.) (?=[A-Z])/);
    return { ...error, message, remediation: fix.join(" ") };
  });
});

// Gives back the errors that belong to no field.
export function mark(root, errors, locate = named) {
  for (const box of root.querySelectorAll(".errors")) box.replaceChildren();
  for (const control of root.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  return errors.filter((error) => {
    const culprit = fieldOf(root, locate(error));
    if (!culprit) return true;
    culprit.querySelector(":scope > .errors").append(h("div.problem", explained(error)));
    unfold(culprit);
    culprit.querySelector(":scope > :is(input, select, textarea)")?.setAttribute("aria-invalid", "true");
    return false;
  });
}

export const submit = (text) => h("button.primary", { type: "submit" }, text);

// A form whose refusals land at their fields, or else in the element of class `outcome`.
export function form(work, content, locate) {
  const element = h("form", { novalidate: true }, content);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    busy(element.querySelector("[type=submit]") ?? element, async () => {
      const outcome = element.querySelector(".outcome");
      outcome.replaceChildren();
      mark(element, []);
      try {
        await work();
      } catch (error) {
        swap(outcome, failure(error, error.errors && mark(element, apart(error.errors), locate)));
        const first = element.querySelector("[aria-invalid], .errors > .problem");
        if (first) focus(first);
      }
    });
  });
  return element;
}

export const outcome = () => h("div.outcome", { role: "alert" });

// A form in a dialog, which gives what `work` returns.
export const ask = (title, content, verb, work, locate) =>
  dialog(title, (close) =>
    form(async () => close((await work()) ?? true), [
      content, outcome(), h("div.actions.end", button("Cancel", () => close()), submit(verb)),
    ], locate));

// Gives a function to call on each edit. One check is under way at a time, and a stale one is
// never shown. `show` gets the service's verdict, or the refusal that came in its place.
export function checker(check, show, signal, delayMs = 250) {
  let timer, edits = 0, running = false;
  async function run() {
    if (running || signal?.aborted) return;
    clearTimeout(timer); // this covers the edit that it waits for
    running = true;
    const at = edits;
    const verdict = await check().catch((error) => ({ valid: false, errors: error.errors ?? [], refusal: error }));
    running = false;
    if (at !== edits) return run();
    show(verdict.errors ? { ...verdict, errors: apart(verdict.errors) } : verdict);
    if (verdict.refusal?.waitS) timer = setTimeout(run, verdict.refusal.waitS * 1000);
  }
  return () => {
    clearTimeout(timer);
    timer = setTimeout(run, edits++ ? delayMs : 0);
  };
}
