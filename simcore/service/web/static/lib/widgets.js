// What several pages show.

import { problem, url } from "./api.js";
import { h, nodes } from "./dom.js";
import { capital } from "./format.js";
import { inPageWords } from "./words.js";

export const link = (href, text, kind) => h(kind ? `a.${kind}` : "a", { href }, text);
export const action = (href, text, kind) => link(href, text, kind ? `button.${kind}` : "button");
export const note = (...text) => h("p.note", text);
export const waiting = (text) => h("p.waiting", { role: "status" }, text);

export function heading(title, { above, below, actions } = {}) {
  return h("div.head",
    h("div", above && h("p.crumbs", above), h("h1", title), below && h("p.subject", below)),
    actions && h("div.actions", actions));
}

export function card(title, { actions, about }, ...content) {
  const top = h("div.head", h("div", h("h2", title), about && note(about)), actions && h("div.actions", actions));
  return h("section", top, content);
}

export const figures = (rows) =>
  h("dl", nodes(rows.map((row) => row && h("div", h("dt", row[0]), h("dd.value", row[1]), h("dd", row[2])))));

// A column is [title, cell(row), class]. The first names its row.
export function table(label, columns, rows) {
  columns = columns.filter(Boolean);
  const cell = ([, show, kind], row, i) =>
    h(i ? "td" : "th", { class: kind, scope: !i && "row" }, show(row));
  return h("div.table.list", { role: "group", "aria-label": label, tabindex: 0 },
    h("table",
      h("thead", h("tr", columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title)))),
      h("tbody", rows.map((row) => h("tr", columns.map((column, i) => cell(column, row, i)))))));
}

export const pairs = (rows) =>
  h("table.pairs", h("tbody", rows.map((row) => row && h("tr", h("th", { scope: "row" }, row[0]), h("td", row[1])))));

export const empty = (text, ...actions) => h("div.empty", h("p", text), h("div.actions", actions));

export function tabs(label, current, items) {
  return h("nav.tabs", { "aria-label": label },
    items.map(([key, text, href]) => h("a", { href, "aria-current": key === current && "page" }, text)));
}

// The cursor is in the address, so Back leads to the page before.
export function pager(view, page) {
  const to = (cursor) => url(`#${view.path}`, { ...view.query, cursor });
  if (!view.query.cursor && !page.next_cursor) return null;
  return h("nav.pager", { "aria-label": "Pages" },
    view.query.cursor && action(to(null), "Newest"),
    page.next_cursor && action(to(page.next_cursor), "Older"));
}

const TONES = {
  good: ["succeeded", "valid", "active", "done", "on"],
  busy: ["running", "starting"],
  wait: ["pending", "suspended", "restarting", "holding"],
  bad: ["failed", "denied", "invalid", "warning"],
};
export const tone = (state) =>
  Object.keys(TONES).find((key) => TONES[key].includes(state.toLowerCase())) ?? "off";
export const badge = (state) => h(`span.badge.${tone(state)}`, capital(state));

export function warnings(texts, title = "Read with care") {
  return texts?.length > 0 && h("div.warnings", h("strong", title), h("ul", texts.map((text) => h("li", inPageWords(text)))));
}

export function explained({ code, message, remediation }) {
  return [
    h("p.cause", code && h("code", code), code && " ", inPageWords(message)),
    remediation && h("p.remedy", inPageWords(remediation)),
  ];
}

export const problems = (errors) => errors.map((error) => h("div.problem", explained(error)));

// A refusal, and the way on from it.
export function failure(error, errors = error.errors) {
  if (error.name === "AbortError") return null;
  if (!errors) reportError(error);
  errors ??= [problem(`This page failed: ${error.message}`, "Reload it.")];
  const { original_id: first, reason } = errors[0]?.details ?? {};
  return [
    problems(errors),
    first && note("The first request went through. ", link("#/jobs", "See the jobs"), `; it made ${first}.`),
    reason === "tenant_concurrency" &&
      note("Nothing was submitted. ", link("#/jobs?status=pending", "See the jobs that wait"), "."),
    error.status >= 500 && error.requestId && note(`Request ${error.requestId}`),
  ];
}
