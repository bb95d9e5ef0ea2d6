// Files from the user, and to the user.

import { Refused, problem } from "./api.js";
import { busy, button } from "./dialogs.js";
import { h } from "./dom.js";
import { size } from "./format.js";

const TEXT_BYTES = 2 ** 24;

export function picker(text, take, attributes = {}) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  const opener = button(text, () => input.click());
  input.addEventListener("input", (event) => event.stopPropagation());
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) busy(opener, () => take(files));
  });
  return [opener, input];
}

// UTF-8, UTF-16 with or without a byte order mark, or else Windows-1252.
export async function readText(file) {
  const refuse = (cause, fix) => new Refused(0, [problem(`${file.name} ${cause}.`, fix)]);
  if (file.size > TEXT_BYTES) throw refuse(`is larger than ${size(TEXT_BYTES)}`, "Choose another file.");
  const bytes = new Uint8Array(await file.arrayBuffer());
  let text;
  if (bytes[0] === 0xff || bytes[1] === 0) text = new TextDecoder("utf-16le").decode(bytes);
  else if (bytes[0] === 0xfe || bytes[0] === 0) text = new TextDecoder("utf-16be").decode(bytes);
  try {
    text ??= new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder("windows-1252").decode(bytes);
  }
  if (text.includes("\0")) throw refuse("is not text in UTF-8 or UTF-16", "Save it as UTF-8.");
  return text.replace(/\r\n?/g, "\n");
}

export function formOf(files) {
  const body = new FormData();
  for (const file of files) body.append("file", file, file.name);
  return body;
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Values are written as JSON, which YAML takes.
export function yaml(data, indent = "") {
  const filled = (value) => typeof value === "object" && value && Object.keys(value).length > 0;
  return Object.entries(data).map(([key, value]) => {
    if (!filled(value) || (Array.isArray(value) && !value.every(filled)))
      return `${indent}${key}: ${JSON.stringify(value)}\n`;
    if (!Array.isArray(value)) return `${indent}${key}:\n${yaml(value, `${indent}  `)}`;
    const items = value.map((item) => `${indent}  - ${yaml(item, `${indent}    `).trimStart()}`);
    return `${indent}${key}:\n${items.join("")}`;
  }).join("");
}
