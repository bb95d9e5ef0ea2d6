// Elements are made here. A string is always text, never markup.

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

export const nodes = (children) => [children].flat(Infinity).filter((c) => c || c === 0);

// h("a.button", {href, onclick}, ...children). The attributes may be left out.
export const h = (tag, ...rest) => fill((name) => document.createElement(name), tag, rest);
export const svg = (tag, ...rest) =>
  fill((name) => document.createElementNS("http://www.w3.org/2000/svg", name), tag, rest);

function fill(create, tag, rest) {
  const [name, ...classes] = tag.split(".");
  const element = create(name);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  for (const child of nodes(rest)) element.append(child);
  return element;
}

// Changes an element's content, and keeps the keyboard's place in it.
function keepingFocus(parent, change) {
  const mark = (e) => e.dataset.key ?? e.getAttribute("href") ?? e.ariaLabel ?? e.textContent;
  const active = document.activeElement;
  const held = parent.contains(active) ? mark(active) : null;
  change();
  if (held === null || active.isConnected) return;
  const again = [...parent.querySelectorAll(FOCUSABLE)].find((e) => mark(e) === held);
  focus(again ?? parent, { preventScroll: true });
}

export const swap = (parent, ...children) => keepingFocus(parent, () => parent.replaceChildren(...nodes(children)));

// Replaces only what would look different, so a click, a selection or a scroll position survives.
export const update = (parent, ...children) => keepingFocus(parent, () => patch(parent, nodes(children)));

function patch(parent, next) {
  const now = [...parent.childNodes];
  if (next.length !== now.length) return parent.replaceChildren(...next);
  next.forEach((node, i) => {
    const whole = node.nodeName === "BUTTON"; // what it does goes with what it says
    if (now[i].cloneNode(whole).isEqualNode(node.cloneNode(whole))) patch(now[i], [...node.childNodes]);
    else now[i].replaceWith(node);
  });
}

export function unfold(element) {
  for (let e = element.closest("details"); e; e = e.parentElement.closest("details")) e.open = true;
}

export function focus(element, options) {
  unfold(element);
  if (!element.matches(FOCUSABLE)) element.tabIndex = -1;
  element.focus(options);
}

let count = 0;
export const newId = () => `e${++count}`;

let fading;
// A passing message, which a screen reader says too.
export function say(text) {
  const line = document.getElementById("said");
  line.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => line.replaceChildren(), 5000);
}
