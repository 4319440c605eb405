// A mark is the label "duplicate" or "distinct" on a pair. The browser keeps marks, under the keys
// of the two articles. No other article has such a key, whatever its feed, id or version.

import { downloadCsv } from "../dom.js";
import { edition, say } from "./state.js";

let marks = new Map();
let areMarksKept = true;
let version = 0;
// These are the marks just made, each with what it replaced. Any other move forgets them.
let undoable = [];

export const marksVersion = () => version;
export const wouldLoseMarks = () => marks.size > 0 && !areMarksKept;
export const markName = (pair) => pair.articles.map(({ key }) => key).sort().join(" ");
export const labelOn = (pair) => marks.get(markName(pair))?.label;
export const labelFor = (pair, isRight) =>
  (Boolean(pair.story) === isRight ? "duplicate" : "distinct");
// The browser has a single place for the marks of all scans, so each page picks out its own.
export const ownMarks = () => [...marks.values()]
  .filter(({ pair }) => pair.articles.every(({ key }) => edition.hasArticle(key)));

export function readMarks() {
  version += 1;
  try {
    marks = new Map(JSON.parse(localStorage.getItem(edition.marksName()) ?? "[]"));
  } catch {
    areMarksKept = false;
  }
}

// Takes over the marks that the browser has under another name. Of two on a pair, the later holds.
export function adoptMarks(name) {
  const others = JSON.parse(localStorage.getItem(name)).map(([, mark]) => mark);
  marks = latestOnEachPair([...others, ...marks.values()]);
  keepMarks();
  if (areMarksKept) localStorage.removeItem(name);
}

function latestOnEachPair(all) {
  const latest = new Map();
  for (const mark of all) {
    const name = markName(mark.pair);
    if ((mark.time ?? 0) >= (latest.get(name)?.time ?? 0)) latest.set(name, mark);
  }
  return latest;
}

export function keepMarks() {
  version += 1;
  try {
    localStorage.setItem(edition.marksName(), JSON.stringify([...marks]));
  } catch {
    areMarksKept = false;
    say("This browser does not keep marks: save them before you close the page.");
  }
}

// Gives true if the verdict was marked right, false if wrong, and else undefined.
export function markOf(pair) {
  const label = labelOn(pair);
  return label && label === labelFor(pair, true);
}

// Without a label this removes the mark. A mark has enough of its pair to be listed and saved.
export function setMark(pair, label) {
  const articles = pair.articles
    .map(({ key, id, name, label, source, time }) => ({ key, id, name, label, source, time }));
  const { story, relation, score } = pair;
  const time = edition.now();
  if (label) marks.set(markName(pair), { label, time, pair: { articles, story, relation, score } });
  else marks.delete(markName(pair));
}

// This removes the marks on all versions of the article.
export function removeMarksOn({ id, source }) {
  for (const { pair } of ownMarks()) {
    if (pair.articles.some((each) => each.id === id && each.source === source)) setMark(pair);
  }
  keepMarks();
}

export const noteForUndo = (pair, view) => undoable.push({ pair, before: labelOn(pair), view });
export const takeLastUndoable = () => undoable.pop();

export function forgetUndoable() {
  undoable = [];
}

// Labels are marks as rows of a CSV file, which `evaluate` and `fit` read: [a, b, label].
export async function saveLabels() {
  const latest = latestOnEachPair([...ownMarks(), ...await edition.moreLabels()]);
  // An article has a `name` if its id would not tell it from another.
  const rows = [...latest.values()].map(({ pair, label }) =>
    [...pair.articles.map(({ name, id }) => name ?? id).reverse(), label]);
  const byPair = new Map(rows.map((row) => [JSON.stringify(row.slice(0, 2).sort()), row]));
  if (!byPair.size) return say("There are no labels yet. Mark a pair as right or wrong.");
  downloadCsv(["a", "b", "label"], [...byPair.values()], "pairs.csv");
}
