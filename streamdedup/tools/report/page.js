"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 200;
const SIZES = [["1", 1, 1], ["2", 2, 2], ["3–5", 3, 5], ["6–20", 6, 20], ["21+", 21, Infinity]];

const view = { nearMisses: false, entries: [], drawn: PAGE, open: new Set(), pair: null };
// From a pair to whether its verdict is right.
const marks = new Map();
let hasUnsavedMarks = false;

// Strings are appended as text nodes, so nothing in an article is ever parsed as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
const count = (number) => number.toLocaleString("en");
const pairsOf = (entry) => entry.copies ?? [entry];
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function row(labels, number) {
  const cells = labels.map((label) => element("td", {}, element("bdi", {}, label ?? "unknown")));
  return element("tr", {}, ...cells, element("td", { className: "number" }, count(number)));
}

function drawSummary() {
  byId("rate").textContent = `${((100 * data.duplicates) / (data.articles || 1)).toFixed(1)}%`;
  byId("totals").textContent = `${count(data.duplicates)} of ${count(data.articles)} articles`;
  for (const [label, low, high] of SIZES) {
    const stories = data.stories.filter(({ size }) => size >= low && size <= high);
    byId("sizes").append(row([label], stories.length));
  }
  byId("reprints").append(...data.reprints.map(([by, of, copies]) => row([by, of], copies)));
  const listed = data.nearMisses.length;
  const ofAll = listed < data.allNearMisses ? ` of ${count(data.allNearMisses)}` : "";
  byId("show-stories").textContent = `Stories (${count(data.stories.length)})`;
  byId("show-near-misses").textContent = `Near misses (${count(listed)}${ofAll})`;
}

function listButton(className, badge, title, detail, onclick) {
  const label = element("span", { className: "label" },
    element("span", { dir: "auto" }, title), element("span", { className: "quiet" }, detail));
  return element("button", { className, onclick }, element("span", { className: "badge" }, badge), label);
}

function pairButton(pair, className) {
  const badge = marks.has(pair) ? (marks.get(pair) ? "✓" : "✗") : "";
  const detail = `${pair.relation ?? "kept apart"} · ${pair.article.source ?? pair.article.id}`;
  const button = listButton(className, badge, pair.article.title, detail, () => choose(pair));
  button.ariaCurrent = String(pair === view.pair);
  return button;
}

function storyButtons(story) {
  const isOpen = view.open.has(story);
  const button = listButton("story", count(story.size), story.title, story.source ?? story.id, () => {
    if (view.open.delete(story)) return drawList();
    view.open.add(story);
    choose(story.copies[0] ?? null);
  });
  button.ariaExpanded = String(isOpen);
  return [button, ...(isOpen ? story.copies.map((pair) => pairButton(pair, "copy")) : [])];
}

function drawList() {
  const list = byId("list");
  const focused = [...list.children].indexOf(document.activeElement);
  const buttons = document.createDocumentFragment();
  for (const entry of view.entries.slice(0, view.drawn)) {
    for (const button of entry.copies ? storyButtons(entry) : [pairButton(entry, "near-miss")]) {
      buttons.append(button);
    }
  }
  list.replaceChildren(view.entries.length ? buttons : element("p", { className: "quiet" }, "Nothing found."));
  list.children[focused]?.focus();
  byId("more").hidden = view.entries.length <= view.drawn;
  byId("more").textContent = `Show more (${count(view.entries.length - view.drawn)} left)`;
  byId("show-stories").ariaPressed = String(!view.nearMisses);
  byId("show-near-misses").ariaPressed = String(view.nearMisses);
  byId("marked").textContent = count(marks.size);
  byId("download").disabled = marks.size === 0;
}

function side(role, { id, title, source, published, lang, text }) {
  const labels = [role, source, published, id].filter(Boolean);
  const body = typeof text === "string"
    ? element("p", { className: "quiet" }, text)
    : element("p", { className: "text", dir: "auto", lang: lang ?? "" },
      ...text.map(([className, passage]) => element("span", { className }, passage)));
  return element("article", {},
    element("p", { className: "quiet" }, ...labels.flatMap((label) => [" · ", element("bdi", {}, label)]).slice(1)),
    element("h3", { dir: "auto", lang: lang ?? "" }, title ?? ""), body);
}

function choose(pair) {
  view.pair = pair;
  drawList();
  byId("hint").hidden = pair !== null;
  byId("pair").hidden = pair === null;
  if (pair === null) return;
  const ruling = pair.relation ? `Duplicate (${pair.relation})` : "Kept apart";
  byId("ruling").textContent = `${ruling}, score ${pair.score.toFixed(2)}:`;
  byId("reason").textContent = `${pair.reason}.`;
  byId("right").ariaPressed = String(marks.get(pair) === true);
  byId("wrong").ariaPressed = String(marks.get(pair) === false);
  byId("sides").replaceChildren(side("This copy", pair.article), side("Its match", pair.match));
  byId("list").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function step(offset) {
  const pairs = view.entries.flatMap(pairsOf);
  const pair = pairs[pairs.indexOf(view.pair) + offset];
  if (!pair) return choose(view.pair);
  const position = view.entries.findIndex((entry) => pairsOf(entry).includes(pair));
  view.open.add(view.entries[position]);
  view.drawn = Math.max(view.drawn, position + 1);
  choose(pair);
}

function mark(isRight) {
  if (view.pair === null) return;
  marks.set(view.pair, isRight);
  hasUnsavedMarks = true;
  step(1);
}

function unmark() {
  marks.delete(view.pair);
  choose(view.pair);
}

function searchText(entry) {
  const articles = [entry, ...pairsOf(entry).flatMap((pair) => [pair.article, pair.match])];
  return folded(articles.flatMap(({ title, source, id }) => [title, source, id]).join(" "));
}

function filter() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  view.entries = (view.nearMisses ? data.nearMisses : data.stories).filter((entry) =>
    words.every((word) => (entry.searchText ??= searchText(entry)).includes(word)));
  view.drawn = PAGE;
  drawList();
}

function showTab(nearMisses) {
  view.nearMisses = nearMisses;
  view.pair = null;
  filter();
  step(1);
}

// The apostrophe keeps a spreadsheet from running an id as a formula; `evaluate` removes it.
const csvCell = (id) => `"${id.replace(/^[=+\-@']/, "'$&").replaceAll('"', '""')}"`;

function download() {
  const lines = [...marks].map(([pair, isRight]) => {
    const label = Boolean(pair.relation) === isRight ? "duplicate" : "distinct";
    return `${csvCell(pair.match.id)},${csvCell(pair.article.id)},${label}\n`;
  });
  const file = new Blob(["\ufeffa,b,label\n", ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "pairs.csv" }).click();
  hasUnsavedMarks = false;
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  y: () => mark(true),
  n: () => mark(false),
  u: unmark,
  "/": () => byId("search").focus(),
};

addEventListener("keydown", (event) => {
  if (event.target === byId("search")) {
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) byId("search").blur();
  } else if (KEYS[event.key] && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedMarks) event.preventDefault();
});
byId("search").oninput = filter;
byId("show-stories").onclick = () => showTab(false);
byId("show-near-misses").onclick = () => showTab(true);
byId("right").onclick = () => mark(true);
byId("wrong").onclick = () => mark(false);
byId("download").onclick = download;
byId("more").onclick = () => {
  view.drawn += PAGE;
  drawList();
};

drawSummary();
showTab(false);
