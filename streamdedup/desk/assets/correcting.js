// The desk's buttons for corrections.

import { originView } from "../../pages/assets/article.js";
import { button, byId, element, fill, linkButton, quiet } from "../../pages/assets/dom.js";
import { counted, dateOf } from "../../pages/assets/format.js";
import { removeMarksOn } from "../../pages/assets/review/marks.js";
import { go, markStale, move, openView } from "../../pages/assets/review/navigation.js";
import { NO_VIEW, say, shown, state } from "../../pages/assets/review/state.js";
import { pickupsView } from "./pickups.js";
import { ask, askStatus, storeStatus } from "./server.js";
import { showAnew, showAsNotCurrent } from "./watching.js";

export const CORRECTIONS = {
  split: {
    words: "Split off",
    done: "Split off",
    effect: "It gets a story of its own, in all its versions, and stays there when it is sent " +
      "again. Copies go along if they have its very text, or joined through it and are closer to " +
      "it than to what it leaves.",
  },
  merge: {
    words: "Merge their stories",
    done: "Merged",
    effect: "The two stories become one, under the id of the older.",
  },
  "take-out": {
    words: "Take out",
    done: "Took out",
    effect: "The story gets a thread of its own. No verdict on a duplicate changes.",
  },
  join: {
    words: "Join the threads",
    done: "Joined",
    effect: "The two threads become one, under the id of the older.",
  },
  block: {
    words: "Erase and block",
    done: "Erased and blocked",
    effect: "It is erased, in all its versions, and kept out from now on. " +
      "The block can be lifted, but what is erased does not come back. " +
      "The log keeps your note, but not the article's name or text.",
  },
  forget: {
    words: "Erase",
    done: "Erased",
    effect: "It is erased, in all its versions, but is stored anew if it is sent again. " +
      "This cannot be undone. The log keeps your note, but not the article's name or text.",
  },
  unblock: {
    words: "Unblock",
    done: "Lifted a block",
    effect: "The article does not come back by this. It is judged and stored when it is next sent.",
    thereafter: " The article stays erased until it is sent again.",
  },
  undo: {
    words: "Undo",
    done: "Undone",
    effect: "Consumers learn of any article that moves.",
  },
};

// Copies share a headline, so a dialog shows all else that tells an article from them.
export const described = (article) => element("div", {},
  element("strong", { dir: "auto" }, article.label), ...originView(article, []),
  article.storySize > 1 && quiet(`Its story has ${counted(article.storySize, "article")}.`));

// Gives a promise of the editor's note, or of null if they cancel.
function confirmed(action, subject, suggestedNote) {
  const dialog = byId("confirm");
  byId("confirm-yes").textContent = byId("confirm-title").textContent = CORRECTIONS[action].words;
  fill("confirm-subject", subject);
  byId("confirm-effect").textContent = CORRECTIONS[action].effect;
  byId("note").value = suggestedNote;
  dialog.returnValue = "";
  dialog.showModal();
  byId("note").select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes" ? byId("note").value.trim() : null);
  });
}

function successInWords(action, changes) {
  if (["split", "merge"].includes(action) && !changes.length) return "That was so already.";
  const { done, thereafter = "" } = CORRECTIONS[action];
  const copies = action === "split" ? changes.length - 1 : 0;
  return `${done}${copies ? `, with ${counted(copies, "copy", "copies")}` : ""}.${thereafter}`;
}

// If an answer was lost, the correction may have been made all the same.
const failureInWords = ({ refusal, message }) => (refusal
  ? `Nothing was changed: ${refusal}.`
  : `It is not known whether that was done, so look in the log. ${message}`);

async function showOutcome(erased) {
  markStale("story", "pair");
  await askStatus();
  const inSight = [shown.story?.article, ...shown.pair?.articles ?? []];
  if (erased && inSight.some((each) => each?.key === erased.key)) {
    await showAnew({ ...NO_VIEW, page: "log" });
  } else if (shown.pair && !erased) {
    await go({}); // The list stays, so that whoever is going through it keeps their place.
  } else {
    await showAnew();
  }
}

// `subject` are the elements that the dialog shows. `target` is a Press of desk/corrections.py or,
// to unblock, has the `id` that was typed. An erasure takes `erased` out of this browser's marks.
export async function correct(action, subject, target, erased) {
  // A note is the surest way to find a block in the log again.
  const origin = action === "block" && [erased.source && `from ${erased.source}`, erased.time && dateOf(erased)];
  const note = await confirmed(action, subject, (origin || []).filter(Boolean).join(", "));
  if (note === null) return;
  const answer = target.id
    ? ask("unblock", {}, { ...target, note })
    : ask("desk/press", {}, { action, ...target, note });
  const settled = answer.then(({ changes }) => ({ changes }), (error) => ({ error }));
  if (erased) { // The editor may go on reading meanwhile.
    say("Erasing, which reads the whole store and may take a minute or two");
    await settled;
  }
  move(async () => {
    const { changes, error } = await settled;
    if (erased && changes) removeMarksOn(erased);
    // What happened to the correction does not depend on whether the page can show it.
    await showOutcome(changes && erased).catch(showAsNotCurrent);
    const toLog = () => {
      say();
      openView({ ...NO_VIEW, page: "log" });
    };
    say(error ? failureInWords(error) : successInWords(action, changes),
      state.page !== "log" && button(error ? "Open the log" : "Open the log, to undo", toLog));
  });
}

export function correctionButton(action, ...about) {
  const className = `correction ${action}`;
  return button(CORRECTIONS[action].words, () => correct(action, ...about), { className });
}

const asSeen = (articles) =>
  ({ keys: articles.map(({ key }) => key), seen: articles.map(({ standing }) => standing) });

// `story` is given if the article has company there, and `other` if it is being compared.
export function articleActions(article, story, other) {
  const { key, reason, closest } = article;
  const subject = [described(article)];
  const link = (words, view) => linkButton(words, () => openView({ ...NO_VIEW, ...view }));
  const corrections = !storeStatus().mayWrite ? [] : [
    story?.size > 1 && correctionButton("split", subject, asSeen([article, other].filter(Boolean))),
    correctionButton("block", subject, { keys: [key] }, article),
    correctionButton("forget", subject, { keys: [key] }, article),
  ];
  return [
    reason && quiet(`Why it is here: ${reason}.`),
    closest && quiet("Closest in another story: ", link(closest.label, { a: key, b: closest.key })),
    element("p", { className: "buttons" },
      ...corrections, other && link("Open its story", { story: article.story, article: key }),
      storeStatus().canHaveThreads &&
        link("Open its thread", { page: "threads", story: article.story })),
    ...pickupsView(article),
  ];
}

export function pairActions({ story, articles }) {
  const remedy = story ? "split one of the articles off" : "merge the stories";
  const { mayWrite } = storeStatus();
  return [element("p", { className: "buttons" },
    !story && mayWrite && correctionButton("merge", articles.map(described), asSeen(articles)),
    element("span", { className: "quiet" }, "Right and Wrong only make labels. ",
      mayWrite ? `To correct the store, ${remedy}.` : "Your token cannot correct the store."))];
}
