// The edition of a scan, whose data is in the page. See page_data.py.

const data = JSON.parse(byId("data").textContent);
const articles = new Map(data.articles.map((article) => [article.key, article]));
const stories = new Map(data.stories.map((story) => [story.id, story]));
const storyOfArticle = new Map(data.stories.flatMap((story) => story.members.map((key) => [key, story])));

const asPair = ({ keys, ...verdict }, story) => ({ ...verdict, articles: keys.map((key) => articles.get(key)), story, isAsPublished: true });
for (const story of data.stories) {
  story.pairs = story.verdicts.map((verdict) => asPair(verdict, story.id));
  story.articles = story.members.map((key) => articles.get(key));
  story.size = new Set(story.articles.map(({ source, id }) => JSON.stringify([source, id]))).size;
  story.sources = new Set(story.articles.map(({ source }) => source).filter(Boolean)).size;
}
const copies = data.stories.flatMap((story) => story.pairs);
const nearMisses = data.nearMisses.map((verdict) => asPair(verdict, null));
const verdicts = new Map([...nearMisses, ...copies].map((pair) => [markName(pair), pair]));

function listOfStories() {
  const isHit = hitTest();
  const rows = data.stories.flatMap((story) => {
    const hit = story.articles.find(isHit);
    const article = state.search ? hit : articles.get(story.first);
    return hit ? [{ key: story.id, size: story.size, sources: story.sources, hasPairs: story.pairs.length > 0, article }] : [];
  });
  const rankOf = (row) => (state.order === "size" ? -row.size : RANKS[state.order](row.article));
  return { rows: ranked(rows, rankOf), total: rows.length, copies: passing(copies).length };
}

function pairOf(a, b) {
  if (!articles.has(a) || !articles.has(b)) throw new Missing("the link names an article that is not on this page");
  const both = [a, b].map((key) => articles.get(key));
  const turned = Object.entries(data.highlights[`${b} ${a}`] ?? {}).map(([part, sides]) => [part, sides.toReversed()]);
  const story = storyOfArticle.get(a) === storyOfArticle.get(b) ? storyOfArticle.get(a)?.id : null;
  const highlights = data.highlights[`${a} ${b}`] ?? Object.fromEntries(turned);
  return { story, ...verdicts.get(markName({ articles: both })), ...highlights, articles: both };
}

// A label names an article by its id or, where several have that, by its key.
const byName = new Map(data.articles.flatMap((article) => [[article.name ?? article.id, article], [article.key, article]]));

function pairNamed(a, b) {
  if (!byName.has(a) || !byName.has(b)) return undefined;
  const pair = pairOf(byName.get(b).key, byName.get(a).key);
  return verdicts.get(markName(pair)) ?? pair;
}

// Release 0.2.0 kept marks under the feeds' names, by ids. Those that fit are taken over once.
function takeOverOlderMarks() {
  const name = `streamdedup marks ${data.feeds.join(" ")}`;
  const older = areMarksKept ? JSON.parse(localStorage.getItem(name) ?? "[]") : [];
  const note = `${name}, taken over for ${data.articles[0]?.key}`;
  if (!older.length || localStorage.getItem(note)) return;
  const labels = older.map(([ids, label]) => [...JSON.parse(ids), label]);
  loadLabels(labels.filter(([a, b]) => pairNamed(a, b)?.isAsPublished), pairNamed);
  localStorage.setItem(note, "yes");
}

function commandFor({ story, articles: [copy, other] }) {
  // Event ids mean a single article, and need no quoting in a shell.
  return `streamdedup ${story ? `split ${copy.key}` : `merge ${copy.key} ${other.key}`} ${data.storeFlags ?? "--store STORE"}`;
}

let whole = {}; // This is the list for the latest filters, with all of its rows.

const edition = {
  marksName: "streamdedup marks by event id",
  withoutText: "It came before this scan, so the page does not have its text.",
  hasArticle: (key) => articles.has(key),
  moreLabels: () => [],
  aboutSearch: () => [],
  forArticle: () => [],
  drawPage: () => {},
  opening: firstView,
  pair: pairOf,
  list(start) {
    const filters = JSON.stringify([state.tab, state.search, state.source, state.relation, state.order]);
    if (whole.filters !== filters) {
      whole = { filters, ...(listsPairs() ? listOfPairs(state.tab === "stories" ? copies : nearMisses) : listOfStories()) };
    }
    return pageOf(whole, start);
  },
  story(key, articleKey, most) {
    const story = stories.get(key);
    if (!story || (articleKey && !story.members.includes(articleKey))) throw new Missing("the link names a story that is not on this page");
    const links = new Map(story.pairs.map(({ articles: [copy, match], relation, score }) => [copy.key, { match: match.key, relation, score }]));
    const { id, size, sources, first, firstBy } = story;
    const members = story.articles.filter((article, at) => at < most || [first, articleKey].includes(article.key));
    return {
      key, id, size, sources, first, firstBy,
      members: members.map((article) => ({ ...article, ...links.get(article.key) })),
      hasMore: story.articles.length > members.length,
      pairs: passing(story.pairs),
      article: articles.get(articleKey || first),
    };
  },
  forPair: (pair) => [quiet(
    "Marks are labels for ", element("code", {}, "fit"), ", and leave the store as it is. ",
    data.storeFlags ? "If this verdict is wrong, correct it with " : "This scan kept no store. In one that has these articles, correct it with ",
    element("code", { className: "command" }, commandFor(pair)))],
};
