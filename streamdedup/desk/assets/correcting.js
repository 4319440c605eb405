// The desk's buttons for corrections, and the log of those that were made.

import { button, byId, dotted, element, fill, linkButton, quiet } from "../../pages/assets/dom.js";
import { counted, moment } from "../../pages/assets/format.js";
import { removeMarksOn } from "../../pages/assets/review/marks.js";
import { act, go, markStale, move, openView } from "../../pages/assets/review/navigation.js";
import { NO_VIEW, say, shown, state } from "../../pages/assets/review/state.js";
import { pickupsView } from "./pickups.js";
import { ask, askStatus, storeStatus } from "./server.js";
import { showAnew } from "./watching.js";

const CORRECTIONS = {
  split: {
    words: "Split off",
    done: "Split off",
    effect: "It gets a story of its own, in all its versions, and stays there when it is sent " +
      "again.",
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
      "The log keeps only your note, and not the article's name.",
  },
  forget: {
    words: "Erase",
    done: "Erased",
    effect: "It is erased, in all its versions, but is stored anew if it is sent again. " +
      "This cannot be undone. The log keeps only your note, and not the article's name.",
  },
  unblock: {
    words: "Unblock",
    done: "Lifted a block",
    effect: "It is judged and stored when it is next sent.",
  },
  undo: {
    words: "Undo",
    done: "Undone",
    effect: "Consumers learn of this too. " +
      "To undo a block lifts it, but does not bring back what was erased.",
  },
};
let mostLogged = 100;

// Gives a promise of the editor's note, or of null if they cancel.
function confirmed(action, subject) {
  const dialog = byId("confirm");
  byId("confirm-yes").textContent = byId("confirm-title").textContent = CORRECTIONS[action].words;
  byId("confirm-subject").textContent = subject;
  byId("confirm-effect").textContent = CORRECTIONS[action].effect;
  byId("note").value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes" ? byId("note").value.trim() : null);
  });
}

// `target` has the `keys` that desk/corrections.py describes or, to unblock, the `id` that was typed.
// `article` is the one that an erasure takes out of this browser's marks too.
export async function correct(action, subject, target, article) {
  const note = await confirmed(action, subject);
  if (note === null) return;
  const erases = ["block", "forget"].includes(action);
  const answer = target.id
    ? ask("unblock", {}, { ...target, note })
    : ask("desk/press", {}, { ...target, action, note });
  if (erases) { // The editor may go on reading meanwhile.
    say("Erasing, which reads the whole store and may take a minute or two");
    await Promise.allSettled([answer]);
  }
  move(async () => {
    const { changes } = await answer;
    const wasSoAlready = ["split", "merge"].includes(action) && !changes.length;
    const toLog = () => {
      say();
      openView({ ...NO_VIEW, page: "log" });
    };
    await askStatus();
    if (erases) {
      removeMarksOn(article);
      const inSight = [shown.story?.article, ...shown.pair?.articles ?? []];
      const isInSight = inSight.some((each) => each?.key === article.key);
      await showAnew(isInSight ? { ...NO_VIEW, page: "log" } : {});
    } else if (shown.pair) {
      // The list stays, so that whoever is going through it keeps their place.
      markStale("pair");
      await go({});
    } else {
      await showAnew();
    }
    const outcome = wasSoAlready ? "That was so already." : `${CORRECTIONS[action].done}.`;
    say(outcome, state.page !== "log" && button("Open the log, to undo", toLog));
  });
}

export function correctionButton(action, ...about) {
  const className = `correction ${action}`;
  return button(CORRECTIONS[action].words, () => correct(action, ...about), { className });
}

// `story` is given if the article has company there, and `other` if it is being compared.
export function articleActions(article, story, other) {
  const { key, label, reason, closest } = article;
  const link = (words, view) => linkButton(words, () => openView({ ...NO_VIEW, ...view }));
  const corrections = !storeStatus().mayWrite ? [] : [
    story?.size > 1 && correctionButton("split", label, { keys: other ? [key, other.key] : [key] }),
    correctionButton("block", label, { keys: [key] }, article),
    correctionButton("forget", label, { keys: [key] }, article),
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

export function pairActions({ story, articles: [a, b] }) {
  const remedy = story ? "split one of the articles off" : "merge the stories";
  const { mayWrite } = storeStatus();
  const subject = `${a.label}\n${b.label}`;
  return [element("p", { className: "buttons" },
    !story && mayWrite && correctionButton("merge", subject, { keys: [a.key, b.key] }),
    element("span", { className: "quiet" }, "Right and Wrong only make labels. ",
      mayWrite ? `To correct the store, ${remedy}.` : "Your token cannot correct the store."))];
}

function loggedItem({ key, time, action, articles, count: erased, note, undone, isUndoable }) {
  const link = (article) => {
    if (!article) return "an article that is no longer stored";
    const view = { ...NO_VIEW, story: article.story, article: article.key };
    return linkButton(article.label, () => openView(view), { dir: "auto" });
  };
  const what = articles
    ? [link(articles[0]), ["split", "take-out"].includes(action) ? " from " : " with ", link(articles[1])]
    : [erased && counted(erased, "article")];
  const withNote = (text) => text && element("q", { dir: "auto" }, text);
  const subject = `${CORRECTIONS[action].done}, ${moment(time)}`;
  const lifts = () => correct("undo", subject, { keys: [key] });
  return element("li", {},
    element("span", { className: "label" },
      element("p", {}, element("strong", {}, `${CORRECTIONS[action].done} `), ...what),
      quiet(...dotted(moment(time), withNote(note),
        undone && `undone ${moment(undone.time)}`, withNote(undone?.note)))),
    isUndoable && storeStatus().mayWrite &&
      button(action === "block" ? "Unblock" : "Undo", lifts, { className: "correction undo" }));
}

export async function drawLog() {
  const { entries, total } = await ask("desk/log", { most: mostLogged });
  const showMore = () => {
    mostLogged *= 4;
    act(drawLog);
  };
  const none = quiet("No correction has been made within the store's window.");
  fill("logged", entries.length ? entries.map(loggedItem) : [none]);
  fill("more-logged", [entries.length < total && button("Show more", showMore)]);
}
