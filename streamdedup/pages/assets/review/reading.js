// A story with its time line, or two articles side by side.

import { articleView } from "../article.js";
import { button, byId, dotted, element, fill, isolated, quiet } from "../dom.js";
import { count, counted, dateOf, moment } from "../format.js";
import { timeStrip } from "../plots.js";
import { markOf } from "./marks.js";
import { openView, showMoreMembers } from "./navigation.js";
import { positionAmong, ranked } from "./rows.js";
import { edition, NO_VIEW, say, shown, state } from "./state.js";

const FIRST_ROLES = {
  date: "First by date",
  "some dates": "Dated before the first seen",
  arrival: "Seen first",
};
const WHO_WAS_FIRST = {
  date: "Its first article is dated before all the others.",
  "some dates":
    "An article is dated before the one that was seen first, but other dates are equal or missing.",
  arrival: "Dates do not tell who had it first, so the order of arrival does.",
};
const ON_PHONE = { className: "link on-phone" };
// This article waits for a second one to be compared with, which may be of another story.
let picked = null;

function rolesOf({ key, isWithdrawn }, story) {
  const hasOthers = story?.members.length > 1;
  const first = hasOthers && key === story.first && FIRST_ROLES[story.firstBy];
  return [first, key === story?.lead && "Lead", isWithdrawn && "Withdrawn"];
}

function pick(article) {
  const other = picked;
  picked = other ? null : article;
  if (other) {
    say();
  } else {
    say("Now press Compare at another article, in any story, to see it beside “",
      isolated(article.label), "”.");
  }
  if (!other || other.key === article.key) drawStory();
  else openView({ ...NO_VIEW, story: state.story, a: article.key, b: other.key });
}

function pickButton(article) {
  const node = button("Compare", () => pick(article));
  node.setAttribute("aria-pressed", picked?.key === article.key);
  return node;
}

function memberItem(member, story) {
  const { key, match, relation, score, label, source, id } = member;
  const roles = rolesOf(member, story).filter(Boolean).map((role) => element("strong", {}, role));
  const opening = (view) => () => openView({ ...NO_VIEW, story: story.key, ...view });
  const when = member.time === undefined && member.arrived
    ? `arrived ${moment(member.arrived)}`
    : dateOf(member);
  const item = element("li", {},
    element("span", { className: "label" },
      button(label, opening({ article: key }), { className: "link clipped", dir: "auto" }),
      quiet(...dotted(...roles, source ?? id, when))),
    element("span", { className: "buttons" },
      match && button(`${relation} ${score.toFixed(2)}`, opening({ a: key, b: match }),
        { title: "Show it beside its match" }),
      pickButton(member)));
  item.setAttribute("aria-current", key === story.article.key);
  return item;
}

function timeLine(story) {
  const isByDate = story.members.every(({ time }) => time !== undefined);
  const timeOf = (member) => (isByDate ? member.time : member.arrived);
  const members = ranked(story.members, timeOf);
  const points = members.map((member) => ({
    time: timeOf(member),
    isBareDate: isByDate && member.isBareDate,
    label: member.source ?? member.id,
    isMarked: member.key === story.article.key,
  }));
  return [
    quiet(WHO_WAS_FIRST[story.firstBy], ` The time line is by ${isByDate ? "date" : "arrival"}.`),
    timeStrip(points),
    element("ol", { id: "members" }, ...members.map((member) => memberItem(member, story))),
    story.hasMore && button("Show more of its articles", showMoreMembers),
  ];
}

export function drawStory() {
  const { story } = shown;
  const { article } = story;
  const hasOthers = story.members.length > 1;
  const from = story.sources > 1 ? ` from ${count(story.sources)} sources` : "";
  const size = hasOthers ? `of ${counted(story.size, "article")}${from}` : "with no copies";
  const roles = rolesOf(article, story);
  const scrolled = byId("members")?.scrollTop;
  // On a phone the text stands below all of the story's articles.
  const jump = (words, target) => hasOthers &&
    button(words, () => byId("story").querySelector(target).scrollIntoView(), ON_PHONE);
  fill("story", [
    element("div", { className: "spread" },
      element("h2", {}, `A story ${size}`),
      hasOthers ? quiet(story.id) : pickButton(article)),
    jump("Down to the text", "article"),
    ...(hasOthers ? timeLine(story) : []),
    articleView(article, {
      roles: roles.some(Boolean) ? roles : [hasOthers ? "A copy" : "The article"],
      extras: [
        jump("Up to the story's articles", '[aria-current="true"]'),
        ...edition.forArticle(article, story),
      ],
      withoutText: edition.withoutText(),
    }),
  ]);
  byId("members")?.scrollTo(0, scrolled);
}

function rulingOn({ story, relation, score, isAsPublished }) {
  if (isAsPublished && relation) return `Duplicate (${relation}), score ${score.toFixed(2)}`;
  if (isAsPublished && !story) return `Kept apart, score ${score.toFixed(2)}`;
  const alone = score === undefined ? "" : `. On their own they score ${score.toFixed(2)}`;
  if (story) return `In the same story, but not matched with each other${alone}`;
  return `In different stories${alone}`;
}

// Gives the keys of the articles that the copy on the left is usually compared with.
export function usualOthers() {
  const { story } = shown;
  const match = story?.members.find(({ key }) => key === state.a)?.match ??
    story?.pairs[positionAmong(story.pairs)]?.articles[1].key;
  return { match, first: shown.pair.story && story?.first !== state.a ? story?.first : undefined };
}

export function drawPair() {
  const { pair, story } = shown;
  const { articles, titles = [], bodies = [] } = pair;
  byId("ruling").textContent = rulingOn(pair);
  fill("why-apart", pair.whyApart ? ["They are apart because ", isolated(pair.whyApart), "."] : []);
  byId("reasons").hidden = !pair.for;
  for (const side of ["for", "against"]) {
    const reasons = (pair[side] ?? []).map((reason) => element("li", {}, reason));
    const none = element("li", { className: "quiet" }, "nothing that weighed");
    fill(side, reasons.length ? reasons : [none]);
  }
  byId("right").setAttribute("aria-pressed", markOf(pair) === true);
  byId("wrong").setAttribute("aria-pressed", markOf(pair) === false);
  fill("remedy", edition.forPair(pair));
  const others = usualOthers();
  byId("choices").hidden = !others.match || !others.first || others.match === others.first;
  for (const [role, key] of Object.entries(others)) {
    byId(`with-${role}`).setAttribute("aria-pressed", key === state.b);
  }
  const isBesideMatch = pair.story ? others.match === state.b : pair.isAsPublished;
  const roles = ["This copy", isBesideMatch && "Its match"];
  fill("sides", articles.map((article, at) => {
    const extras = edition.forArticle(article, pair.story && story, articles[1 - at]);
    // On a phone the texts stand one above the other.
    const jump = button(at ? "Up to the other article" : "Down to the other article",
      () => byId("sides").children[1 - at].scrollIntoView(), ON_PHONE);
    return articleView(article, {
      roles: [roles[at], ...rolesOf(article, story)],
      extras: [...extras, jump],
      titleStretches: titles[at],
      bodyStretches: bodies[at],
      withoutText: edition.withoutText(),
    });
  }));
}
