// The dossier's totals, its trend by month and its table of outlets.

import { element, isolated, linkButton, quiet, table, tableRow } from "../../pages/assets/dom.js";
import { count, counted } from "../../pages/assets/format.js";
import { barPlot } from "../../pages/assets/plots.js";

const MONTH = { month: "short", year: "numeric", timeZone: "UTC" };
const MONTH_FORMAT = new Intl.DateTimeFormat("en-GB", MONTH);
const MOST_MONTHS_PLOTTED = 60;
// Each is the name of a sum, and what it counts. A sum is null where nothing is known of it.
const COUNTS = {
  uses: "uses",
  dispatches_used: "dispatches used",
  uncredited: "without credit",
  unlicensed: "without a licence",
  after_kill: "after a kill",
  before_embargo: "before an embargo ended",
};

const countsKnownIn = (sums) => Object.entries(COUNTS).filter(([name]) => sums[name] !== null);
const monthName = (month) =>
  (month === "unknown" ? "No date" : MONTH_FORMAT.format(new Date(`${month}-01`)));

export function totalsView({ sums, quotations }) {
  const figures = countsKnownIn(sums)
    .map(([name, words]) => element("p", {}, element("strong", {}, count(sums[name])), words));
  return [
    element("div", { className: "totals" }, ...figures),
    quotations > 0 && quiet(
      `Not counted: ${counted(quotations, "further match", "further matches")} ` +
      "in which nearly all that is shared is a quotation."),
  ];
}

// Each row is a label, and the sums that stand beside it.
function sumsTable(heading, rows) {
  const columns = countsKnownIn(rows[0][1]);
  const headings = columns.map(([, words]) => words);
  const body = rows.map(([label, sums]) => tableRow([label], columns.map(([name]) => sums[name])));
  return element("div", { className: "wide" }, table([heading], headings, body));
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
  const sumsOf = new Map(dated.map((sums) => [sums.month, sums]));
  const months = monthsUpTo(dated.at(-1).month, dated[0].month);
  const columns = months.map((month) => {
    const { uses = 0, uncredited = 0 } = sumsOf.get(month) ?? {};
    const part = (value, className, words) =>
      ({ value, className, label: `${monthName(month)}: ${count(value)} ${words}` });
    return [
      part(uncredited, "misses", "without credit"),
      part(uses - uncredited, "copies", "with credit"),
    ];
  });
  return element("div", { className: "trend" },
    barPlot("Uses by month", columns, count, [months[0], months.at(-1)].map(monthName)),
    quiet(
      element("span", { className: "copies" }, "■"), " with credit, above ",
      element("span", { className: "misses" }, "■"), " without credit"));
}

export function trendView({ months }) {
  const dated = months.filter(({ month }) => month !== "unknown");
  return months.length ? [
    element("h2", {}, "By month"),
    dated.length > 1 && trendPlot(dated),
    sumsTable("Month", months.map((sums) => [monthName(sums.month), sums])),
  ] : [];
}

export function outletsView(outlets, choose) {
  const rows = outlets
    .map((outlet) => [linkButton(isolated(outlet.name), () => choose(outlet)), outlet.sums]);
  return rows.length ? [element("h2", {}, "By outlet"), sumsTable("Outlet", rows)] : [];
}
