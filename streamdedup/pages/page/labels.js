// Labels are marks as rows of a CSV file, which `evaluate` and `fit` read: [a, b, label].

const LABELS = { duplicate: "duplicate", 1: "duplicate", yes: "duplicate", true: "duplicate",
  distinct: "distinct", 0: "distinct", no: "distinct", false: "distinct" };

// The apostrophe keeps a spreadsheet from running an id as a formula; `evaluate` removes it.
const csvCell = (id) => `"${id.replace(/^[=+\-@']/, "'$&").replaceAll('"', '""')}"`;

async function saveLabels() {
  // An article has a `name` if its id would not tell it from another.
  const marked = ownMarks().map(({ pair, label }) => [...pair.articles.map(({ name, id }) => name ?? id).reverse(), label]);
  const byPair = new Map([...marked, ...await edition.moreLabels()].map((row) => [JSON.stringify(row.slice(0, 2).sort()), row]));
  const lines = [...byPair.values()].map(([a, b, label]) => `${csvCell(a)},${csvCell(b)},${label}\n`);
  if (!lines.length) return say("There are no labels yet. Mark a pair as right or wrong.");
  const file = new Blob(["\ufeffa,b,label\n", lines.join("")], { type: "text/csv" });
  download(file, "pairs.csv");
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

// Gives a file's rows, or null if it has no header. A label that cannot be read is undefined.
function labelsIn(text) {
  const rows = csvRows(text);
  const columnsIn = (row) => ["a", "b", "label"].map((name) => row.findIndex((cell) => cell.toLowerCase() === name));
  const headerAt = rows.findIndex((row) => !columnsIn(row).includes(-1));
  if (headerAt < 0) return null;
  const columns = columnsIn(rows[headerAt]);
  const asTyped = (id) => id.replace(/^'(?=[=+\-@'])/, "");
  return rows.slice(headerAt + 1).map((row) => {
    const [a, b, label] = columns.map((at) => row[at] ?? "");
    return [asTyped(a), asTyped(b), Object.hasOwn(LABELS, label.toLowerCase()) ? LABELS[label.toLowerCase()] : undefined];
  });
}

// Makes marks of labels, but changes none without being told to. `pairNamed` may give undefined.
function loadLabels(labels, pairNamed) {
  const usable = labels.filter(([, , label]) => label);
  const found = usable.map(([a, b, label]) => [pairNamed(a, b), label]).filter(([pair]) => pair);
  const differs = ([pair, label]) => (marks.get(markName(pair))?.label ?? label) !== label;
  const [agreeing, differing] = [found.filter((each) => !differs(each)), found.filter(differs)];
  const take = (some) => {
    for (const [pair, label] of some) setMark(pair, label);
    keepMarks();
  };
  const sentence = (number, words) => number > 0 && ` ${counted(number, "row")} ${words}.`;
  say(`Loaded ${counted(agreeing.length, "mark")}.`,
    sentence(labels.length - usable.length, "had no label such as duplicate or distinct"),
    sentence(usable.length - found.length, "named an article that is not on this page, or an id that several have"),
    sentence(differing.length, "disagreed with marks in this browser, which were kept"),
    differing.length > 0 && button("Take the file's", () => act(() => {
      say(`Replaced ${counted(differing.length, "mark")}.`);
      take(differing);
      return go({});
    })));
  take(agreeing);
}
