// Changing the state: loading what it needs, drawing that, and keeping it in the page's address.
//
// `go` does that, and `read` also focuses the pane. Both are called within `act`, which runs
// one action at a time. `openView` is all three together, for a click.

const PAGES = ["overview", "log"];
const MEMBERS_AT_FIRST = 200;
const MOST_MEMBERS = 5000;
let mostMembers = MEMBERS_AT_FIRST;
// For each part of `shown`, this describes what it was loaded for.
let loadedFor = {};
let lastAction = Promise.resolve();
let waitingActions = 0;

// Runs actions one after another, so that a slow answer never overtakes a later one.
function act(action) {
  waitingActions += 1;
  document.body.setAttribute("aria-busy", true);
  lastAction = lastAction.then(action).catch((error) => {
    say(error.message);
    if (!error.isExpected) reportError(error);
  }).finally(() => {
    waitingActions -= 1;
    document.body.setAttribute("aria-busy", waitingActions > 0);
  });
  return lastAction;
}

async function load(part, needs, get) {
  if (loadedFor[part] === JSON.stringify(needs)) return;
  shown[part] = await get();
  loadedFor[part] = JSON.stringify(needs);
}

async function loadView() {
  const { story, article, a, b, search, source, relation } = state;
  shown.problem = "";
  try {
    await load("pair", [a, b], () => (a ? edition.pair(a, b) : null));
    const key = shown.pair?.story ?? story; // A correction may have moved the pair since the link was made.
    await load("story", [key, article, mostMembers, search, source, relation], () => (key ? edition.story(key, article, mostMembers) : null));
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    Object.assign(shown, { story: null, pair: null, problem: error.message });
    loadedFor = { list: loadedFor.list };
  }
}

function loadList() {
  const needs = [...Object.keys(FILTERS).map((name) => state[name]), state.tab === "marks" && marksVersion];
  return load("list", needs, () => listFrom(Number(state.start)));
}

async function draw() {
  const visible = state.page || (shown.pair ? "pair" : shown.story ? "story" : "nothing");
  if (state.page) await edition.drawPage(state.page);
  else if (shown.pair) drawPair();
  else if (shown.story) drawStory();
  else fill("nothing", [shown.problem ? `This cannot be shown: ${shown.problem}.` : "Nothing is listed."]);
  for (const id of [...PAGES, "pair", "story", "nothing"]) byId(id).hidden = id !== visible;
  fill("about-search", edition.aboutSearch(shown.list));
  document.body.classList.toggle("listing", Boolean(state.listing));
  drawList();
  byId("marked").textContent = counted(ownMarks().length, "mark");
}

// `history` is "pushState" if the browser's Back button should return to the present state.
async function go(changes, history = "replaceState") {
  const viewOfState = () => JSON.stringify(Object.keys(NO_VIEW).map((name) => state[name]));
  const [view, story] = [viewOfState(), state.story];
  Object.assign(state, changes);
  if (state.story !== story) mostMembers = MEMBERS_AT_FIRST;
  await Promise.all([loadList(), loadView()]);
  if (!shown.list.rows.length && Number(state.start) >= shown.list.total && state.start !== "0") return go({ start: "0" }, history);
  await draw();
  const address = `#${new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== USUAL[name]))}`;
  if (address !== (location.hash || "#")) window.history[history](null, "", address);
  if (viewOfState() === view) return;
  byId("pane").scrollTop = 0;
  byId("list").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

// Does what `go` does, and then gives the pane the keys that scroll and, on a phone, the screen.
async function read(changes, history) {
  await go({ ...changes, listing: "" }, history);
  byId("pane").focus({ preventScroll: true });
}

function openView(view) {
  undoable = [];
  return act(() => {
    loadedFor.story = null; // On the desk it may have changed.
    return read(view, "pushState");
  });
}

function showMoreMembers() {
  if (mostMembers === MOST_MEMBERS) return say("To reach the other articles, search for them or choose their source.");
  mostMembers = Math.min(MOST_MEMBERS, 2 * mostMembers);
  act(() => go({}));
}

// Gives the first pair of the list or, for a search or a story without any, the first story.
async function firstView() {
  await loadList();
  const [row] = shown.list.rows;
  if (!row) return NO_VIEW;
  if (isPair(row) || state.search || !row.hasPairs) return viewOf(row);
  return viewOf((await edition.story(row.key, "", MEMBERS_AT_FIRST)).pairs[0] ?? row);
}

// Gives the pairs after or before the one that is shown, each as the change that would show it.
async function* pairsFrom(direction) {
  const onward = (items, at) => (direction > 0 ? items.slice(at + 1) : items.slice(0, Math.max(0, at)).reverse());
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
      const pairs = isPair(row) ? [row] : row.hasPairs ? (await edition.story(row.key, "", MEMBERS_AT_FIRST)).pairs : [];
      yield* inOrder(pairs).map((pair) => [pair, start]);
    }
    start += direction * ROWS_PER_PAGE;
    if (start < 0 || start >= total) return;
    rows = inOrder((await listFrom(start)).rows);
  }
}

// Shows the next pair that is wanted, and tells whether there was one.
async function step(direction, isWanted = () => true) {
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
  const isOffered = (id) => (value) => [...byId(id).options].some((option) => option.value === value);
  const checks = {
    tab: (value) => byId(`show-${value}`)?.parentElement.id === "tabs" && !byId(`show-${value}`).hidden,
    page: (value) => PAGES.includes(value) && !byId(`show-${value}`).hidden,
    start: (value) => /^\d{1,7}$/.test(value),
    ...Object.fromEntries(["relation", "order", "since"].map((id) => [id, isOffered(id)])),
  };
  const isUsable = (name) => asked.has(name) && (checks[name]?.(asked.get(name)) ?? true);
  const found = Object.fromEntries(Object.entries(USUAL).map(([name, usual]) => [name, isUsable(name) ? asked.get(name) : usual]));
  const isBroken = [...asked.keys()].some((name) => !Object.hasOwn(USUAL, name) || !isUsable(name));
  return { found, isBroken };
}

async function followAddress() {
  const { found, isBroken } = stateInAddress();
  const hasView = Object.keys(NO_VIEW).some((name) => found[name]);
  Object.assign(state, Object.fromEntries(Object.keys(FILTERS).map((name) => [name, found[name]])));
  showFilters();
  if (isBroken) say("A part of that link was not understood.");
  await go({ ...found, ...(hasView ? {} : isBroken ? { page: "overview" } : await edition.opening()) });
  if (!state.listing) byId("pane").focus({ preventScroll: true });
}
