// Filtering and ordering the pairs that the browser has: those of a scan, and the marked ones.
// A pair is { articles: [copy, other], story, relation, score }. Kept apart, it has no story.

const ROWS_PER_PAGE = 100;
// For each character that can be typed, this gives the one that the detector takes it for.
let folding = {};

const folded = (text) => Array.from(text.normalize("NFKC").toLowerCase(), (c) => folding[c] ?? c).join("");
const listsPairs = () => state.tab !== "stories" || Boolean(state.relation) || ["lowest", "highest"].includes(state.order);

// Gives a test of whether an article is of the chosen source and has all of the searched words.
function hitTest() {
  const words = folded(state.search).split(/\s+/).filter(Boolean);
  return (article) => {
    const text = article.search ?? folded(`${article.label} ${article.source} ${article.id}`);
    return (!state.source || article.source === state.source) && words.every((word) => text.includes(word));
  };
}

function passing(pairs) {
  const isHit = hitTest();
  const relation = state.tab === "near-misses" ? "" : state.relation;
  return pairs.filter((pair) => (!relation || pair.relation === relation) && pair.articles.some(isHit));
}

// Each gives a rank, from an article and a score. The lowest comes first, and what has none last.
const RANKS = {
  size: () => 0,
  lowest: (_, score) => score,
  highest: (_, score) => -score,
  oldest: (article) => article.time ?? article.arrived,
  newest: (article) => -(article.time ?? article.arrived),
};

function ranked(rows, rankOf) {
  const ranks = new Map(rows.map((row) => [row, Number.isFinite(rankOf(row)) ? rankOf(row) : Number.MAX_VALUE]));
  return rows.toSorted((a, b) => ranks.get(a) - ranks.get(b));
}

function listOfPairs(pairs) {
  const rows = ranked(passing(pairs), (pair) => RANKS[state.order](pair.articles[0], pair.score ?? NaN));
  return { rows, total: rows.length, stories: new Set(rows.map((pair) => pair.story)).size };
}

const pageOf = (list, start) => ({ ...list, rows: list.rows.slice(start, start + ROWS_PER_PAGE) });
