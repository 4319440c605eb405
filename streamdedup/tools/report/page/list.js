// The list of stories or near misses, with its search, filters and order.

const PAGE = 200;
// An entry is a story or a near miss, with those of its pairs that pass the filters.
const list = { showsNearMisses: false, entries: [], drawn: PAGE };

const listedPairs = () => list.entries.flatMap((entry) => entry.pairs);
const usualBeside = (pair) => (pair.beside.match ? "match" : "first");
const folded = (text) =>
  Array.from(text.normalize("NFKC").toLowerCase(), (c) => data.folding[c] ?? c).join("");

function articlesOf({ story, pairs }) {
  const keys = pairs.flatMap((pair) => [pair.key, pair.beside[usualBeside(pair)].key]);
  return (story ? [story.first, ...keys] : keys).map(articleOf);
}

function scoreOf({ pairs }, pick, otherwise) {
  const scores = pairs.map((pair) => pair.score).filter((score) => score !== undefined);
  return scores.length ? scores.reduce((a, b) => pick(a, b)) : otherwise;
}

// Each gives an entry's rank; the lowest comes first.
const ORDERS = {
  size: (entry) => -(entry.story?.size ?? entry.pairs[0].score),
  lowest: (entry) => scoreOf(entry, Math.min, 2),
  highest: (entry) => -scoreOf(entry, Math.max, -1),
  time: (entry) => articlesOf(entry)[0].time ?? Number.MAX_VALUE,
};

function refreshList() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  const [source, relation, order] = ["source", "relation", "order"].map((id) => byId(id).value);
  const all = list.showsNearMisses
    ? data.nearMisses.map((pair) => ({ pairs: [pair] }))
    : data.stories.map((story) => ({ story, pairs: story.pairs.filter((p) => !relation || p.relation === relation) }));
  const passes = (entry) => {
    const articles = articlesOf(entry);
    return (entry.pairs.length > 0 || !relation)
      && (!source || articles.some((article) => article.source === source))
      && words.every((word) => articles.some((article) => article.search.includes(word)));
  };
  const rank = ORDERS[order];
  list.entries = all.filter(passes).map((entry) => ({ ...entry, rank: rank(entry) })).sort((a, b) => a.rank - b.rank);
  if (order === "lowest" || order === "highest") {
    for (const { pairs } of list.entries) pairs.sort((a, b) => rank({ pairs: [a] }) - rank({ pairs: [b] }));
  }
  list.drawn = PAGE;
}

function listButton(className, badge, title, detail, isCurrent, onclick) {
  const label = element("span", { className: "label" },
    element("span", { dir: "auto" }, title), element("span", { className: "quiet" }, detail));
  const button = element("button", { className, onclick }, element("span", { className: "badge" }, badge), label);
  button.setAttribute("aria-current", isCurrent);
  return button;
}

function pairButton(pair) {
  const { label, source, id } = articleOf(pair.key);
  const badge = { true: "✓", false: "✗" }[markOf(pair, usualBeside(pair))] ?? "";
  const verdict = pair.score === undefined ? "seen first" : `${pair.relation ?? "kept apart"} ${pair.score.toFixed(2)}`;
  const className = pair.story ? "copy" : "near-miss";
  return listButton(className, badge, label, `${verdict} · ${source ?? id}`, pair === view.pair, () => openPane({ pair }));
}

function entryButtons({ story, pairs }) {
  if (!story) return pairs.map(pairButton);
  const { label, source, id } = articleOf(story.first);
  const isOpen = story === (view.story ?? view.pair?.story);
  const button = listButton("story", count(story.size), label, source ?? id, story === view.story, () => openPane({ story }));
  button.setAttribute("aria-expanded", isOpen);
  return [button, ...(isOpen ? pairs.map(pairButton) : [])];
}

function drawList() {
  const current = list.entries.findIndex(({ story, pairs }) => story === view.story || pairs.includes(view.pair));
  list.drawn = Math.max(list.drawn, current + 1);
  fill("list", list.entries.slice(0, list.drawn).flatMap(entryButtons));
  const found = list.entries.length;
  byId("found").textContent = list.showsNearMisses
    ? counted(found, "near miss", "near misses")
    : `${counted(found, "story", "stories")}, ${counted(listedPairs().filter((p) => p.relation).length, "copy", "copies")}`;
  byId("more").hidden = found <= list.drawn;
  byId("more").textContent = `Show more (${count(found - list.drawn)} left)`;
  byId("show-stories").setAttribute("aria-pressed", !list.showsNearMisses);
  byId("show-near-misses").setAttribute("aria-pressed", list.showsNearMisses);
  byId("relation").disabled = list.showsNearMisses;
}

function setUpList() {
  const choices = {
    source: Object.values(data.articles).map((article) => article.source),
    relation: data.stories.flatMap((story) => story.pairs.map((pair) => pair.relation)),
  };
  for (const [id, values] of Object.entries(choices)) {
    for (const value of [...new Set(values)].filter(Boolean).sort()) byId(id).append(element("option", { value }, value));
  }
  const listed = data.nearMisses.length;
  const ofAll = listed < data.allNearMisses ? ` of ${count(data.allNearMisses)}` : "";
  byId("show-stories").textContent = `Stories (${count(data.stories.length)})`;
  byId("show-near-misses").textContent = `Near misses (${count(listed)}${ofAll})`;
}
