// Keeps the desk current without moving what is being read. This is its last script, and starts it.
//
// Figures change in place. Rows are replaced only while nobody seems to be reading them, and
// otherwise a button offers the news.

const LOOK_EVERY_MILLISECONDS = 3000;
// Periods move on even if nothing arrives.
const RECOUNT_AFTER_MILLISECONDS = 60_000;
// With a large store the desk looks less often, so as to keep the server busy a tenth of the time.
const REST_PER_WORK = 10;
let lastLook = { version: null, at: 0 };

async function askStatus() {
  storeStatus = await ask("desk/status");
  const { lacking, mayWrite, namespace } = storeStatus;
  byId("feeds").textContent = namespace;
  byId("log-out").hidden = !token();
  const toGo = lacking > 1 ? `, with up to ${count(lacking)} to go` : "";
  byId("condition").textContent = (lacking ? `Lists are catching up${toGo}` : "Live") + (mayWrite ? "" : ", read-only");
}

// Loads everything again, as after a correction.
async function showAnew(changes = {}) {
  loadedFor = {};
  byId("news").hidden = true;
  await Promise.all([loadOverview(), go(changes)]);
  if (state.page === "overview") drawOverviewTables();
}

function isBeingRead(node, scroller) {
  const hasSelection = !getSelection().isCollapsed && getSelection().containsNode(node, true);
  return hasSelection || scroller.scrollTop > 0 || node.matches(":hover, :focus-within");
}

// Gives true if something is out of date, but was left as it is.
async function bringUpToDate() {
  const before = JSON.stringify(state);
  const open = shown.story;
  const [list, story] = await Promise.all([
    listFrom(Number(state.start)),
    open && edition.story(open.key, "", 1).catch((error) => (error instanceof Missing ? {} : Promise.reject(error))),
    loadOverview(),
  ]);
  if (waitingActions || JSON.stringify(state) !== before) return false;
  const isListNew = JSON.stringify(list) !== JSON.stringify(shown.list);
  const isListInUse = !state.page || isBeingRead(byId("rows"), byId("rows"));
  if (isListNew && !isListInUse) {
    shown.list = list;
    drawList();
  }
  const isPageInUse = state.page && isBeingRead(byId(state.page === "log" ? "logged" : "desk-tables"), byId("pane"));
  if (state.page && !isPageInUse) await edition.drawPage(state.page);
  return (isListNew && isListInUse) || Boolean(isPageInUse) || (Boolean(open) && story.version !== open.version);
}

async function watch() {
  const began = performance.now();
  try {
    if (!document.hidden && !waitingActions) {
      await askStatus();
      const version = `${storeStatus.version} ${storeStatus.lacking} ${state.since}`;
      const hasChanged = version !== lastLook.version;
      if (hasChanged || Date.now() > lastLook.at + RECOUNT_AFTER_MILLISECONDS) {
        const isLeftOutdated = await bringUpToDate();
        if (hasChanged || !isLeftOutdated) byId("news").hidden = !isLeftOutdated;
        lastLook = { version, at: Date.now() };
      }
    }
  } catch (error) {
    byId("condition").textContent = `Not current. ${error.message}`;
    if (!error.isExpected) reportError(error);
  }
  setTimeout(watch, Math.max(LOOK_EVERY_MILLISECONDS, REST_PER_WORK * Math.min(performance.now() - began, 3000)));
}

async function openDesk() {
  try {
    await askStatus();
  } catch (error) {
    byId("condition").textContent = `Not connected. ${error.message}`;
    return setTimeout(openDesk, LOOK_EVERY_MILLISECONDS);
  }
  readMarks();
  await start(250);
  await act(async () => {
    if (overview.since !== state.since) await loadOverview();
    // A store that has been idle would open on an empty page.
    if (!overview.periods.length && !location.hash.includes("since=") && storeStatus.version) {
      byId("since").value = "window";
      await go({ since: "window" });
    }
  });
  lastLook = { version: `${storeStatus.version} ${storeStatus.lacking} ${state.since}`, at: Date.now() };
  byId("since").addEventListener("input", () => act(() => overview.since === state.since || loadOverview()));
  setTimeout(watch, LOOK_EVERY_MILLISECONDS);
}

for (const node of document.querySelectorAll(".of-a-scan")) node.hidden = true;
document.body.classList.add("desk");
document.title = "streamdedup desk";
byId("order").options[0].textContent = "Most sources";
byId("search").placeholder = "Search words, a URL or an id";
byId("download").firstChild.textContent = "Labels";
byId("toggle-list").textContent = "Search";
byId("marked").hidden = true;
byId("news").onclick = () => move(() => showAnew());
byId("log-out").onclick = () => {
  forgetToken();
  location.reload();
};
openDesk();
