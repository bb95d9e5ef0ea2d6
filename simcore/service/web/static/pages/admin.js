// An admin's pages for the tenant, and an operator's for the whole service.

import { Refused, can, get, problem, send } from "../lib/api.js";
import { button, confirm, dialog } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { capital, clock, moment, size, whole } from "../lib/format.js";
import { ask, choice, copyable, field, fields } from "../lib/forms.js";
import { refresh } from "../lib/router.js";
import { badge, card, heading, note, pager, table, tabs } from "../lib/widgets.js";
import { LABELS } from "../lib/words.js";
import { dashboardTab } from "./dashboard.js";

const GIB = 2 ** 30;
const ROLES = [["viewer", "Viewer", "Reads everything."], ["editor", "Editor", "Also saves and runs."], ["admin", "Admin", "Also manages keys."]];
const FLAGS = {
  scaleup_enabled: ["Accept and start runs", "No run is accepted or started, for any tenant."],
  ui_scaleup_beta: ["Serve the web pages", "These pages close for everyone, you too. Only PATCH /v1/operator/flags opens them again."],
};

const listed = async (view, path, label, columns) => {
  const page = await get(path, { cursor: view.query.cursor });
  return [table(label, columns, page.items), pager(view, page)];
};

// This is the only copy, so only a deliberate answer closes it.
async function showKey({ key, name }) {
  const [shown, copy] = copyable("key", `The key ${name}`, key, "It is shown only now.");
  const content = (close) => [shown, h("div.actions.end", { "data-stays": true }, copy, button("Done", () => close(true), "primary"))];
  const question = ["Have you kept the key?", "It cannot be shown again.", "Yes, close", "Show the key"];
  const hold = (event) => event.preventDefault();
  addEventListener("beforeunload", hold);
  while (!(await dialog("Copy the new key", content)) && !(await confirm(...question)));
  removeEventListener("beforeunload", hold);
  refresh();
}

async function keysTab(view) {
  async function add() {
    const body = { name: "", role: "editor" };
    const content = [field(body, "name", "Name", { type: "text", required: true, wide: true, hint: "Whose it is, for the audit log." }), choice(body, "role", "Role", ROLES, () => {})];
    const made = await ask("New key", content, "Make the key", () => send("POST", "/admin/keys", { body }));
    if (made) await showKey(made);
  }
  const revoke = ({ id, name }) => async () => {
    if (!(await confirm(`Revoke ${name}?`, "It stops working at once, and whoever signed in with it is signed out.", "Revoke"))) return;
    await send("DELETE", `/admin/keys/${id}`);
    refresh();
  };
  return card("Keys", { about: "For the API, simrun job and these pages.", actions: button("New key", add, "primary") },
    await listed(view, "/admin/keys", "Keys", [
      ["Name", (key) => key.name, "name"],
      ["Role", (key) => capital(key.role)],
      ["State", (key) => badge(key.revoked_at ? "revoked" : "active")],
      ["Made", (key) => moment(key.created_at), "figure optional"],
      ["Change", (key) => !key.revoked_at && button("Revoke", revoke(key), "quiet", `Revoke ${key.name}`), "figure"],
    ]));
}

const NOUNS = {
  pods: "pod", nodes: "node model", switches: "switch model", links: "link model", workloads: "workload", runs: "job",
  keys: "key", tenants: "tenant", flags: "flags",
};
const VERBS = { POST: "Made", PUT: "Changed", PATCH: "Changed", DELETE: "Deleted" };

// An entry in words. Those of earlier releases have no subject.
function deed({ action, resource, subject, changes, outcome }) {
  if (resource === "/v1/session" && outcome === "done") return action === "POST" ? "Signed in" : "Signed out";
  const [, things, , more = ""] = resource.match(/^\/v1\/(?:scaleup\/|admin\/|operator\/)?(\w+)(\/[^/]+)?(.*)/) ?? [];
  if (outcome === "denied") return "Was denied";
  if (!NOUNS[things]) return null;
  const special = more === "/cancel" ? (changes.length ? "Cancelled" : "Asked to cancel") : more ? `Downloaded ${more.split("/").at(-1)} of` : null;
  const verb = special ?? (things === "keys" && action === "DELETE" ? "Revoked" : VERBS[action]);
  return [`${verb} the ${NOUNS[things]} `, subject && h("strong", subject)];
}

