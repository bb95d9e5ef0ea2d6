// Who is signed in. The cookie is shared by all tabs, so they tell each other of a change.

import { get, send, session } from "./api.js";

const tabs = new BroadcastChannel("session");

export async function signIn(key) {
  session.who = await send("POST", "/session", { body: { key } });
  tabs.postMessage(null);
}

export async function signOut() {
  await send("DELETE", "/session").catch((error) => {
    if (error.status !== 401) throw error;
  });
  session.who = null;
  tabs.postMessage(null);
}

// Calls `changed` with whom the cookie now stands for, or null, if that is another than this tab knows.
export function watchSession(changed) {
  async function look() {
    const now = await get("/session").catch((error) => (error.status === 401 ? null : session.who));
    if (now?.csrf_token !== session.who?.csrf_token) changed(now);
  }
  tabs.onmessage = look;
  addEventListener("pageshow", (event) => event.persisted && look());
}
