// The routes, the bar at the top, and the session.

import { can, get, session } from "./lib/api.js";
import { button, closeDialogs } from "./lib/dialogs.js";
import { focus, h, update } from "./lib/dom.js";
import { go, hasEdits, mayLeave, refresh, show, start } from "./lib/router.js";
import { signIn, signOut, watchSession } from "./lib/session.js";
import { forgetForms } from "./lib/side-trips.js";
import { adminPage } from "./pages/admin.js";
import { comparePage } from "./pages/compare.js";
import { homePage } from "./pages/home.js";
import { jobPage } from "./pages/job.js";
import { jobsPage, lastList } from "./pages/jobs.js";
import { modelsPage } from "./pages/models.js";
import { newPlanPage } from "./pages/new-plan.js";
import { newRunPage } from "./pages/new-run.js";
import { newScenarioPage } from "./pages/new-scenario.js";
import { newStudyPage } from "./pages/new-study.js";
import { llmPage, uploadPage } from "./pages/new-workload.js";
import { podPage } from "./pages/pod.js";
import { podsPage } from "./pages/pods.js";
import { signInAgain, signInPage } from "./pages/sign-in.js";
import { studiesPage } from "./pages/studies.js";
import { workloadPage, workloadsPage } from "./pages/workloads.js";

const ROUTES = [
  [/^\/$/, homePage],
  [/^\/pods$/, podsPage],
  [/^\/pods\/models$/, modelsPage],
  [/^\/pods\/([\w-]+)$/, podPage],
  [/^\/workloads$/, workloadsPage],
  [/^\/workloads\/upload$/, uploadPage, "editor"],
  [/^\/workloads\/llm$/, llmPage, "editor"],
  [/^\/workloads\/([\w-]+)$/, workloadPage],
  [/^\/jobs$/, jobsPage],
  [/^\/jobs\/new$/, newRunPage, "editor"],
  [/^\/jobs\/new-scenario$/, newScenarioPage, "editor"],
  [/^\/jobs\/([\w-]+)(?:\/(result|points|log|events|artifacts|inputs))?$/, jobPage],
  [/^\/studies$/, studiesPage],
  [/^\/studies\/new$/, newStudyPage, "editor"],
  [/^\/studies\/new-plan$/, newPlanPage, "editor"],
  [/^\/compare$/, comparePage],
  [/^\/admin(?:\/(keys|audit))?$/, adminPage, "admin"],
  [/^\/admin\/(dashboard|tenants|flags)$/, adminPage, "operator"],
];

function drawBar() {
  const { who } = session;
  const places = who && ["Jobs", "Studies", "Pods", "Workloads", "Compare", ...(can("admin") ? ["Admin"] : [])];
  update(document.getElementById("bar"), who && h("div",
    button("Skip to the page", () => focus(document.querySelector("h1")), "skip"),
    h("a.brand", { href: "#/" }, h("img", { src: "static/icon.svg", alt: "" }), "simcore"),
    h("nav", { "aria-label": "Main" }, places.map((name) => {
      const path = `/${name.toLowerCase()}`;
      return h("a", { href: `#${path}`, "aria-current": location.hash.startsWith(`#${path}`) && "page" }, name);
    })),
    h("p.who", h("strong", who.key_name), h("span", `${who.role} of ${who.tenant}`)),
    button("Sign out", leave, "quiet")));
}

// Nothing of one user is left for the next.
function forget() {
  forgetForms();
  lastList.hash = "#/jobs";
  closeDialogs();
}

function showSignIn(message) {
  session.who = null;
  forget();
  show(signInPage(message));
}

async function leave() {
  if (!(await mayLeave())) return;
  await signOut();
  history.replaceState(history.state, "", "#/");
  showSignIn();
}

const hasUnsent = () => hasEdits() || Boolean(document.querySelector("dialog"));

// After a sign-in under an open page. Gives whether the page stays, for the sake of its edits.
function carryOn(before) {
  const stays = before?.tenant === session.who.tenant && hasUnsent();
  if (stays) drawBar();
  else {
    forget();
    refresh();
  }
  return stays;
}

async function enter() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  let refusal;
  if (token) {
    history.replaceState(history.state, "", "#/"); // out of the address bar and the history
    await signIn(token).catch((error) => (refusal = error));
  }
  session.who ??= await get("/session").catch(() => null);
  if (token) forget();
  if (session.who) return go(location.hash || "#/", { replace: true });
  const spent = "This sign-in link has been used or has expired. Sign in with a key.";
  show(signInPage(refusal?.status === 401 ? spent : refusal?.message));
}

let asking = null;
session.onExpired = async () => {
  const before = session.who;
  if (before && !hasUnsent()) showSignIn("Your session has ended.");
  if (!session.who) return false;
  asking ??= signInAgain().then((done) => done && carryOn(before)).finally(() => (asking = null));
  return asking;
};

watchSession((now) => {
  if (!now) return session.onExpired();
  const before = session.who;
  session.who = now;
  if (!asking) carryOn(before);
});

start(ROUTES, drawBar, () => {
  // A tab that stays open must notice that the operator has closed the pages.
  fetch("./", { method: "HEAD" }).then((answer) => answer.status === 403 && location.reload(), () => {});
  return (!session.who || location.hash.startsWith("#token=")) && enter();
});
enter();
