// Keeps the desk current without moving what is being read.
//
// Figures change in place. Rows are replaced only while nobody seems to be reading them, and
// otherwise a button offers the news.

import { byId } from "../../pages/assets/dom.js";
import { drawList } from "../../pages/assets/review/list.js";
import {
  go, isBusy, listFrom, markStale, replaceList,
} from "../../pages/assets/review/navigation.js";
import { edition, Missing, shown, state } from "../../pages/assets/review/state.js";
import { drawOverviewTables, loadOverview } from "./overview.js";
import { askStatus, storeStatus } from "./server.js";

export const LOOK_EVERY_MILLISECONDS = 3000;
// Periods move on even if nothing arrives.
const RECOUNT_AFTER_MILLISECONDS = 60_000;
// With a large store the desk looks less often, so as to keep the server busy a tenth of the time.
const REST_PER_WORK = 10;
let lastLook = { version: null, at: 0 };

const currentVersion = () => `${storeStatus().version} ${storeStatus().lacking} ${state.since}`;

// Loads everything again, as after a correction.
export async function showAnew(changes = {}) {
  markStale("list", "story", "pair");
  byId("news").hidden = true;
  await Promise.all([loadOverview(), go(changes)]);
  if (state.page === "overview") drawOverviewTables();
}

// The next look then loads everything again, whether or not the store has changed.
export function showAsNotCurrent(error) {
  lastLook = { version: null, at: 0 };
  byId("condition").textContent = `Not current. ${error.message}`;
  if (!error.isExpected) reportError(error);
}

function isBeingRead(node, scroller) {
  const hasSelection = !getSelection().isCollapsed && getSelection().containsNode(node, true);
  return hasSelection || scroller.scrollTop > 0 || node.matches(":hover, :focus-within");
}

// Gives true if something is out of date, but was left as it is. It gives null if the editor has
// moved on meanwhile, as what was loaded then says nothing about what is shown.
async function bringUpToDate() {
  const before = JSON.stringify(state);
  const { story: open, pair: compared } = shown;
  const orGone = (error) => (error instanceof Missing ? {} : Promise.reject(error));
  const [list, story, pair] = await Promise.all([
    listFrom(Number(state.start)),
    open && edition.story(open.key, "", 1).catch(orGone),
    compared && edition.pair(state.a, state.b).catch(orGone),
    loadOverview(),
  ]);
  if (isBusy() || JSON.stringify(state) !== before) return null;
  const isListNew = JSON.stringify(list) !== JSON.stringify(shown.list);
  const isListInUse = !state.page || isBeingRead(byId("rows"), byId("rows"));
  if (isListNew && !isListInUse) {
    replaceList(list);
    drawList();
  }
  const tables = byId({ threads: "front-page", log: "logged" }[state.page] ?? "desk-tables");
  const isPageInUse = Boolean(state.page) && isBeingRead(tables, byId("pane"));
  if (state.page && !isPageInUse) await edition.drawPage(state.page);
  const isStoryNew = Boolean(open) && story.version !== open.version;
  const standings = (both) => both?.articles?.map(({ standing }) => standing).join();
  const isPairNew = standings(pair) !== standings(compared);
  return (isListNew && isListInUse) || isPageInUse || isStoryNew || isPairNew;
}

async function watch() {
  const began = performance.now();
  try {
    if (!document.hidden && !isBusy()) {
      await askStatus();
      const version = currentVersion();
      const hasChanged = version !== lastLook.version;
      if (hasChanged || Date.now() > lastLook.at + RECOUNT_AFTER_MILLISECONDS) {
        const isLeftOutdated = await bringUpToDate();
        if (isLeftOutdated !== null) {
          if (hasChanged || !isLeftOutdated) byId("news").hidden = !isLeftOutdated;
          lastLook = { version, at: Date.now() };
        }
      }
    }
  } catch (error) {
    showAsNotCurrent(error);
  }
  const rest = REST_PER_WORK * Math.min(performance.now() - began, 3000);
  setTimeout(watch, Math.max(LOOK_EVERY_MILLISECONDS, rest));
}

// What is shown at this moment counts as current.
export function startWatching() {
  lastLook = { version: currentVersion(), at: Date.now() };
  setTimeout(watch, LOOK_EVERY_MILLISECONDS);
}
