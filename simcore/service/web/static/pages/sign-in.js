import { Refused, problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, field, form, outcome, submit } from "../lib/forms.js";
import { refresh } from "../lib/router.js";
import { signIn } from "../lib/session.js";
import { note, warnings } from "../lib/widgets.js";

function keyField() {
  const given = {};
  const element = field(given, "key", "API key", { type: "password", required: true, wide: true });
  Object.assign(element.querySelector("input"), { autofocus: true, autocomplete: "current-password" });
  const work = () =>
    signIn(given.key?.trim()).catch((error) => {
      if (error.status !== 401 && error.status !== 422) throw error;
      const fix = "Paste all of it, or ask an admin for a new one.";
      throw new Refused(401, [problem("This key is unknown or revoked.", fix, "key")]);
    });
  return [element, work];
}

export const signInPage = (message) => () => {
  const [element, work] = keyField();
  return h("section.gate",
    h("p.brand", h("img", { src: "static/icon.svg", alt: "" }), "simcore"),
    h("div", h("h1", "Sign in"), h("p.subject", "Your team's simulator of GPU scale-up fabrics.")),
    message && warnings([message], "Please sign in"),
    form(() => work().then(refresh), [element, outcome(), submit("Sign in")]),
    note("An admin makes keys. ", "On the service's machine, ", h("code", "simrun admin key"), " makes the first."));
};

// Over the page, so that its edits are kept.
export function signInAgain() {
  const [element, work] = keyField();
  return ask("Your session has ended", [h("p", "Sign in again. Your changes are still here."), element], "Sign in", work);
}
