"use strict";
// What the other scripts share. They are joined into one, in the order that page_file.py gives.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

// Strings are appended as text nodes, so nothing in an article is ever parsed as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const quiet = (...children) => element("p", { className: "quiet" }, ...children);
const button = (words, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, words);
// Text from a feed may run from right to left, and must not reorder what stands around it.
const isolated = (text) => element("bdi", {}, text);
const dotted = (...parts) => parts.filter(Boolean).flatMap((part, at) => [at && " · ", part.nodeType ? part : isolated(part)]);

const download = (file, name) => element("a", { href: URL.createObjectURL(file), download: name }).click();

function fill(id, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.filter(Boolean)) fragment.append(child);
  byId(id).replaceChildren(fragment);
}

function tableRow(labels, numbers = []) {
  return element("tr", {},
    ...labels.map((label) => element("td", {}, label?.nodeType ? label : isolated(label ?? "unknown"))),
    ...numbers.map((number) => element("td", { className: "number" }, count(number))));
}

const DAY = { day: "numeric", month: "short", year: "numeric" };
const DAY_FORMAT = new Intl.DateTimeFormat("en-GB", { ...DAY, timeZone: "UTC" });
const TIME_FORMAT = new Intl.DateTimeFormat("en-GB", { ...DAY, hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
// Times are in the reader's zone. A date without a time of day has no zone, and stays as it is.
const moment = (time) => TIME_FORMAT.format(time);

function dateOf({ time, isBareDate, published }) {
  if (time === undefined) return published ? `unusable date (${published})` : "no date";
  return isBareDate ? DAY_FORMAT.format(time) : moment(time);
}
