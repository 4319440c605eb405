// The dossier as a whole: its choices, and the saving of a single outlet's part.

import { button, byId, download, element, fill, isolated, quiet } from "../../pages/assets/dom.js";
import { count, dateOf } from "../../pages/assets/format.js";
import { outletsView, totalsView, trendView } from "./sums.js";
import { legend, useView } from "./uses.js";

const data = JSON.parse(byId("data").textContent);
// So many uses are drawn at a time. Printing and saving draw all of them.
const USES_AT_A_TIME = 200;
const isCounted = (use) => !use.isOnlyQuotation;
const isByMeaning = (use) => isCounted(use) && use.sentences.length > 0;
const KINDS = {
  "all uses": isCounted,
  "uses without credit": (use) => isCounted(use) && !use.pickup.credited,
  ...(data.sums.unlicensed !== null &&
    { "uses without a licence": (use) => isCounted(use) && use.licensed === false }),
  "uses after a kill or under embargo":
    (use) => isCounted(use) && (use.pickup.after_kill || use.pickup.before_embargo),
  ...(data.outlets.some(({ uses }) => uses.some(isByMeaning)) &&
    { "translations and rewrites": isByMeaning }),
  "quotations, which are not counted": (use) => use.isOnlyQuotation,
};

const chosenOutlet = () => data.outlets[byId("outlet").value];
const titleFor = (outlet) => `Uses of dispatches${outlet ? ` by ${outlet.name}` : ""}`;

function periodInWords() {
  const bounds = [
    data.since && `from ${dateOf(data.since)}`,
    data.until && `up to and including ${dateOf(data.until)}`,
  ].filter(Boolean);
  const period = bounds.length ? `dated ${bounds.join(" ")}` : "of all dates";
  return `Articles ${period}. Compiled on ${dateOf(data.made)}.`;
}

// Gives the evidence, outlet by outlet, and the number of uses that `most` has left out.
function evidenceView(outlets, most) {
  const isChosen = KINDS[byId("kind").value];
  let room = most;
  const sections = outlets.map((outlet) => {
    // A use keeps its number whatever is chosen, so that a letter can refer to it.
    const quotations = outlet.uses.filter((use) => !isCounted(use));
    const inOrder = [...outlet.uses.filter(isCounted), ...quotations];
    const numbered = inOrder.map((use, at) => [use, at + 1]);
    const chosen = numbered.filter(([use]) => isChosen(use));
    const drawn = chosen.slice(0, Math.max(room, 0));
    room -= chosen.length;
    return drawn.length > 0 && element("section", { className: chosenOutlet() ? "" : "outlet" },
      element("h2", {}, isolated(outlet.name), `: ${byId("kind").value} (${count(chosen.length)})`),
      legend(),
      ...drawn.map(([use, number]) => useView(use, data.dispatches[use.dispatch], number)));
  }).filter(Boolean);
  const none = [element("h2", {}, `Evidence for ${byId("kind").value}`), quiet("There is none.")];
  return [sections.length ? sections : none, Math.max(-room, 0)];
}

// For a single outlet, this reads nothing but that outlet's own data and the dispatches it used.
function dossierView(outlet, most) {
  const [evidence, left] = evidenceView(outlet ? [outlet] : data.outlets, most);
  return [
    element("h1", {}, titleFor(outlet)),
    quiet(periodInWords()),
    ...totalsView(outlet ?? data),
    ...trendView(outlet ?? data),
    ...(outlet ? [] : outletsView(data.outlets, choose)),
    ...evidence,
    left > 0 &&
      button(`Show more (${count(left)} left)`, () => draw(most + USES_AT_A_TIME), { id: "more" }),
  ].filter(Boolean);
}

function draw(most = USES_AT_A_TIME) {
  document.title = titleFor(chosenOutlet());
  byId("save").disabled = !chosenOutlet();
  byId("save").title = chosenOutlet() ? "" : "Choose an outlet first";
  fill("dossier", dossierView(chosenOutlet(), most));
}

function choose(outlet) {
  byId("outlet").value = data.outlets.indexOf(outlet);
  draw();
  scrollTo(0, 0);
}

// The file is a new document with no script and no data, so nothing of other outlets can be in it.
function saveOutlet() {
  const outlet = chosenOutlet();
  const part = document.implementation.createHTMLDocument(titleFor(outlet));
  part.documentElement.lang = "en";
  const head = [...document.querySelectorAll("meta, link, style")];
  part.head.prepend(...head.map((node) => node.cloneNode(true)));
  const main = element("main", {});
  for (const node of dossierView(outlet, Infinity)) main.append(node);
  part.body.append(main);
  const html = `<!doctype html>\n${part.documentElement.outerHTML}`;
  const file = new Blob([html], { type: "text/html" });
  download(file, `uses-${outlet.name.replace(/[^\p{L}\p{N}.]+/gu, "-").slice(0, 80)}.html`);
}

const outletOptions = data.outlets.map(({ name }, at) => new Option(name, at));
fill("outlet", [new Option("All outlets", "-1"), ...outletOptions]);
fill("kind", Object.keys(KINDS).map((words) => new Option(words)));
byId("outlet").onchange = () => choose(chosenOutlet());
byId("kind").onchange = () => draw();
byId("save").onclick = saveOutlet;
byId("print").onclick = () => print();
addEventListener("beforeprint", () => byId("more") && draw(Infinity));
draw();
