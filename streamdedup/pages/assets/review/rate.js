// The duplicate rate, in the header and as a plot.

import { byId, fill } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { barPlot } from "../plots.js";

// Each period is { from, all, copies }, and `end` is where the last one ends.
export function drawRatePlot(periods, end, labelOf) {
  const columns = periods.map(({ from, all, copies }) => [{
    value: copies / (all || 1),
    className: "copies",
    label: `from ${labelOf(from)}: ${count(copies)} of ${count(all)}`,
  }]);
  const ends = () => [periods[0].from, end].map(labelOf);
  const plot = periods.length && barPlot("Duplicate rate over time", columns, percent, ends());
  fill("rate-plot", [plot]);
}

export function drawTotals(copies, articles, when = "") {
  byId("rate").textContent = articles ? `${((100 * copies) / articles).toFixed(1)}%` : "";
  const totals = `duplicates: ${count(copies)} of ${counted(articles, "article")}`;
  byId("totals").textContent = (articles ? totals : "No articles") + when;
}
