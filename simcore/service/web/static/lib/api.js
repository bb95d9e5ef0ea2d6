// API v1, with the session's cookie.

// `onExpired` resolves to true if the user has signed in again, and what was refused may go on.
export const session = { who: null, async onExpired() {} };
const ROLES = ["viewer", "editor", "admin"];

export const can = (role) =>
  role === "operator" ? session.who?.operator : ROLES.indexOf(session.who?.role) >= ROLES.indexOf(role);

export class Refused extends Error {
  constructor(status, errors, { requestId, waitS } = {}) {
    super(errors[0].message);
    Object.assign(this, { status, errors, requestId, waitS });
  }
}

export const problem = (message, remediation = "", field = null) => ({
  code: "", message, remediation, details: { field },
});

const unreachable = () =>
  new Refused(0, [problem("The service does not answer.", "Check the connection, and try again.")]);

export function url(path, query = {}) {
  const every = Object.entries(query).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
  const given = every.filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const send = (method, path, settings) =>
  sendOnce(method, path, settings).catch(async (error) => {
    if (error.status === 401 && path !== "/session" && (await session.onExpired())) return sendOnce(method, path, settings);
    throw error;
  });

// `body` is a file, a form, or else sent as JSON. Only XMLHttpRequest tells an upload's progress.
// The path is relative, so a proxy may serve the pages under any of its own.
function sendOnce(method, path, { body, key, signal, onProgress, text } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, `v1${path}`);
    if (session.who) request.setRequestHeader("X-CSRF-Token", session.who.csrf_token);
    if (key) request.setRequestHeader("Idempotency-Key", key);
    const raw = body === undefined || body instanceof Blob || body instanceof FormData;
    if (!raw) request.setRequestHeader("Content-Type", "application/json");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    signal?.addEventListener("abort", () => request.abort());
    request.onabort = () => reject(signal?.reason ?? unreachable());
    request.onerror = () => reject(unreachable());
    request.onload = () => {
      if (request.status < 400) return resolve(text ? request.response : parsed(request));
      const answer = parsed(request);
      // Past their rate limit, requests with no valid key get 429 in place of 401.
      const status = answer?.errors?.[0]?.details?.reason === "no_key" ? 401 : request.status;
      const errors = answer?.errors ?? [problem(`The answer was ${request.status}.`, "Try again.")];
      const waitS = Number(request.getResponseHeader("Retry-After"));
      reject(new Refused(status, errors, { requestId: answer?.request_id, waitS }));
    };
    request.send(raw ? body : JSON.stringify(body));
  });
}

function parsed(request) {
  try {
    return JSON.parse(request.response);
  } catch {
    return null;
  }
}

export const get = (path, query) => send("GET", url(path, query));

export async function all(path) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { limit: 500, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

const constants = new Map();
export async function constant(path) {
  if (!constants.has(path)) constants.set(path, await get(path));
  return structuredClone(constants.get(path));
}

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// A request that got no answer keeps its Idempotency-Key, so to send it again makes no twin.
const unanswered = new Map();
export async function create(path, body) {
  const request = path + JSON.stringify(body);
  if (!unanswered.has(request)) unanswered.set(request, newKey());
  try {
    const made = await send("POST", path, { body, key: unanswered.get(request) });
    unanswered.delete(request);
    return made;
  } catch (error) {
    if (error.status >= 400 && error.status < 500) unanswered.delete(request);
    throw error;
  }
}
