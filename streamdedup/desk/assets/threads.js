// The desk's front page: threads, each with its stories and the words that tie them.

import {
  button, dotted, element, fill, isolated, linkButton, quiet,
} from "../../pages/assets/dom.js";
import { counted, dateOf, moment } from "../../pages/assets/format.js";
import { act, openView } from "../../pages/assets/review/navigation.js";
import { NO_VIEW, say, state } from "../../pages/assets/review/state.js";
import { correct, correctionButton, described } from "./correcting.js";
import { ask, period, storeStatus } from "./server.js";

const STORIES_AT_FIRST = 5;
const MOST_THREADS = 1000;
let mostThreads = 30;
let front = { threads: [] };
// These are the ids of the threads that show all of their stories.
const unfolded = new Set();
// This thread waits for a second one to be joined with, which may be on another page.
let picked = null;

const labelOf = (thread) => thread.stories[0].lead.label;

function pick(thread) {
  const other = picked;
  picked = other ? null : thread;
  if (other) say();
  else say("Now press Join at another thread, to join it with “", isolated(labelOf(thread)), "”.");
  drawLoaded();
  if (other && other.id !== thread.id) {
    const both = [other, thread];
    const subject = both.map((each) => element("p", {},
      isolated(labelOf(each)), ` (${counted(each.stories.length, "story", "stories")})`));
    correct("join", subject, { keys: both.map(({ id }) => id), seen: both.map(({ standing }) => standing) });
  }
}

function storyItem({ id, size, lead }, thread) {
  const open = () => openView({ ...NO_VIEW, story: lead.story });
  const when = lead.time === undefined ? `arrived ${moment(lead.arrived)}` : dateOf(lead);
  return element("li", {},
    element("span", { className: "label" },
      linkButton(lead.label, open, { dir: "auto" }),
      quiet(...dotted(lead.source ?? lead.id, when, size > 1 && counted(size, "article")))),
    thread.stories.length > 1 && storeStatus().mayWrite &&
      correctionButton("take-out", [described(lead)], { keys: [thread.id, id], seen: [thread.standing] }));
}

function threadSection(thread) {
  const { id, sources, stories, words } = thread;
  const listed = unfolded.has(id) || state.story ? stories : stories.slice(0, STORIES_AT_FIRST);
  const unfold = () => {
    unfolded.add(id);
    drawLoaded();
  };
  const join = button("Join", () => pick(thread), { className: "join" });
  join.setAttribute("aria-pressed", picked?.id === id);
  const counts = [sources && counted(sources, "source"), counted(stories.length, "story", "stories")];
  const tiedBy = words.length && element("span", { className: "words" }, "tied by ",
    ...words.flatMap((word, at) => [at && ", ", isolated(word)]));
  return element("section", { className: "thread" },
    element("div", { className: "about" },
      quiet(...dotted(...counts, tiedBy)), storeStatus().mayWrite && join),
    element("ol", {}, ...listed.map((story) => storyItem(story, thread))),
    listed.length < stories.length && linkButton(`${stories.length - listed.length} more`, unfold));
}

function drawLoaded() {
  const { threads, hasMore, isBeingMade, problem } = front;
  const showMore = () => {
    mostThreads = Math.min(MOST_THREADS, 3 * mostThreads);
    act(drawThreads);
  };
  const advice = (words) => element("p", { className: "advice" }, words);
  fill("front-page", [
    problem && advice(`There are no threads: ${problem}.`),
    isBeingMade && advice("Threads are still being made, the oldest stories first."),
    !(problem || threads.length) && quiet("No story has arrived in this period."),
    !storeStatus().keepsRecords && threads.length &&
      quiet("With --keep-records, this page shows headlines in place of addresses."),
    ...threads.map(threadSection),
    hasMore && mostThreads < MOST_THREADS && button("Show more threads", showMore),
  ]);
}

export async function drawThreads() {
  const { source, story } = state;
  front = await ask("desk/threads", { ...period(), source, story, most: mostThreads });
  drawLoaded();
}
