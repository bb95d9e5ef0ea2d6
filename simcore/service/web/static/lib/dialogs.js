// Modal dialogs, and buttons whose work takes time.

import { h, newId } from "./dom.js";
import { failure } from "./widgets.js";

// `content(close)` fills it. The promise gives what was passed to `close`; nothing after Escape.
export function dialog(title, content) {
  return new Promise((resolve) => {
    const id = newId();
    const box = h("dialog", { "aria-labelledby": id }, h("h2", { id }, title));
    let answer;
    const close = (value) => {
      answer = value;
      box.close();
    };
    box.append(h("div.stack", content(close)));
    box.addEventListener("close", () => {
      box.remove();
      resolve(answer);
    });
    document.body.append(box);
    box.showModal();
  });
}

// What must not be lost to a step in the history has `data-stays`.
export function closeDialogs() {
  for (const open of document.querySelectorAll("dialog:not(:has([data-stays]))")) open.close();
}

export const confirm = (title, text, yes, no = "Cancel", kind = "danger") =>
  dialog(title, (close) => [
    h("p", text),
    h("div.actions.end", button(no, () => close(false)), button(yes, () => close(true), kind)),
  ]);

export function showFailure(error, title = "That did not work") {
  const content = failure(error);
  if (content && error.status !== 401)
    return dialog(title, (close) => [content, h("div.actions.end", button("Close", () => close()))]);
}

// Ignores presses while the work lasts. `disabled` would throw the keyboard's focus away.
export async function busy(control, work) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    showFailure(error);
  } finally {
    control.ariaDisabled = null;
  }
}

export function button(text, work, kind, label) {
  const attributes = { type: "button", class: kind, "aria-label": label };
  return h("button", { ...attributes, onclick: (event) => busy(event.currentTarget, work) }, text);
}
