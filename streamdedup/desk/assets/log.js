// The desk's log of corrections, from which they can be undone.

import { button, dotted, element, fill, isolated, linkButton, quiet } from "../../pages/assets/dom.js";
import { counted, moment } from "../../pages/assets/format.js";
import { act, openView } from "../../pages/assets/review/navigation.js";
import { NO_VIEW } from "../../pages/assets/review/state.js";
import { correct, CORRECTIONS } from "./correcting.js";
import { ask, storeStatus } from "./server.js";

let mostLogged = 100;

function linkTo(article) {
  if (!article) return "an article that is no longer stored";
  const view = { ...NO_VIEW, story: article.story, article: article.key };
  return linkButton(article.label, () => openView(view), { dir: "auto" });
}

// The store has no name of an erased article, so it is described by what is left.
function erasedInWords(count, { source, words, arrived, lead }, name) {
  return [
    count > 1 ? `${counted(count, "article")}, among them one` : "an article",
    ...(source ? [" from ", isolated(source)] : []),
    arrived && ` with ${counted(words, "word")} that arrived ${moment(arrived)}`,
    ...(lead ? [", in the story of ", name(lead)] : []),
  ];
}

// `name` gives the element for an article.
function described({ time, action, articles, count, outline, note, undone }, name) {
  const between = ["split", "take-out"].includes(action) ? " from " : " with ";
  const what = articles
    ? [name(articles[0]), between, name(articles[1])]
    : (outline && erasedInWords(count, outline, name)) ?? [];
  const withNote = (text) => text && element("q", { dir: "auto" }, text);
  const ending = undone && `${action === "block" ? "lifted" : "undone"} ${moment(undone.time)}`;
  return element("span", { className: "label" },
    element("p", {}, element("strong", {}, `${CORRECTIONS[action].done} `), ...what),
    quiet(...dotted(moment(time), withNote(note), ending, withNote(undone?.note))));
}

const asText = (entry) => described(entry, (article) => isolated(article?.label ?? "an article"));

function undoButton(entry, hasATwin) {
  if (hasATwin) return quiet("To lift it, search for its id or URL.");
  const action = entry.action === "block" ? "unblock" : "undo";
  const undo = () => correct(action, [asText(entry)], { action: "undo", keys: [entry.key] });
  return button(CORRECTIONS[action].words, undo, { className: "correction undo" });
}

export async function drawLog() {
  const { entries, total } = await ask("desk/log", { most: mostLogged });
  // Of blocks that read the same, nobody could tell which one a button lifts.
  const blocks = entries.filter(({ action, isUndoable }) => action === "block" && isUndoable);
  const readings = new Map(blocks.map((entry) => [entry, asText(entry).textContent]));
  const counts = new Map();
  for (const reading of readings.values()) counts.set(reading, (counts.get(reading) ?? 0) + 1);
  const item = (entry) => element("li", {}, described(entry, linkTo),
    entry.isUndoable && storeStatus().mayWrite && undoButton(entry, counts.get(readings.get(entry)) > 1));
  const showMore = () => {
    mostLogged *= 4;
    act(drawLog);
  };
  const none = quiet("No correction has been made within the store's window.");
  fill("logged", entries.length ? entries.map(item) : [none]);
  fill("more-logged", [entries.length < total && button("Show more", showMore)]);
}
