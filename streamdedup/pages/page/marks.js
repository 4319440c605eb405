// A mark is the label "duplicate" or "distinct" on a pair. The browser keeps marks, under the keys
// of the two articles. No other article has such a key, whatever its feed, id or version.

let marks = new Map();
let areMarksKept = true;
let marksVersion = 0;

const markName = (pair) => pair.articles.map(({ key }) => key).sort().join(" ");
const labelFor = (pair, isRight) => (Boolean(pair.story) === isRight ? "duplicate" : "distinct");
// The browser has a single place for the marks of all scans, so each page picks out its own.
const ownMarks = () => [...marks.values()].filter(({ pair }) => pair.articles.every(({ key }) => edition.hasArticle(key)));

function readMarks() {
  marksVersion += 1;
  try {
    marks = new Map(JSON.parse(localStorage.getItem(edition.marksName) ?? "[]"));
  } catch {
    areMarksKept = false;
  }
}

function keepMarks() {
  marksVersion += 1;
  try {
    localStorage.setItem(edition.marksName, JSON.stringify([...marks]));
  } catch {
    areMarksKept = false;
    say("This browser does not keep marks: save them before you close the page.");
  }
}

// Gives true if the verdict was marked right, false if wrong, and else undefined.
function markOf(pair) {
  const label = marks.get(markName(pair))?.label;
  return label && label === labelFor(pair, true);
}

// Without a label this removes the mark. A mark has enough of its pair to be listed and saved.
function setMark(pair, label) {
  const articles = pair.articles.map(({ key, id, name, label, source, time }) => ({ key, id, name, label, source, time }));
  const { story, relation, score } = pair;
  if (label) marks.set(markName(pair), { label, pair: { articles, story, relation, score } });
  else marks.delete(markName(pair));
}

// This removes the marks on all versions of the article.
function removeMarksOn({ id, source }) {
  for (const { pair } of ownMarks()) {
    if (pair.articles.some((article) => article.id === id && article.source === source)) setMark(pair);
  }
  keepMarks();
}
