// Changing the state: loading what it needs, drawing that, and keeping it in the page's address.
//
// `go` does that, and `read` also focuses the pane. Both are called within `act`, which runs
// one action at a time. `openView` is all three together, for a click.

import { byId, element } from "../dom.js";
import { forgetUndoable, marksVersion, ownMarks } from "./marks.js";
import {
  isPair, listOfPairs, listsPairs, pageOf, positionAmong, ROWS_PER_PAGE, viewOf,
} from "./rows.js";
import {
  edition, FILTERS, MENUS, Missing, NO_VIEW, PAGES, say, shown, state, TABS,
} from "./state.js";

const MEMBERS_AT_FIRST = 200;
const MOST_MEMBERS = 5000;
let mostMembers = MEMBERS_AT_FIRST;
// For each part of `shown`, this describes what it was loaded for.
const loadedFor = {};
let lastAction = Promise.resolve();
let waitingActions = 0;
let draw = null;

export const isBusy = () => waitingActions > 0;
const usualState = () => ({ ...FILTERS, ...NO_VIEW, listing: "", tab: edition.usualTab });

// What is drawn has buttons that navigate, so to import the drawing here would make a cycle.
export function drawWith(given) {
  draw = given;
}

// Runs actions one after another, so that a slow answer never overtakes a later one.
export function act(action) {
  waitingActions += 1;
  document.body.setAttribute("aria-busy", true);
  lastAction = lastAction.then(action).catch((error) => {
    say(error.message);
    if (!error.isExpected) reportError(error);
  }).finally(() => {
    waitingActions -= 1;
    document.body.setAttribute("aria-busy", isBusy());
  });
  return lastAction;
}

// An action after which `u` no longer takes back the last marks.
export function move(action) {
  forgetUndoable();
  return act(action);
}

async function load(part, needs, get) {
  if (loadedFor[part] === JSON.stringify(needs)) return;
  shown[part] = await get();
  loadedFor[part] = JSON.stringify(needs);
}

// Makes the next `go` load these parts of `shown` again, though the state is the same.
export function markStale(...parts) {
  for (const part of parts) delete loadedFor[part];
}

async function loadView() {
  const { story, article, a, b, search, source, relation } = state;
  shown.problem = "";
  try {
    await load("pair", [a, b], () => (a ? edition.pair(a, b) : null));
    // A correction may have moved the pair since the link was made.
    const key = shown.pair?.story ?? story;
    await load("story", [key, article, mostMembers, search, source, relation],
      () => (key ? edition.story(key, article, mostMembers) : null));
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    Object.assign(shown, { story: null, pair: null, problem: error.message });
    markStale("story", "pair");
  }
}

export function listFrom(start) {
  if (state.tab !== "marks") return edition.list(start);
  return pageOf(listOfPairs(ownMarks().map(({ pair }) => pair)), start);
}

function loadList() {
  const filters = Object.keys(FILTERS).map((name) => state[name]);
  const needs = [...filters, state.tab === "marks" && marksVersion()];
  return load("list", needs, () => listFrom(Number(state.start)));
}

export function replaceList(list) {
  shown.list = list;
}

// Nothing is loaded or drawn until the next `go`, so that a view can be chosen from the new list.
export function setFilters(filters) {
  Object.assign(state, filters);
}

