// The list of stories or pairs. It draws a page of rows at a time, however many there are.

import { highlighted } from "../article.js";
import { button, byId, dotted, element, fill, isolated } from "../dom.js";
import { count, counted } from "../format.js";
import { markOf, ownMarks } from "./marks.js";
import { openView } from "./navigation.js";
import { isPair, listsPairs, positionAmong, ROWS_PER_PAGE, viewOf } from "./rows.js";
import { shown, state, TABS } from "./state.js";

function rowButton(className, row, badge, article, details, isCurrent) {
  const label = element("span", { className: "label" },
    element("span", { dir: "auto" }, ...highlighted(article.label, article.found)),
    element("span", { className: "quiet" }, ...dotted(...details)));
  const node = element("button", { className, onclick: () => openView(viewOf(row)) },
    element("span", { className: "badge" }, badge), label);
  node.setAttribute("aria-current", isCurrent);
  return node;
}

function pairButton(pair, isCurrent) {
  const [copy, other] = pair.articles;
  const badge = { true: "✓", false: "✗" }[markOf(pair)];
  const kind = pair.relation ?? (pair.story ? "same story" : "kept apart");
  const verdict = `${kind} ${pair.score?.toFixed(2) ?? ""}`;
  const sources = element("span", {},
    isolated(copy.source ?? copy.id), " beside ", isolated(other.source ?? other.id));
  const className = pair.story ? "copy" : "near-miss";
  return rowButton(className, pair, badge, copy, [verdict, sources], isCurrent);
}

function storyButtons(row) {
  const { source, id } = row.article;
  const isOpen = row.key === shown.story?.key;
  const details = [row.sources > 1 && counted(row.sources, "source"), source ?? id];
  const node = rowButton("story", row, count(row.size), row.article, details, isOpen && !state.a);
  node.setAttribute("aria-expanded", isOpen);
  if (!isOpen) return [node];
  // Of a large story, only the pairs around the one that is shown are drawn.
  const { pairs } = shown.story;
  const current = positionAmong(pairs);
  const from = Math.max(0, Math.min(current - ROWS_PER_PAGE / 2, pairs.length - ROWS_PER_PAGE));
  const drawn = pairs.slice(from, from + ROWS_PER_PAGE);
  const rest = pairs.length - from - drawn.length;
  const showRest = () => openView(viewOf(pairs[from + drawn.length]));
  return [node, ...drawn.map((pair, at) => pairButton(pair, from + at === current)),
    rest > 0 && button(`${count(rest)} more`, showRest, { className: "further quiet" })];
}

function foundInWords({ total, stories, copies, isCapped, despiteFilters }) {
  const over = isCapped ? "over " : "";
  if (despiteFilters) {
    return `${counted(despiteFilters, "story", "stories")} by name, whatever the filters`
      + (total ? `, and ${over}${count(total)} more` : "");
  }
  if (state.tab === "marks") return counted(total, "marked pair");
  if (state.tab === "near-misses") return counted(total, "near miss", "near misses");
  if (listsPairs() && isCapped) return `over ${count(total)} copies`;
  if (listsPairs()) {
    return `${counted(stories, "story", "stories")}, ${counted(total, "copy", "copies")}`;
  }
  const andCopies = copies === undefined ? "" : `, ${counted(copies, "copy", "copies")}`;
  return over + counted(total, "story", "stories") + andCopies;
}

export function drawList() {
  const { rows, total } = shown.list;
  const [start, story, current] = [Number(state.start), shown.story, positionAmong(rows)];
  // An open story stays in sight, even if its place is on another page or it is filtered out.
  const isAside = story && !listsPairs() && !rows.some((row) => row.key === story.key);
  fill("list", (isAside ? [story, ...rows] : rows)
    .flatMap((row, at) => (isPair(row) ? pairButton(row, at === current) : storyButtons(row))));
  byId("list").classList.toggle("of-pairs", listsPairs());
  byId("found").textContent = foundInWords(shown.list);
  byId("paging").hidden = total <= ROWS_PER_PAGE && start === 0;
  byId("earlier").disabled = start === 0;
  byId("more").disabled = start + ROWS_PER_PAGE >= total;
  const end = Math.min(total, start + ROWS_PER_PAGE);
  byId("range").textContent = `${count(start + 1)}–${count(end)}`;
  for (const tab of TABS) byId(`show-${tab}`).setAttribute("aria-pressed", tab === state.tab);
  byId("show-marks").textContent = `Marked (${count(ownMarks().length)})`;
  byId("relation").disabled = state.tab === "near-misses";
}

// Keeps the first choice, which is "Any source", and the one that is chosen.
export function offerSources(sources) {
  const options = [...new Set([...sources, state.source])]
    .filter(Boolean)
    .sort((a, b) => a.localeCompare(b))
    .map((value) => element("option", { value }, value));
  fill("source", [byId("source").options[0], ...options]);
  byId("source").value = state.source;
}
