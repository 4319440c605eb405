// What the pages of a scan and of `what-if` share. Their data is in the page: see review.py.

import { byId } from "../../pages/assets/dom.js";
import { count } from "../../pages/assets/format.js";
import { offerSources } from "../../pages/assets/review/list.js";
import { markName } from "../../pages/assets/review/marks.js";
import { act } from "../../pages/assets/review/navigation.js";
import { start } from "../../pages/assets/review/page.js";
import {
  hitTest, listOfPairs, listsPairs, outletOf, pageOf, passing, ranked, RANKS,
} from "../../pages/assets/review/rows.js";
import { Missing, state } from "../../pages/assets/review/state.js";
import { loadChosenFile } from "./labels.js";

export const data = JSON.parse(byId("data").textContent);
const articles = new Map(data.articles.map((article) => [article.key, article]));
const stories = new Map(data.stories.map((story) => [story.id, story]));
const storyOfArticle = new Map(
  data.stories.flatMap((story) => story.members.map((key) => [key, story])));

const asPair = ({ keys, ...verdict }, story) =>
  ({ ...verdict, articles: keys.map((key) => articles.get(key)), story, isAsPublished: true });
for (const story of data.stories) {
  story.pairs = story.verdicts.map((verdict) => asPair(verdict, story.id));
  story.articles = story.members.map((key) => articles.get(key));
  story.size = new Set(story.articles.map(({ source, id }) => JSON.stringify([source, id]))).size;
  story.sources = new Set(story.articles.map(outletOf).filter(Boolean)).size;
}
export const copies = data.stories.flatMap((story) => story.pairs);
export const nearMisses = data.nearMisses.map((verdict) => asPair(verdict, null));
const verdicts = new Map([...nearMisses, ...copies].map((pair) => [markName(pair), pair]));

function listOfStories() {
  const isHit = hitTest();
  const rows = data.stories.flatMap((story) => {
    const hit = story.articles.find(isHit);
    const article = state.search ? hit : articles.get(story.first);
    const { id: key, size, sources, pairs } = story;
    return hit ? [{ key, size, sources, hasPairs: pairs.length > 0, article }] : [];
  });
  const rankOf = (row) => (state.order === "size" ? -row.size : RANKS[state.order](row.article));
  return { rows: ranked(rows, rankOf), total: rows.length, copies: passing(copies).length };
}

function pairOf(a, b) {
  if (!articles.has(a) || !articles.has(b)) {
    throw new Missing("the link names an article that is not on this page");
  }
  const both = [a, b].map((key) => articles.get(key));
  const turned = Object.entries(data.highlights[`${b} ${a}`] ?? {})
    .map(([part, sides]) => [part, sides.toReversed()]);
  const story = storyOfArticle.get(a) === storyOfArticle.get(b) ? storyOfArticle.get(a)?.id : null;
  const highlights = data.highlights[`${a} ${b}`] ?? Object.fromEntries(turned);
  return { story, ...verdicts.get(markName({ articles: both })), ...highlights, articles: both };
}

// A label names an article by its id or, where several have that, by its key.
const byName = new Map(data.articles.flatMap((article) =>
  [[article.name ?? article.id, article], [article.key, article]]));

function pairNamed(a, b) {
  if (!byName.has(a) || !byName.has(b)) return undefined;
  const pair = pairOf(byName.get(b).key, byName.get(a).key);
  return verdicts.get(markName(pair)) ?? pair;
}

let whole = {}; // This is the list for the latest filters, with all of its rows.

function listOf(start) {
  const { tab, search, source, relation, order } = state;
  const filters = JSON.stringify([tab, search, source, relation, order]);
  if (whole.filters !== filters) {
    const pairs = tab === "stories" ? copies : nearMisses;
    whole = { filters, ...(listsPairs() ? listOfPairs(pairs) : listOfStories()) };
  }
  return pageOf(whole, start);
}

function storyOf(key, articleKey, most) {
  const story = stories.get(key);
  if (!story || (articleKey && !story.members.includes(articleKey))) {
    throw new Missing("the link names a story that is not on this page");
  }
  const links = new Map(story.pairs.map(({ articles: [copy, match], relation, score }) =>
    [copy.key, { match: match.key, relation, score }]));
  const { id, size, sources, first, firstBy } = story;
  const members = story.articles
    .filter((article, at) => at < most || [first, articleKey].includes(article.key));
  return {
    key, id, size, sources, first, firstBy,
    members: members.map((article) => ({ ...article, ...links.get(article.key) })),
    hasMore: story.articles.length > members.length,
    pairs: passing(story.pairs),
    article: articles.get(articleKey || first),
  };
}

export function nameTabs(storiesTab, nearMissesName) {
  const ofAll = nearMisses.length < data.allNearMisses ? ` of ${count(data.allNearMisses)}` : "";
  byId("show-stories").textContent = storiesTab;
  byId("show-near-misses").textContent = `${nearMissesName} (${count(nearMisses.length)}${ofAll})`;
}

// These are the parts of the edition in which the two pages differ.
export function startSnapshot({ usualTab, opening, forPair, withoutText }) {
  for (const node of document.querySelectorAll(".of-the-desk")) node.hidden = true;
  byId("load").onclick = () => byId("marks-file").click();
  byId("marks-file").onchange = ({ target }) => act(() => loadChosenFile(target, pairNamed));
  offerSources(data.articles.map(outletOf));
  start({
    list: listOf,
    story: storyOf,
    pair: pairOf,
    drawPage: () => {},
    forPair,
    forArticle: () => [],
    aboutSearch: () => [],
    opening,
    hasArticle: (key) => articles.has(key),
    marksName: () => "streamdedup marks by event id",
    moreLabels: () => [],
    now: () => Date.now(),
    withoutText,
    usualTab,
    folding: data.folding,
    pauseInTyping: 0,
  });
}
