// Loads a CSV file of labels, as the page saves it or as a spreadsheet has changed it.

import { button } from "../../pages/assets/dom.js";
import { counted } from "../../pages/assets/format.js";
import { keepMarks, labelOn, setMark } from "../../pages/assets/review/marks.js";
import { act, go } from "../../pages/assets/review/navigation.js";
import { say } from "../../pages/assets/review/state.js";

const LABELS = { duplicate: "duplicate", 1: "duplicate", yes: "duplicate", true: "duplicate",
  distinct: "distinct", 0: "distinct", no: "distinct", false: "distinct" };

function csvRows(text) {
  const separator = /\b(?:a|b|label)"? *([,;\t|])/i.exec(text)?.[1] ?? ",";
  const content = `"((?:[^"]|"")*)"|([^${separator}\\r\\n]*)`;
  const cell = new RegExp(` *(?:${content})([${separator}]|\\r\\n?|\\n|$)`, "g");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).trim());
    if (end !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

// Gives a file's rows, or null if it has no header. A label that cannot be read is undefined.
function labelsIn(text) {
  const rows = csvRows(text);
  const columnsIn = (row) =>
    ["a", "b", "label"].map((name) => row.findIndex((cell) => cell.toLowerCase() === name));
  const headerAt = rows.findIndex((row) => !columnsIn(row).includes(-1));
  if (headerAt < 0) return null;
  const columns = columnsIn(rows[headerAt]);
  const asTyped = (id) => id.replace(/^'(?=[=+\-@'])/, "");
  return rows.slice(headerAt + 1).map((row) => {
    const [a, b, label] = columns.map((at) => row[at] ?? "");
    const word = label.toLowerCase();
    return [asTyped(a), asTyped(b), Object.hasOwn(LABELS, word) ? LABELS[word] : undefined];
  });
}

// Makes marks of labels, but changes none without being told to. `pairNamed` may give undefined.
function loadLabels(labels, pairNamed) {
  const usable = labels.filter(([, , label]) => label);
  const found = usable.map(([a, b, label]) => [pairNamed(a, b), label]).filter(([pair]) => pair);
  const differs = ([pair, label]) => (labelOn(pair) ?? label) !== label;
  const [agreeing, differing] = [found.filter((each) => !differs(each)), found.filter(differs)];
  const take = (some) => {
    for (const [pair, label] of some) setMark(pair, label);
    keepMarks();
  };
  const sentence = (number, words) => number > 0 && ` ${counted(number, "row")} ${words}.`;
  say(`Loaded ${counted(agreeing.length, "mark")}.`,
    sentence(labels.length - usable.length, "had no label such as duplicate or distinct"),
    sentence(usable.length - found.length,
      "named an article that is not on this page, or an id that several have"),
    sentence(differing.length, "disagreed with marks in this browser, which were kept"),
    differing.length > 0 && button("Take the file's", () => act(() => {
      say(`Replaced ${counted(differing.length, "mark")}.`);
      take(differing);
      return go({});
    })));
  take(agreeing);
}

export async function loadChosenFile(input, pairNamed) {
  const labels = labelsIn(await input.files[0].text());
  input.value = "";
  if (labels) loadLabels(labels, pairNamed);
  else say("That file has no row that names the columns a, b and label.");
  await go({});
}
