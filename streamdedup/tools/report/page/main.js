// Moving about, marking, and the page's address.

// The marks just made, each with what it replaced. Any other move forgets them.
let undoable = [];

function addressOfView() {
  if (view.pair) return `#${view.pair.story ? "copy" : "near-miss"}=${view.pair.key}${view.beside === "first" ? "&first" : ""}`;
  if (view.story) return `#story=${view.story.id}`;
  return view.isOverview ? "#overview" : "#";
}

function draw() {
  const shown = view.isOverview ? "overview" : view.pair ? "pair" : view.story ? "story" : "nothing";
  for (const id of ["overview", "pair", "story", "nothing"]) byId(id).hidden = id !== shown;
  if (view.pair) drawPair(view.pair, view.beside);
  if (view.story) drawStory(view.story);
  drawList();
  byId("marked").textContent = counted(marks.size, "mark");
  byId("download").disabled = marks.size === 0;
}

function show({ story = null, pair = null, beside, isOverview = false }) {
  Object.assign(view, { story, pair, isOverview, beside: pair && (pair.beside[beside] ? beside : usualBeside(pair)) });
  draw();
  history.replaceState(null, "", addressOfView());
  byId("pane").scrollTop = 0;
  byId("list").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

// As `show`, for reading: the pane takes the screen of a phone, and the keys that scroll.
function openPane(what) {
  undoable = [];
  document.body.classList.remove("listing");
  show(what);
  byId("pane").focus({ preventScroll: true });
}

function step(offset) {
  const pairs = listedPairs();
  const entryAt = list.entries.findIndex(({ story }) => story && story === view.story);
  const pairsBefore = list.entries.slice(0, Math.max(0, entryAt)).flatMap((entry) => entry.pairs).length;
  const pair = pairs[view.pair ? pairs.indexOf(view.pair) + offset : pairsBefore + Math.min(0, offset)];
  openPane(pair ? { pair } : view);
}

function mark(isRight) {
  if (!view.pair) return;
  const name = markName(view.pair, view.beside);
  const made = [...undoable, { name, before: marks.get(name), view: { ...view } }];
  setMark(name, labelFor(view.pair, isRight));
  step(1);
  undoable = made;
}

// Takes back the last mark or, after any other move, removes that of the pair that is shown.
function undo() {
  const made = undoable;
  const last = made.pop() ?? (view.pair && { name: markName(view.pair, view.beside), view });
  if (!last) return;
  setMark(last.name, last.before);
  openPane(last.view);
  undoable = made;
}

// What is shown is always in the list, so that no key marks a pair that has been filtered out.
function filter() {
  undoable = [];
  refreshList();
  const isListed = list.entries.some(({ story, pairs }) => story === view.story || pairs.includes(view.pair));
  const [first] = list.entries;
  show(isListed ? view : first?.pairs.length ? { pair: first.pairs[0] } : { story: first?.story });
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const story = data.stories.find(({ id }) => id === asked.get("story"));
  const pair = data.nearMisses.find(({ key }) => key === asked.get("near-miss"))
    ?? data.stories.flatMap(({ pairs }) => pairs).find(({ key }) => key === asked.get("copy"));
  if (story || pair) {
    list.showsNearMisses = Boolean(pair && !pair.story);
    for (const id of ["search", "source", "relation"]) byId(id).value = "";
  }
  filter();
  const isOverview = asked.has("overview");
  openPane(story || pair || isOverview ? { story, pair, isOverview, beside: asked.has("first") ? "first" : "match" } : view);
}

const compareWith = (beside) => view.pair && openPane({ pair: view.pair, beside });

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  y: (event) => event.repeat || mark(true),
  n: (event) => event.repeat || mark(false),
  u: undo,
  f: () => compareWith(view.beside === "first" ? "match" : "first"),
  "/": () => byId("search").focus(),
};

addEventListener("keydown", (event) => {
  if (event.target === byId("search")) {
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) byId("pane").focus();
  } else if (KEYS[event.key] && event.target.tagName !== "SELECT" && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key](event);
  }
});
addEventListener("hashchange", followAddress);
addEventListener("storage", () => { // another tab has made a mark
  readMarks();
  draw();
});
addEventListener("beforeunload", (event) => {
  if (marks.size && !areMarksKept) event.preventDefault();
});

for (const id of ["search", "source", "relation", "order"]) byId(id).oninput = filter;
for (const [id, showsNearMisses] of [["show-stories", false], ["show-near-misses", true]]) {
  byId(id).onclick = () => {
    list.showsNearMisses = showsNearMisses;
    filter();
  };
}
// The second click of a double one would land on the next pair.
byId("right").onclick = (event) => event.detail > 1 || mark(true);
byId("wrong").onclick = (event) => event.detail > 1 || mark(false);
byId("with-match").onclick = () => compareWith("match");
byId("with-first").onclick = () => compareWith("first");
byId("toggle-list").onclick = () => document.body.classList.toggle("listing");
byId("download").onclick = saveMarks;
byId("load").onclick = () => byId("marks-file").click();
byId("marks-file").onchange = async ({ target }) => {
  loadMarks(await target.files[0].text());
  target.value = "";
  draw();
};
byId("more").onclick = () => {
  list.drawn += PAGE;
  drawList();
};

readMarks();
setUpList();
drawOverview();
followAddress();
