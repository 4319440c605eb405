// Marks are labels of pairs of ids. The browser keeps them, and a CSV file carries them elsewhere.

const STORAGE_KEY = `streamdedup marks ${data.feeds.join(" ")}`;
const LABELS = { duplicate: "duplicate", 1: "duplicate", yes: "duplicate", true: "duplicate",
  distinct: "distinct", 0: "distinct", no: "distinct", false: "distinct" };
let marks = new Map();
let areMarksKept = true;

function readMarks() {
  try {
    marks = new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));
  } catch {
    areMarksKept = false;
  }
}

function keepMarks() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...marks]));
  } catch {
    areMarksKept = false;
    say("This browser does not keep marks: save them before you close the page.");
  }
}

const markName = (pair, beside) =>
  JSON.stringify([articleOf(pair.beside[beside].key).id, articleOf(pair.key).id]);
const labelFor = (pair, isRight) => (Boolean(pair.story) === isRight ? "duplicate" : "distinct");

// True if the verdict was marked right, false if wrong, and else undefined.
function markOf(pair, beside) {
  const label = marks.get(markName(pair, beside));
  return label && label === labelFor(pair, true);
}

function setMark(name, label) {
  if (label) marks.set(name, label);
  else marks.delete(name);
  keepMarks();
}

// The apostrophe keeps a spreadsheet from running an id as a formula; `evaluate` removes it.
const csvCell = (id) => `"${id.replace(/^[=+\-@']/, "'$&").replaceAll('"', '""')}"`;

function saveMarks() {
  const lines = [...marks].map(([name, label]) => `${JSON.parse(name).map(csvCell)},${label}\n`);
  const file = new Blob(["\ufeffa,b,label\n", lines.join("")], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "pairs.csv" }).click();
}

function csvRows(text) {
  const separator = /\b(?:a|b|label)"? *([,;\t|])/i.exec(text)?.[1] ?? ",";
  const cell = new RegExp(` *(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))([${separator}]|\\r\\n?|\\n|$)`, "g");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).trim());
    if (end !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

function loadMarks(text) {
  const rows = csvRows(text);
  const columnsIn = (row) => ["a", "b", "label"].map((name) => row.findIndex((cell) => cell.toLowerCase() === name));
  const headerAt = rows.findIndex((row) => !columnsIn(row).includes(-1));
  if (headerAt < 0) return say("That file has no row that names the columns a, b and label.");
  const columns = columnsIn(rows[headerAt]);
  const marked = rows.slice(headerAt + 1).map((row) => columns.map((at) => row[at] ?? ""));
  const usable = marked.filter(([, , label]) => Object.hasOwn(LABELS, label.toLowerCase()));
  const shown = new Set([...data.stories.flatMap((story) => story.pairs), ...data.nearMisses]
    .flatMap((pair) => Object.keys(pair.beside).map((beside) => markName(pair, beside))));
  for (const [a, b, label] of usable) {
    const ids = [a, b].map((id) => id.replace(/^'(?=[=+\-@'])/, ""));
    const reversed = JSON.stringify([ids[1], ids[0]]);
    marks.set(shown.has(reversed) ? reversed : JSON.stringify(ids), LABELS[label.toLowerCase()]);
  }
  const unusable = marked.length - usable.length;
  say(`Loaded ${counted(usable.length, "mark")}.${unusable ? ` ${counted(unusable, "row")} had no label such as duplicate or distinct.` : ""}`);
  keepMarks();
}
