// Making and filling elements.

import { count } from "./format.js";

export const byId = (id) => document.getElementById(id);

// Strings are appended as text nodes, so nothing in an article is ever parsed as markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const quiet = (...children) => element("p", { className: "quiet" }, ...children);
export const button = (words, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, words);
export const linkButton = (words, onclick, properties = {}) =>
  button(words, onclick, { className: "link", ...properties });
// Text from a feed may run from right to left, and must not reorder what stands around it.
export const isolated = (text) => element("bdi", {}, text);
export const dotted = (...parts) =>
  parts.filter(Boolean).flatMap((part, at) => [at && " · ", part.nodeType ? part : isolated(part)]);

export const download = (file, name) =>
  element("a", { href: URL.createObjectURL(file), download: name }).click();

// The apostrophe keeps a spreadsheet from running a cell as a formula. Our readers remove it.
const csvCell = (text) => `"${text.replace(/^\s*[=+\-@]|^'/, "'$&").replaceAll('"', '""')}"`;

// A row's last cell is the page's own word on it, which needs quotes only for a comma.
export function downloadCsv(header, rows, name) {
  const cell = (text, at, row) => (at < row.length - 1 || text.includes(",") ? csvCell(text) : text);
  const lines = [header, ...rows.map((row) => row.map(cell))].map((cells) => cells.join());
  download(new Blob([`\ufeff${lines.join("\n")}\n`], { type: "text/csv" }), name);
}

export function fill(id, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.filter(Boolean)) fragment.append(child);
  byId(id).replaceChildren(fragment);
}

export function table(labelHeadings, numberHeadings, rows) {
  const head = element("tr", {},
    ...labelHeadings.map((words) => element("th", {}, words)),
    ...numberHeadings.map((words) => element("th", { className: "number" }, words)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

export function tableRow(labels, numbers = []) {
  const asNode = (label) => (label?.nodeType ? label : isolated(label ?? "unknown"));
  return element("tr", {},
    ...labels.map((label) => element("td", {}, asNode(label))),
    ...numbers.map((number) => element("td", { className: "number" }, count(number))));
}
