"use strict";
// What the other scripts share. They are joined into one, in the order that page_file.py gives.
//
// The page has two editions: that of a scan, which holds its data, and the desk, which asks its
// server. The last scripts define `edition`, through which the others get all that they show:
//
//   list(start)                 a page of rows for the filters, each a story or a pair
//   story(key, article, most)   a story, its members and pairs, and the text of one article
//   pair(a, b)                  two articles with their highlights, and any verdict on them
//   drawPage(name)              draws the overview or the log
//   forPair(pair)               the elements that stand under a pair's verdict
//   forArticle(article, story, other)   the elements that stand above an article's text
//   aboutSearch(list)           the elements that stand above the list
//   opening()                   the view for an address that names none
//   hasArticle(key)             whether marks on that article belong to this page
//   marksName, moreLabels()     where the browser keeps marks, and what is saved with them
//   withoutText                 why an article has no text

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

// All of this is kept in the page's address, so that a reload or a link shows the same.
const FILTERS = { tab: "stories", search: "", source: "", relation: "", order: "size", since: "6h", start: "0" };
const NO_VIEW = { page: "", story: "", article: "", a: "", b: "" };
const USUAL = { ...FILTERS, ...NO_VIEW, listing: "" };
const state = { ...USUAL };

// This is what the edition gave for the state. `problem` says why the view cannot be shown.
const shown = { list: { rows: [], total: 0 }, story: null, pair: null, problem: "" };

// The edition throws this for a story or an article that it does not have.
class Missing extends Error {}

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

// The message floats over the page, so it moves nothing. Without arguments this hides it.
function say(...parts) {
  fill("message", parts.length ? [element("span", {}, ...parts), button("Close", () => say())] : []);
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
