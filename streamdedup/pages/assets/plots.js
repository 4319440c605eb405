// Bar plots, and the strip that shows when a story's copies came.

import { dateOf } from "./format.js";

const PLOT = { width: 420, height: 150, left: 52, top: 8, bottom: 20 };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const caption = (x, y, anchor, content) => shape("text", { x, y, "text-anchor": anchor }, content);

// Each column is a list of stacked parts: { value, className, label }.
export function barPlot(name, columns, topLabelOf, [startLabel, endLabel]) {
  const { width, height, left, top, bottom } = PLOT;
  const floor = height - bottom;
  const totalOf = (parts) => parts.reduce((sum, part) => sum + part.value, 0);
  const highest = Math.max(...columns.map(totalOf)) || 1;
  const step = (width - left) / columns.length;
  const bars = columns.flatMap((parts, at) => {
    let y = floor;
    return parts.map(({ value, className, label }) => {
      const length = ((floor - top) * value) / highest;
      y -= length;
      const box = { x: left + at * step, y, width: step - 1, height: length };
      return shape("rect", { class: className, ...box }, shape("title", {}, label));
    });
  });
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name },
    ...[top, floor].map((y) => shape("line", { x1: left, x2: width, y1: y, y2: y })), ...bars,
    caption(left - 4, top + 4, "end", topLabelOf(highest)),
    caption(left - 4, floor + 4, "end", "0"),
    caption(left, height - 4, "start", startLabel), caption(width, height - 4, "end", endLabel));
}

// Each point is { time, isBareDate, label, isMarked }, in order of time. Equal times draw nothing.
export function timeStrip(points) {
  const [start, end] = [points[0]?.time, points.at(-1)?.time];
  if (start === end) return "";
  const [width, margin] = [PLOT.width, 6];
  const dots = points.map(({ time, label, isMarked }) => {
    const cx = margin + ((width - 2 * margin) * (time - start)) / (end - start);
    const dot = { class: isMarked ? "misses" : "copies", cx, cy: 10, r: isMarked ? 5 : 3.5 };
    return shape("circle", dot, shape("title", {}, label));
  });
  const viewBox = `0 0 ${width} 34`;
  return shape("svg", { class: "strip", viewBox, role: "img", "aria-label": "Time line" },
    shape("line", { x1: 0, x2: width, y1: 10, y2: 10 }), ...dots,
    caption(0, 30, "start", dateOf(points[0])), caption(width, 30, "end", dateOf(points.at(-1))));
}
