// The totals, the plots and the tables.

const SIZES = [["1", 1, 1], ["2", 2, 2], ["3–5", 3, 5], ["6–20", 6, 20], ["21+", 21, Infinity]];
const PLOT = { width: 420, height: 150, left: 40, top: 8, bottom: 20 };
const PERIODS = 24;
const SCORE_BINS = 20;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Each column is a list of stacked parts: { value, className, label }.
function barPlot(name, columns, topLabelOf, [startLabel, endLabel]) {
  const { width, height, left, top, bottom } = PLOT;
  const floor = height - bottom;
  const highest = Math.max(...columns.map((parts) => parts.reduce((sum, part) => sum + part.value, 0))) || 1;
  const step = (width - left) / columns.length;
  const bars = columns.flatMap((parts, at) => {
    let y = floor;
    return parts.map(({ value, className, label }) => {
      const length = ((floor - top) * value) / highest;
      y -= length;
      return shape("rect", { class: className, x: left + at * step, y, width: step - 1, height: length }, shape("title", {}, label));
    });
  });
  const text = (x, y, anchor, content) => shape("text", { x, y, "text-anchor": anchor }, content);
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name },
    ...[top, floor].map((y) => shape("line", { x1: left, x2: width, y1: y, y2: y })), ...bars,
    text(left - 4, top + 4, "end", topLabelOf(highest)), text(left - 4, floor + 4, "end", "0"),
    text(left, height - 4, "start", startLabel), text(width, height - 4, "end", endLabel));
}

const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const moment = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");

function drawRatePlot() {
  const dated = data.timeline.filter(([time]) => time !== null).sort((a, b) => a[0] - b[0]);
  const isByDate = dated.length > data.timeline.length / 2 && dated[0][0] < dated.at(-1)[0];
  const points = isByDate ? dated : data.timeline.map(([, isCopy], at) => [at + 1, isCopy]);
  if (!points.length) return;
  // A few wrong dates must not squeeze the rest into one bar, so they count in the outer ones.
  const stray = isByDate ? Math.floor(points.length / 30) : 0;
  const [start, end] = [points[stray][0], points.at(-1 - stray)[0]];
  const periods = Array.from({ length: Math.min(PERIODS, Math.ceil(points.length / 4)) }, () => ({ all: 0, copies: 0 }));
  for (const [at, isCopy] of points) {
    const position = Math.floor((periods.length * (at - start)) / (end - start || 1));
    const period = periods[Math.max(0, Math.min(periods.length - 1, position))];
    period.all += 1;
    period.copies += isCopy;
  }
  const labelOf = isByDate ? moment : (at) => `article ${count(Math.round(at))}`;
  const columns = periods.map(({ all, copies }, n) => [{
    value: copies / (all || 1),
    className: "copies",
    label: `from ${labelOf(start + (n * (end - start)) / periods.length)}: ${count(copies)} of ${count(all)}`,
  }]);
  byId("rate-by").textContent = isByDate ? "By publication time, in UTC." : "By position in the feed, as its dates do not tell.";
  fill("rate-plot", [barPlot("Duplicate rate over time", columns, percent, [start, end].map(labelOf))]);
}

function drawScorePlot() {
  const kinds = { copies: data.stories.flatMap((story) => story.pairs), misses: data.nearMisses };
  const binOf = ({ score }) => Math.min(SCORE_BINS - 1, Math.floor(score * SCORE_BINS));
  const columns = Array.from({ length: SCORE_BINS }, (_, bin) => Object.entries(kinds).map(([className, pairs]) => {
    const value = pairs.filter((pair) => binOf(pair) === bin).length;
    return { value, className, label: `from ${bin / SCORE_BINS}: ${counted(value, "pair")}` };
  }));
  fill("score-plot", [barPlot("Scores", columns, count, ["0", "1"])]);
}

function tableRow(labels, numbers) {
  return element("tr", {},
    ...labels.map((label) => element("td", {}, element("bdi", {}, label ?? "unknown"))),
    ...numbers.map((number) => element("td", { className: "number" }, count(number))));
}

function drawOverview() {
  const articles = data.timeline.length;
  const copies = data.timeline.filter(([, isCopy]) => isCopy).length;
  const feeds = data.feeds.slice(0, 3).join(", ") + (data.feeds.length > 3 ? ` and ${data.feeds.length - 3} more` : "");
  document.title = `${feeds}: streamdedup review`;
  byId("feeds").textContent = feeds;
  byId("rate").textContent = `${((100 * copies) / (articles || 1)).toFixed(1)}%`;
  byId("totals").textContent = `duplicates: ${count(copies)} of ${counted(articles, "article")}`;
  fill("sizes", SIZES.map(([label, low, high]) =>
    tableRow([label], [data.stories.filter(({ size }) => size >= low && size <= high).length])));
  fill("reprints", data.reprints.map(([by, of, ...numbers]) => tableRow([by, of], numbers)));
  drawRatePlot();
  drawScorePlot();
}
