// The dossier as a document: on the screen, on paper, and as the part that an outlet is sent.
// A `view` is what the reader has chosen, with the outlets and the uses that are left by that.

import { download, element, isolated, quiet } from "../../pages/assets/dom.js";
import { count, counted, dateOf } from "../../pages/assets/format.js";
import { counts, isRuledOut, monthName, monthsOf, outletsView, totalsView, trendView } from "./sums.js";
import { evidenceView, legend, paperView, rowView } from "./uses.js";

export const data = JSON.parse(document.getElementById("data").textContent);
const MOST_NAMES_LISTED = 5;

const listed = (names) => names.slice(0, MOST_NAMES_LISTED).join(", ") +
  (names.length > MOST_NAMES_LISTED ? ` and ${count(names.length - MOST_NAMES_LISTED)} more` : "");

function periodOf({ month, uses }) {
  const bounds = [
    data.since && `from ${dateOf(data.since)}`,
    data.until && `up to and including ${dateOf(data.until)}`,
  ].filter(Boolean).join(" ");
  if (bounds) return month ? `in ${monthName(month)} (${bounds})` : bounds;
  const months = month ? [month] : monthsOf(uses.filter(counts));
  const dated = months.filter((each) => each !== "unknown").map(monthName);
  if (!dated.length) return months.length ? "in undated articles" : "at any date";
  const span = dated.length === 1 ? `in ${dated[0]}` : `from ${dated[0]} to ${dated.at(-1)}`;
  return dated.length < months.length ? `${span} and in undated articles` : span;
}

export function titleOf(view) {
  const sources = view.uses.map(({ pickup }) => pickup.dispatch_source).filter(Boolean);
  const agency = data.agency ?? listed([...new Set(sources)]);
  const [of, by] = [agency && ` from ${agency}`, view.outlet ? ` by ${view.outlet}` : ""];
  return `Uses of dispatches${of}${by}, ${periodOf(view)}`;
}

// --since and --until leave undated uses out of the page, and a month leaves them out of the view.
function undatedNote({ outlet, undated }) {
  const byOutlet = new Map(data.undated);
  for (const use of undated) byOutlet.set(use.outlet, (byOutlet.get(use.outlet) ?? 0) + 1);
  const own = [...byOutlet].filter(([name]) => !outlet || name === outlet).sort((a, b) => b[1] - a[1]);
  const total = own.reduce((sum, [, number]) => sum + number, 0);
  const names = outlet ? "" : `: ${listed(own.map(([name, n]) => `${name} (${count(n)})`))}`;
  return total > 0 && element("p", { className: "gap" },
    `Left out of this period: ${counted(total, "use")} by articles without a usable date${names}.`);
}

// For a single outlet, this shows nothing but that outlet's own uses and the dispatches it used.
export const openingOf = (view) => [
  element("h1", {}, titleOf(view)),
  quiet(`Compiled on ${dateOf(data.made)}. Uses count by the date of the article.`),
  undatedNote(view),
  ...(view.outlet ? [] : data.gaps.map((gap) => element("p", { className: "gap" }, gap))),
  ...totalsView(view.uses, data.hasLicensees),
  ...trendView(view.uses, data.hasLicensees),
];

// What was ruled out is never printed or sent, whatever has been chosen.
const toSend = (view, uses) => uses.filter((use) => view.isChosen(use) && !isRuledOut(use));

export function onPaper(view) {
  const sections = view.outlets.flatMap(({ name, uses }) => {
    const chosen = toSend(view, uses);
    return chosen.length ? [
      element("h2", {}, isolated(name), `: ${view.kind} (${count(chosen.length)})`),
      ...chosen.map((use) => paperView(use, data.dispatches[use.dispatch])),
    ] : [];
  });
  const outlets = view.outlets.filter(({ sums }) => sums.uses);
  return [
    ...openingOf(view),
    ...(view.outlet ? [] : outletsView(outlets)),
    sections.length ? legend() : quiet(`There are no ${view.kind.replace(/^all /, "")}.`),
    ...sections,
  ];
}

// The file is a new document with no script and no data, so nothing of other outlets can be in it.
export function saveOutlet(view) {
  const part = document.implementation.createHTMLDocument(titleOf(view));
  part.documentElement.lang = "en";
  const head = [...document.querySelectorAll("meta, link, style")];
  part.head.prepend(...head.map((node) => node.cloneNode(true)));
  const rows = toSend(view, view.uses).map((use, at) => {
    const row = Object.assign(rowView(use), { open: at === 0 });
    row.append(evidenceView(use, data.dispatches[use.dispatch]));
    return row;
  });
  const heading = element("h2", {}, `Evidence for ${view.kind} (${count(rows.length)})`);
  const [screen, paper] = [element("main", {}), element("div", { id: "paper" })];
  for (const node of [...openingOf(view), heading, legend(), ...rows]) if (node) screen.append(node);
  for (const node of onPaper(view)) if (node) paper.append(node);
  part.body.append(screen, paper);
  const html = `<!doctype html>\n${part.documentElement.outerHTML}`;
  const file = new Blob([html], { type: "text/html" });
  download(file, `uses-${view.outlet.replace(/[^\p{L}\p{N}.]+/gu, "-").slice(0, 80)}.html`);
}
