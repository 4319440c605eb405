// What the keys, the menus and the page's own buttons do.

import { byId } from "../dom.js";
import {
  keepMarks, labelFor, markOf, noteForUndo, readMarks, saveLabels, setMark, takeLastUndoable,
  wouldLoseMarks,
} from "./marks.js";
import {
  act, firstView, followAddress, go, isBusy, move, openView, read, setFilters, step,
} from "./navigation.js";
import { usualOthers } from "./reading.js";
import { ROWS_PER_PAGE } from "./rows.js";
import { edition, FILTERS, MENUS, NO_VIEW, PAGES, say, shown, state, TABS } from "./state.js";

let typing = null;
// This control has made the latest entry in the browser's history, and is still being used.
let inUse = null;

const isForTyping = (node) => node.matches?.("input, select");

function mark(isRight) {
  if (isBusy() || !shown.pair || state.page) return; // Nothing is marked before it is seen.
  const { pair } = shown;
  noteForUndo(pair, { ...state });
  setMark(pair, labelFor(pair, isRight));
  keepMarks();
  act(() => step(1));
}

// Takes back the last mark or, after any other move, removes that of the pair that is shown.
function unmark() {
  act(() => {
    const last = takeLastUndoable() ?? (shown.pair && { pair: shown.pair, view: {} });
    if (!last) return null;
    setMark(last.pair, last.before);
    keepMarks();
    return read(last.view);
  });
}

const nextUnmarked = () => move(async () => {
  const isFound = await step(1, (pair) => markOf(pair) === undefined);
  if (!isFound) say("No later pair in the list is without a mark.");
});

const compareWith = (roleFrom) => move(() => {
  const others = shown.pair ? usualOthers() : {};
  return read({ b: others[roleFrom(others)] ?? state.b });
});

// The pane moves to the new list, so that no key marks a pair that has been filtered out. It stays
// if a search was cleared, and on a page such as the overview unless there is a new search.
export function filter(changes = {}) {
  clearTimeout(typing);
  typing = null;
  // Back returns to what was shown before a search, and not to each of its letters.
  const history = inUse === document.activeElement ? "replaceState" : "pushState";
  inUse = isForTyping(document.activeElement) ? document.activeElement : null;
  move(async () => {
    const chosen = Object.fromEntries(["search", ...MENUS].map((id) => [id, byId(id).value]));
    const isCleared = state.search && !chosen.search.trim() && (shown.story || shown.pair);
    const isSearch = chosen.search.trim() && chosen.search !== state.search;
    setFilters({ ...chosen, start: "0", ...changes });
    byId("rows").scrollTop = 0;
    await go(isCleared || (state.page && !isSearch) ? {} : await firstView(), history);
  });
}

export function clearFilters() {
  for (const id of ["source", "relation", "order"]) byId(id).value = FILTERS[id];
  filter({ tab: "stories" });
}

function turnPage(direction) {
  move(async () => {
    await go({ start: String(Math.max(0, Number(state.start) + direction * ROWS_PER_PAGE)) });
    byId("rows").scrollTop = 0;
  });
}

const KEYS = {
  j: () => move(() => step(1)),
  k: () => move(() => step(-1)),
  m: nextUnmarked,
  y: (event) => event.repeat || mark(true),
  n: (event) => event.repeat || mark(false),
  u: unmark,
  f: () => compareWith(({ first }) => (first === state.b ? "match" : "first")),
  "/": () => byId("search").focus(),
};

function onKey(event) {
  if (document.querySelector("dialog[open]")) return;
  if (event.target === byId("search")) {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    if (typing) filter();
    if (state.listing) byId("search").blur();
    else byId("pane").focus();
  } else if (isForTyping(event.target)) { // Letters choose from a menu.
    if (event.key === "Escape") byId("pane").focus();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key](event);
  }
}

// Whoever chooses with the mouse expects the keys to work next. Whoever types has not finished.
function attachMenu(menu) {
  let isByPointer = false;
  menu.onpointerdown = menu.onkeydown = ({ type }) => {
    isByPointer = type === "pointerdown";
  };
  menu.oninput = () => {
    filter();
    if (isByPointer) byId("pane").focus({ preventScroll: true });
  };
}

export function attachControls() {
  addEventListener("keydown", onKey);
  addEventListener("focusout", () => {
    inUse = null;
  });
  addEventListener("popstate", () => {
    inUse = null;
    move(followAddress);
  });
  addEventListener("storage", () => act(() => { // Another tab has made a mark.
    readMarks();
    return go({});
  }));
  addEventListener("beforeunload", (event) => {
    if (wouldLoseMarks()) event.preventDefault();
  });
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(filter, edition.pauseInTyping);
  };
  for (const id of MENUS) attachMenu(byId(id));
  for (const tab of TABS) byId(`show-${tab}`).onclick = () => filter({ tab, page: "" });
  for (const page of PAGES) byId(`show-${page}`).onclick = () => openView({ ...NO_VIEW, page });
  byId("with-match").onclick = () => compareWith(() => "match");
  byId("with-first").onclick = () => compareWith(() => "first");
  // The second click of a double one would land on the next pair.
  byId("right").onclick = (event) => event.detail > 1 || mark(true);
  byId("wrong").onclick = (event) => event.detail > 1 || mark(false);
  byId("next-unmarked").onclick = nextUnmarked;
  byId("earlier").onclick = () => turnPage(-1);
  byId("more").onclick = () => turnPage(1);
  byId("toggle-list").onclick = () =>
    move(() => go({ listing: state.listing ? "" : "1" }, "pushState"));
  byId("download").onclick = () => act(saveLabels);
}
