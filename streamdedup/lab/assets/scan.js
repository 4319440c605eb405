// The page of `scan --report`: its totals, plots and tables, and the commands that correct it.

import { byId, element, fill, quiet, tableRow } from "../../pages/assets/dom.js";
import { bareDay, count, counted, moment } from "../../pages/assets/format.js";
import { barPlot } from "../../pages/assets/plots.js";
import { firstView } from "../../pages/assets/review/navigation.js";
import { drawRatePlot, drawTotals } from "../../pages/assets/review/rate.js";
import { copies, data, nameTabs, nearMisses, startSnapshot } from "./snapshot.js";

const SIZES = [["1", 1, 1], ["2", 2, 2], ["3–5", 3, 5], ["6–20", 6, 20], ["21+", 21, Infinity]];
const PERIODS = 24;
const SCORE_BINS = 20;

function drawRateOfScan() {
  const dated = data.timeline.filter(([time]) => time !== null).sort((a, b) => a[0] - b[0]);
  const isByDate = dated.length > data.timeline.length / 2 && dated[0][0] < dated.at(-1)[0];
  const points = isByDate ? dated : data.timeline.map(([, isCopy], at) => [at + 1, isCopy]);
  if (!points.length) return;
  // A few wrong dates must not squeeze the rest into one bar, so they count in the outer ones.
  const stray = isByDate ? Math.floor(points.length / 30) : 0;
  const [first, last] = [points[stray][0], points.at(-1 - stray)[0]];
  const length = Math.min(PERIODS, Math.ceil(points.length / 4));
  const startOf = (n) => first + (n * (last - first)) / length;
  const periods = Array.from({ length }, (_, n) => ({ from: startOf(n), all: 0, copies: 0 }));
  for (const [at, isCopy] of points) {
    const position = Math.floor((length * (at - first)) / (last - first || 1));
    const period = periods[Math.max(0, Math.min(length - 1, position))];
    period.all += 1;
    period.copies += isCopy;
  }
  const undated = data.timeline.length - points.length;
  const leftOut = ` The plot leaves out ${counted(undated, "article")} without a usable date.`;
  byId("rate-by").textContent = isByDate
    ? `By publication time.${undated ? leftOut : ""}`
    : "By position in the feed, as its dates do not tell.";
  const when = data.hasBareDates ? bareDay : moment;
  drawRatePlot(periods, last, isByDate ? when : (at) => `article ${count(Math.round(at))}`);
}

function drawScorePlot() {
  const binOf = ({ score }) => Math.min(SCORE_BINS - 1, Math.floor(score * SCORE_BINS));
  const part = (bin, className, pairs) => {
    const value = pairs.filter((pair) => binOf(pair) === bin).length;
    return { value, className, label: `from ${bin / SCORE_BINS}: ${counted(value, "pair")}` };
  };
  const columns = Array.from({ length: SCORE_BINS },
    (_, bin) => [part(bin, "copies", copies), part(bin, "misses", nearMisses)]);
  fill("score-plot", [barPlot("Scores", columns, count, ["0", "1"])]);
}

function drawOverview() {
  const more = data.feeds.length > 3 ? ` and ${data.feeds.length - 3} more` : "";
  const feeds = data.feeds.slice(0, 3).join(", ") + more;
  document.title = `${feeds}: streamdedup review`;
  byId("feeds").textContent = feeds;
  const storedBefore = data.storedBefore
    ? `; ${count(data.storedBefore)} were stored already, and have no near misses`
    : "";
  const duplicates = data.timeline.filter(([, isCopy]) => isCopy).length;
  drawTotals(duplicates, data.timeline.length, storedBefore);
  fill("sizes", SIZES.map(([label, low, high]) =>
    tableRow([label], [data.stories.filter(({ size }) => size >= low && size <= high).length])));
  fill("reprints", data.reprints.map(([by, of, ...numbers]) => tableRow([by, of], numbers)));
  drawRateOfScan();
  drawScorePlot();
  nameTabs(`Stories (${count(data.stories.length)})`, "Near misses");
}

function commandFor({ story, articles: [copy, other] }) {
  // Event ids mean a single article, and need no quoting in a shell.
  const correction = story ? `split ${copy.key}` : `merge ${copy.key} ${other.key}`;
  return `streamdedup ${correction} ${data.storeFlags ?? "--store STORE"}`;
}

const remedyFor = (pair) => quiet(
  "Marks are labels for ", element("code", {}, "fit"), ", and leave the store as it is. ",
  data.storeFlags
    ? "If this verdict is wrong, correct it with "
    : "This scan kept no store. In one that has these articles, correct it with ",
  element("code", { className: "command" }, commandFor(pair)));

drawOverview();
startSnapshot({
  usualTab: "stories",
  opening: firstView,
  forPair: (pair) => [remedyFor(pair)],
  withoutText: () => "It came before this scan, so the page does not have its text.",
});
