// The rows of the list, and the filtering and ordering of those that the browser has: a scan's, and
// the marked pairs. A row is a story or a pair. A pair is { articles: [copy, other], story,
// relation, score }, and has no story if it was kept apart.

import { edition, NO_VIEW, state } from "./state.js";

export const ROWS_PER_PAGE = 100;

export const isPair = (row) => "articles" in row;
export const viewOf = (row) => isPair(row)
  ? { ...NO_VIEW, story: row.story ?? "", a: row.articles[0].key, b: row.articles[1].key }
  : { ...NO_VIEW, story: row.key, article: state.search ? row.article.key : "" };

// Gives the position of the pair that is shown. A copy keeps its place beside another article too.
export function positionAmong(pairs) {
  const isOfCopy = (pair) => isPair(pair) && pair.articles[0].key === state.a;
  const exact = pairs.findIndex((pair) => isOfCopy(pair) && pair.articles[1].key === state.b);
  return exact >= 0 ? exact : pairs.findIndex(isOfCopy);
}

const folded = (text) =>
  Array.from(text.normalize("NFKC").toLowerCase(), (c) => edition.folding[c] ?? c).join("");
export const listsPairs = () =>
  state.tab !== "stories" || Boolean(state.relation) || ["lowest", "highest"].includes(state.order);

// An article has an `outlet` if its source is one of several names for that.
export const outletOf = ({ outlet, source }) => outlet ?? source;

// Gives a test of whether an article is of the chosen source and has all of the searched words.
export function hitTest() {
  const words = folded(state.search).split(/\s+/).filter(Boolean);
  return (article) => {
    const text = article.search ?? folded(`${article.label} ${article.source} ${article.id}`);
    const isOfSource = !state.source || outletOf(article) === state.source;
    const isNamed = [article.id, article.url].includes(state.search.trim());
    return isNamed || (isOfSource && words.every((word) => text.includes(word)));
  };
}

export function passing(pairs) {
  const isHit = hitTest();
  const relation = state.tab === "near-misses" ? "" : state.relation;
  const hasRelation = (pair) => !relation || pair.relation === relation;
  return pairs.filter((pair) => hasRelation(pair) && pair.articles.some(isHit));
}

// Each gives a rank, from an article and a score. The lowest comes first, and what has none last.
export const RANKS = {
  size: () => 0,
  lowest: (_, score) => score,
  highest: (_, score) => -score,
  oldest: (article) => article.time ?? article.arrived,
  newest: (article) => -(article.time ?? article.arrived),
};

export function ranked(rows, rankOf) {
  const orLast = (rank) => (Number.isFinite(rank) ? rank : Number.MAX_VALUE);
  const ranks = new Map(rows.map((row) => [row, orLast(rankOf(row))]));
  return rows.toSorted((a, b) => ranks.get(a) - ranks.get(b));
}

export function listOfPairs(pairs) {
  const rankOf = (pair) => RANKS[state.order](pair.articles[0], pair.score ?? NaN);
  const rows = ranked(passing(pairs), rankOf);
  return { rows, total: rows.length, stories: new Set(rows.map((pair) => pair.story)).size };
}

export const pageOf = (list, start) =>
  ({ ...list, rows: list.rows.slice(start, start + ROWS_PER_PAGE) });
