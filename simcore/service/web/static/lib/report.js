// Puts a report's findings and charts into the page, which has the report's style sheet already.

import { send } from "./api.js";
import { button } from "./dialogs.js";
import { focus, h, swap } from "./dom.js";
import { failure, waiting } from "./widgets.js";
import { inPageWords } from "./words.js";

// The only markup that the pages parse. The service has escaped all text in it, `<` and `>` too.
const policy = window.trustedTypes?.createPolicy("report", { createHTML: (html) => html });

const viewerRules = new CSSStyleSheet();
document.adoptedStyleSheets = [viewerRules];

function parsed(page) {
  // The content security policy refuses styles in markup, but lets a script set them.
  const [before, rules = "", after = ""] = page.slice(page.indexOf("<body>")).split(/<\/?style>/);
  viewerRules.replaceSync(rules);
  const html = (before + after).replace(/<[^>]*>/g, (tag) => tag.replace(' style="', ' data-style="'));
  const { body } = new DOMParser().parseFromString(policy?.createHTML(html) ?? html, "text/html");
  for (const element of body.querySelectorAll("[data-style]")) element.style.cssText = element.dataset.style;
  const title = body.querySelector("h1");
  title.replaceWith(h(title.className ? "h2.headline.long" : "h2.headline", title.textContent));
  for (const repeated of body.querySelectorAll(".subject, .title")) repeated.remove();
  for (const text of body.querySelectorAll(".detail, .note, .warnings li, .changes li, td.long"))
    text.textContent = inPageWords(text.textContent);
  for (const anchor of body.querySelectorAll("a[href^='#']")) anchor.addEventListener("click", jump);
  return { top: [...body.querySelector("header").children], sections: [...body.querySelectorAll("section")] };
}

// The part after # is the page's address, so an anchor cannot be followed.
function jump(event) {
  event.preventDefault();
  const target = document.querySelector(event.currentTarget.getAttribute("href"));
  const panels = target.closest(".panels");
  for (const panel of panels?.children ?? []) panel.classList.toggle("first", panel === target);
  focus(target, { preventScroll: true });
  target.scrollIntoView({ block: panels ? "nearest" : "start" });
}

// `meanwhile` stands there until it is drawn. `pick` chooses among its parts.
export function report(view, path, meanwhile, pick = ({ top, sections }) => [top, sections]) {
  const box = h("div.report");
  async function load() {
    swap(box, meanwhile, waiting("Drawing the charts…"));
    try {
      swap(box, pick(parsed(await send("GET", path, { text: true, signal: view.signal }))));
    } catch (error) {
      const passing = !error.status || error.status === 429 || error.status >= 500;
      swap(box, meanwhile, h("section", { role: "alert" }, failure(error), passing && h("div", button("Try again", load))));
    }
  }
  load();
  return box;
}
