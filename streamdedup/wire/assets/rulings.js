// The analyst's rulings. Those from --rulings come with the page, and the browser keeps the rest.
// A subject is a use that can be ruled on: its `cells` in the file, its `keys`, and what is `given`.

import { downloadCsv } from "../../pages/assets/dom.js";

export const RULINGS = ["not a use", "credited", "licensed"];
// All dossiers share this, so a ruling that was never saved still reaches the next day's file.
const STORAGE_NAME = "streamdedup rulings";

// Each entry has the `ruling`, what was last `saved`, and all that it `replaces` in any file.
let made = new Map();
let isKept = true;

export const areRulingsKept = () => isKept;

export function readRulings() {
  try {
    if (isKept) made = new Map(JSON.parse(localStorage.getItem(STORAGE_NAME) ?? "[]"));
  } catch {
    isKept = false;
  }
}

function keepRulings() {
  try {
    localStorage.setItem(STORAGE_NAME, JSON.stringify([...made]));
  } catch {
    isKept = false;
  }
}

// If the file has come to say something else since, a colleague has had the later word.
const madeOn = ({ keys, given }) =>
  keys.map((key) => made.get(key)).find((entry) => entry?.replaces.includes(given));
const inWords = (subject) => madeOn(subject)?.ruling ?? subject.given;

export const rulingsOn = (subject) => inWords(subject).split(", ").filter(Boolean);
export const unsavedRulings = () =>
  [...made.values()].filter(({ ruling, saved }) => ruling !== saved).length;

export function toggleRuling(subject, ruling) {
  readRulings(); // Another tab may have added some.
  const { keys, cells, given } = subject;
  const [before, saved] = [rulingsOn(subject), madeOn(subject)?.saved ?? given];
  const after = RULINGS.filter((each) => before.includes(each) !== (each === ruling));
  const replaces = [...new Set([given, saved, ...keys.flatMap((key) => made.get(key)?.replaces ?? [])])];
  for (const key of keys) made.delete(key);
  made.set(keys[0], { cells, ruling: after.join(", "), saved, replaces });
  keepRulings();
}

export function saveRulings(subjects, columns) {
  readRulings();
  const known = new Set(subjects.flatMap(({ keys }) => keys));
  const rows = [
    ...subjects.map((subject) => [...subject.cells, inWords(subject)]),
    ...[...made].filter(([key]) => !known.has(key)).map(([, each]) => [...each.cells, each.ruling]),
  ];
  downloadCsv(columns, rows.filter((row) => row.at(-1)), "rulings.csv");
  for (const entry of made.values()) entry.saved = entry.ruling;
  keepRulings();
}