// `history` is "pushState" if the browser's Back button should return to the present state.
export async function go(changes, history = "replaceState") {
  const viewOfState = () => JSON.stringify(Object.keys(NO_VIEW).map((name) => state[name]));
  const [view, story] = [viewOfState(), state.story];
  Object.assign(state, changes);
  if (state.story !== story) mostMembers = MEMBERS_AT_FIRST;
  await Promise.all([loadList(), loadView()]);
  const isPastTheEnd = !shown.list.rows.length && Number(state.start) >= shown.list.total;
  if (isPastTheEnd && state.start !== "0") return go({ start: "0" }, history);
  await draw();
  const unusual = Object.entries(state).filter(([name, value]) => value !== usualState()[name]);
  const address = `#${new URLSearchParams(unusual)}`;
  if (address !== (location.hash || "#")) window.history[history](null, "", address);
  if (viewOfState() === view) return;
  byId("pane").scrollTop = 0;
  byId("list").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

// Does what `go` does, and then gives the pane the keys that scroll and, on a phone, the screen.
export async function read(changes, history) {
  await go({ ...changes, listing: "" }, history);
  focusPane();
}

// On a phone, the text of the article that was chosen may lie far below the list of its story.
function focusPane() {
  byId("pane").focus({ preventScroll: true });
  const text = state.article && !state.page && !state.a && byId("story").querySelector("article");
  if (text && matchMedia("(max-width: 800px)").matches) text.scrollIntoView();
}

export function openView(view) {
  return move(() => {
    markStale("story", "pair"); // On the desk they may have changed.
    return read(view, "pushState");
  });
}

export function showMoreMembers() {
  if (mostMembers === MOST_MEMBERS) {
    return say("To reach the other articles, search for them or choose their source.");
  }
  mostMembers = Math.min(MOST_MEMBERS, 2 * mostMembers);
  act(() => go({}));
}

// Gives the first pair of the list or, for a search or a story without any, the first story.
export async function firstView() {
  await loadList();
  const [row] = shown.list.rows;
  if (!row) return NO_VIEW;
  if (isPair(row) || state.search || !row.hasPairs) return viewOf(row);
  return viewOf((await edition.story(row.key, "", MEMBERS_AT_FIRST)).pairs[0] ?? row);
}

// Gives the pairs after or before the one that is shown, each as the change that would show it.
async function* pairsFrom(direction) {
  const onward = (items, at) =>
    (direction > 0 ? items.slice(at + 1) : items.slice(0, Math.max(0, at)).reverse());
  const pairsOfStory = async ({ key, hasPairs }) =>
    (hasPairs ? (await edition.story(key, "", MEMBERS_AT_FIRST)).pairs : []);
  const inOrder = (items) => (direction > 0 ? items : items.toReversed());
  let start = Number(state.start);
  let { rows, total } = shown.list;
  if (listsPairs()) {
    rows = onward(rows, positionAmong(rows));
  } else {
    const pairs = shown.story?.pairs ?? [];
    yield* onward(pairs, positionAmong(pairs)).map((pair) => [pair, start]);
    rows = onward(rows, rows.findIndex(({ key }) => key === shown.story?.key));
  }
  for (;;) {
    for (const row of rows) {
      const pairs = isPair(row) ? [row] : await pairsOfStory(row);
      yield* inOrder(pairs).map((pair) => [pair, start]);
    }
    start += direction * ROWS_PER_PAGE;
    if (start < 0 || start >= total) return;
    rows = inOrder((await listFrom(start)).rows);
  }
}

// Shows the next pair that is wanted, and tells whether there was one.
export async function step(direction, isWanted = () => true) {
  for await (const [pair, start] of pairsFrom(direction)) {
    if (!isWanted(pair)) continue;
    await read({ ...viewOf(pair), start: String(start) });
    return true;
  }
  await read({});
  return false;
}

// A value that no control offers, as in a link that was mangled, counts as not given.
function stateInAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const usual = usualState();
  const isOffered = (id) => (value) => [...byId(id).options].some((each) => each.value === value);
  const checks = {
    tab: (value) => TABS.includes(value) && !byId(`show-${value}`).hidden,
    page: (value) => PAGES.includes(value) && !byId(`show-${value}`).hidden,
    start: (value) => /^\d{1,7}$/.test(value),
    ...Object.fromEntries(["relation", "order", "since"].map((id) => [id, isOffered(id)])),
  };
  const isUsable = (name) => asked.has(name) && (checks[name]?.(asked.get(name)) ?? true);
  const found = Object.fromEntries(
    Object.keys(usual).map((name) => [name, isUsable(name) ? asked.get(name) : usual[name]]));
  const isBroken = [...asked.keys()].some((name) => !Object.hasOwn(usual, name) || !isUsable(name));
  return { found, isBroken };
}

function showFilters() {
  if (state.source && ![...byId("source").options].some(({ value }) => value === state.source)) {
    byId("source").append(element("option", { value: state.source }, state.source));
  }
  for (const id of ["search", ...MENUS]) byId(id).value = state[id];
}

export async function followAddress() {
  const { found, isBroken } = stateInAddress();
  const hasView = Object.keys(NO_VIEW).some((name) => found[name]);
  setFilters(Object.fromEntries(Object.keys(FILTERS).map((name) => [name, found[name]])));
  showFilters();
  if (isBroken) say("A part of that link was not understood.");
  if (hasView) await go(found);
  else await go({ ...found, ...(isBroken ? { page: "overview" } : await edition.opening()) });
  if (!state.listing) focusPane();
}
