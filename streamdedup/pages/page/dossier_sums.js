// The dossier's totals, its trend by month and its table of outlets.

const MONTH_FORMAT = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });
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
const monthName = (month) => (month === "unknown" ? "No date" : MONTH_FORMAT.format(new Date(`${month}-01`)));

function totalsView({ sums, quotations }) {
  const figures = countsKnownIn(sums).map(([name, words]) => element("p", {}, element("strong", {}, count(sums[name])), words));
  return [
    element("div", { className: "totals" }, ...figures),
    quotations > 0 && quiet(`Not counted: ${counted(quotations, "further match", "further matches")} in which nearly all that is shared is a quotation.`),
  ];
}

// Each row is a label, and the sums that stand beside it.
function sumsTable(heading, rows) {
  const columns = countsKnownIn(rows[0][1]);
  const head = element("tr", {}, element("th", {}, heading), ...columns.map(([, words]) => element("th", { className: "number" }, words)));
  const body = rows.map(([label, sums]) => tableRow([label], columns.map(([name]) => sums[name])));
  return element("div", { className: "wide" }, element("table", {}, element("thead", {}, head), element("tbody", {}, ...body)));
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
    return [
      { value: uncredited, className: "misses", label: `${monthName(month)}: ${count(uncredited)} without credit` },
      { value: uses - uncredited, className: "copies", label: `${monthName(month)}: ${count(uses - uncredited)} with credit` },
    ];
  });
  return element("div", { className: "trend" },
    barPlot("Uses by month", columns, count, [months[0], months.at(-1)].map(monthName)),
    quiet(element("span", { className: "copies" }, "■"), " with credit, above ", element("span", { className: "misses" }, "■"), " without credit"));
}

function trendView({ months }) {
  const dated = months.filter(({ month }) => month !== "unknown");
  return months.length ? [
    element("h2", {}, "By month"),
    dated.length > 1 && trendPlot(dated),
    sumsTable("Month", months.map((sums) => [monthName(sums.month), sums])),
  ] : [];
}

function outletsView(outlets, choose) {
  const rows = outlets.map((outlet) => [button(isolated(outlet.name), () => choose(outlet), { className: "link" }), outlet.sums]);
  return rows.length ? [element("h2", {}, "By outlet"), sumsTable("Outlet", rows)] : [];
}