function changed({ field, before, after }) {
  const write = { expires_at: moment, max_storage_bytes: size }[field] ?? ((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  const [from, to] = [before, after].map((value) => (value == null ? "none" : write(value)));
  return h("li", h("code", field), ` ${from} → ${to}`);
}

const auditTab = async (view) =>
  card("Audit log", { about: "Every change, download, sign-in and denial, the newest first." },
    await listed(view, "/admin/audit", "Audit log", [
      ["When, and key", (entry) => [moment(entry.ts) + clock(entry.ts).slice(5), h("span.hint", entry.key_name)], "when"],
      ["What", (entry) => [
        deed(entry), entry.changes.length > 0 && h("ul.edits", entry.changes.map(changed)),
        h("code.hint", `${entry.action} ${entry.resource}`),
      ], "name"],
      ["Outcome", (entry) => badge(entry.outcome), "optional"],
      ["From", (entry) => entry.address, "optional"],
    ]));

async function tenantsTab(view) {
  const quotas = (body) => fields(
    field(body, "max_running", LABELS.max_running, { required: true, hint: "Further jobs wait." }),
    field(body, "max_pending", LABELS.max_pending, { required: true, hint: "Further jobs are refused." }),
    field(body, "storage_GiB", LABELS.max_storage_bytes, { required: true, unit: "GiB", path: "max_storage_bytes", hint: "For uploads and results." }));
  const inBytes = ({ storage_GiB, ...rest }) => {
    if (typeof storage_GiB === "number") return { ...rest, max_storage_bytes: Math.round(storage_GiB * GIB) };
    throw new Refused(422, [problem("This is no number.", "Give GiB, such as 50 or 0.5.", "max_storage_bytes")]);
  };
  async function add() {
    const body = { name: "", max_running: 20, max_pending: 1000, storage_GiB: 20 };
    const content = [field(body, "name", "Name", { type: "text", required: true, wide: true }), quotas(body)];
    const made = await ask("New tenant", content, "Make the tenant", () => send("POST", "/operator/tenants", { body: inBytes(body) }));
    if (made) await showKey(made.admin_key);
  }
  const edit = ({ id, name, max_running, max_pending, max_storage_bytes }) => async () => {
    const body = { max_running, max_pending, storage_GiB: max_storage_bytes / GIB };
    if (await ask(`Quotas of ${name}`, quotas(body), "Save", () => send("PATCH", `/operator/tenants/${id}`, { body: inBytes(body) }))) refresh();
  };
  return card("Tenants and quotas", { about: "No tenant sees another's pods, workloads or jobs.", actions: button("New tenant", add, "primary") },
    await listed(view, "/operator/tenants", "Tenants", [
      ["Name", (tenant) => tenant.name, "name"],
      ["Running at once", (tenant) => whole(tenant.max_running), "figure"],
      ["Waiting at once", (tenant) => whole(tenant.max_pending), "figure"],
      ["Storage", (tenant) => `${size(tenant.stored_bytes)} of ${size(tenant.max_storage_bytes)}`, "figure optional"],
      ["Made", (tenant) => moment(tenant.created_at), "figure optional"],
      ["Change", (tenant) => button("Quotas", edit(tenant), "quiet", `Quotas of ${tenant.name}`), "figure"],
    ]));
}

async function flagsTab() {
  const flags = await get("/operator/flags");
  const flip = (name) => async () => {
    if (flags[name] && !(await confirm(`Turn off ${name}?`, FLAGS[name][1], "Turn off"))) return;
    const now = await send("PATCH", "/operator/flags", { body: { [name]: !flags[name] } });
    if (now.ui_scaleup_beta) refresh();
    else location.reload();
  };
  const verb = (name) => (flags[name] ? "Turn off" : "Turn on");
  return card("Flags", { about: "They hold for the whole service." }, table("Flags", [
    ["Flag", (name) => [h("strong", FLAGS[name][0]), " ", h("code", name), note(`Off: ${FLAGS[name][1]}`)]],
    ["State", (name) => badge(flags[name] ? "on" : "off")],
    ["Change", (name) => button(verb(name), flip(name), null, `${verb(name)} ${name}`), "figure"],
  ], Object.keys(FLAGS)));
}

export async function adminPage(view, tab) {
  const TABS = {
    ...(can("operator") && { dashboard: ["Dashboard", dashboardTab] }),
    keys: ["Keys", keysTab],
    audit: ["Audit log", auditTab],
    ...(can("operator") && { tenants: ["Tenants", tenantsTab], flags: ["Flags", flagsTab] }),
  };
  tab ??= Object.keys(TABS)[0];
  return [
    heading("Admin"),
    tabs("Admin", tab, Object.entries(TABS).map(([key, [text]]) => [key, text, `#/admin/${key}`])),
    await TABS[tab][1](view),
  ];
}
