// What is held against a use, and the sums of that: the totals, the trend and the table of outlets.

import { element, isolated, linkButton, quiet, table, tableRow } from "../../pages/assets/dom.js";
import { count, counted } from "../../pages/assets/format.js";
import { barPlot } from "../../pages/assets/plots.js";

const MONTH = { month: "short", year: "numeric", timeZone: "UTC" };
const MONTH_FORMAT = new Intl.DateTimeFormat("en-GB", MONTH);
const MOST_MONTHS_PLOTTED = 60;

export const isRuledOut = (use) => use.rulings.includes("not a use");
export const counts = (use) => !(use.isOnlyQuotation || isRuledOut(use));
// Nothing is held against a use where `credited` or `licensed` is null, which means unknown.
export const FAULTS = {
  "without credit": (use) => use.credited === false && !use.rulings.includes("credited"),
  "without a licence": (use) => use.licensed === false && !use.rulings.includes("licensed"),
  "after a kill": (use) => Boolean(use.pickup.after_kill),
  "before an embargo ended": (use) => Boolean(use.pickup.before_embargo),
};

export const monthName = (month) =>
  (month === "unknown" ? "No date" : MONTH_FORMAT.format(new Date(`${month}-01`)));
export const monthsOf = (uses) => [...new Set(uses.map(({ month }) => month))].sort();

// Gives each sum under the words that it is shown with.
export function sumsOf(all, hasLicensees) {
  const uses = all.filter(counts);
  const faults = Object.entries(FAULTS)
    .filter(([words]) => hasLicensees || words !== "without a licence")
    .map(([words, has]) => [words, uses.filter(has).length]);
  const dispatches = new Set(uses.map(({ pickup }) => pickup.dispatch_id));
  return { uses: uses.length, "dispatches used": dispatches.size, ...Object.fromEntries(faults) };
}

export function totalsView(uses, hasLicensees) {
  const figures = Object.entries(sumsOf(uses, hasLicensees))
    .map(([words, sum]) => element("p", {}, element("strong", {}, count(sum)), words));
  const quotations = uses.filter((use) => use.isOnlyQuotation && !isRuledOut(use)).length;
  const isUnchecked = (use) => use.credited === null && !use.rulings.includes("credited");
  const unknown = uses.filter((use) => counts(use) && isUnchecked(use)).length;
  return [
    element("div", { className: "totals" }, ...figures),
    quotations > 0 && quiet(
      `Not counted: ${counted(quotations, "further match", "further matches")} ` +
      "in which nearly all that is shared is a quotation."),
    unknown > 0 && quiet(`Credit could not be checked for ${counted(unknown, "use")}.`),
  ];
}

// Each row is a label, and the sums that stand beside it. `headed` may make more of a heading.
function sumsTable(heading, rows, headed = (words) => words) {
  const body = rows.map(([label, sums]) => tableRow([label], Object.values(sums)));
  const headings = Object.keys(rows[0][1]).map(headed);
  return element("div", { className: "wide" }, table([headed(heading)], headings, body));
}

// Gives the latest months in a row, so that a month without uses leaves a gap in the plot.
function monthsUpTo(last, first) {
  const months = [];
  const day = new Date(`${last}-01`);
  while (months[0] !== first && months.length < MOST_MONTHS_PLOTTED) {
    months.unshift(day.toISOString().slice(0, 7));
    day.setUTCMonth(day.getUTCMonth() - 1);
  }
  return months;
}

function trendPlot(dated) {
  const sumsIn = new Map(dated);
  const months = monthsUpTo(dated.at(-1)[0], dated[0][0]);
  const columns = months.map((month) => {
    const { uses = 0, "without credit": uncredited = 0 } = sumsIn.get(month) ?? {};
    const part = (value, className, words) =>
      ({ value, className, label: `${monthName(month)}: ${count(value)} ${words}` });
    return [part(uncredited, "misses", "without credit"), part(uses - uncredited, "copies", "others")];
  });
  return element("div", { className: "trend" },
    barPlot("Uses by month", columns, count, [months[0], months.at(-1)].map(monthName)),
    quiet(
      element("span", { className: "misses" }, "■"), " uses without credit, below ",
      element("span", { className: "copies" }, "■"), " the others"));
}

// A single month would only repeat the totals.
export function trendView(all, hasLicensees) {
  const uses = all.filter(counts);
  const months = monthsOf(uses)
    .map((month) => [month, sumsOf(uses.filter((use) => use.month === month), hasLicensees)]);
  const dated = months.filter(([month]) => month !== "unknown");
  return months.length > 1 ? [
    element("h2", {}, "By month"),
    dated.length > 1 && trendPlot(dated),
    sumsTable("Month", months.map(([month, sums]) => [monthName(month), sums])),
  ] : [];
}

// `sort` is the heading of a column. Without one, the outlets keep their order.
export const inOrder = (outlets, sort) => outlets.toSorted((a, b) => (sort === "Outlet"
  ? a.name.localeCompare(b.name)
  : (b.sums[sort] ?? 0) - (a.sums[sort] ?? 0)));

// Without `go`, the table is for paper, and has no links.
export function outletsView(outlets, sort, go) {
  const link = (words, to) => (go ? linkButton(words, () => go(to)) : words);
  const rows = outlets.map(({ name, sums }) => [link(isolated(name), { outlet: name }), sums]);
  const headed = (words) => link(words === sort ? `${words} ▾` : words, { sort: words });
  return rows.length ? [element("h2", {}, "By outlet"), sumsTable("Outlet", rows, headed)] : [];
}
