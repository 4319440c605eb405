// The totals, the plots and the tables of a scan.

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
  const periods = Array.from({ length }, (_, n) => ({ from: first + (n * (last - first)) / length, all: 0, copies: 0 }));
  for (const [at, isCopy] of points) {
    const position = Math.floor((length * (at - first)) / (last - first || 1));
    const period = periods[Math.max(0, Math.min(length - 1, position))];
    period.all += 1;
    period.copies += isCopy;
  }
  const undated = data.timeline.length - points.length;
  byId("rate-by").textContent = isByDate
    ? `By publication time.${undated ? ` The plot leaves out ${counted(undated, "article")} without a usable date.` : ""}`
    : "By position in the feed, as its dates do not tell.";
  drawRatePlot(periods, last, isByDate ? moment : (at) => `article ${count(Math.round(at))}`);
}

function drawScorePlot() {
  const binOf = ({ score }) => Math.min(SCORE_BINS - 1, Math.floor(score * SCORE_BINS));
  const columns = Array.from({ length: SCORE_BINS }, (_, bin) => Object.entries({ copies, misses: nearMisses }).map(([className, pairs]) => {
    const value = pairs.filter((pair) => binOf(pair) === bin).length;
    return { value, className, label: `from ${bin / SCORE_BINS}: ${counted(value, "pair")}` };
  }));
  fill("score-plot", [barPlot("Scores", columns, count, ["0", "1"])]);
}

function drawOverview() {
  const feeds = data.feeds.slice(0, 3).join(", ") + (data.feeds.length > 3 ? ` and ${data.feeds.length - 3} more` : "");
  document.title = `${feeds}: streamdedup review`;
  byId("feeds").textContent = feeds;
  const storedBefore = data.storedBefore ? `; ${count(data.storedBefore)} were stored already, and have no near misses` : "";
  drawTotals(data.timeline.filter(([, isCopy]) => isCopy).length, data.timeline.length, storedBefore);
  fill("sizes", SIZES.map(([label, low, high]) =>
    tableRow([label], [data.stories.filter(({ size }) => size >= low && size <= high).length])));
  fill("reprints", data.reprints.map(([by, of, ...numbers]) => tableRow([by, of], numbers)));
  drawRateOfScan();
  drawScorePlot();
  const ofAll = nearMisses.length < data.allNearMisses ? ` of ${count(data.allNearMisses)}` : "";
  byId("show-stories").textContent = `Stories (${count(data.stories.length)})`;
  byId("show-near-misses").textContent = `Near misses (${count(nearMisses.length)}${ofAll})`;
}
