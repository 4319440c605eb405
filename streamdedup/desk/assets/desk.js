// The desk: the edition of the review page that asks a server for all that it shows.

import { byId, element, quiet } from "../../pages/assets/dom.js";
import { act, firstView, go, move } from "../../pages/assets/review/navigation.js";
import { start } from "../../pages/assets/review/page.js";
import { listsPairs } from "../../pages/assets/review/rows.js";
import { state } from "../../pages/assets/review/state.js";
import { articleActions, correctionButton, drawLog, pairActions } from "./correcting.js";
import { drawOverview, overviewOfPeriod } from "./overview.js";
import { ask, askStatus, forgetToken, period, storeStatus } from "./server.js";
import { drawThreads } from "./threads.js";
import { LOOK_EVERY_MILLISECONDS, showAnew, startWatching } from "./watching.js";

const hitFilters = () => ({ search: state.search, source: state.source });

function aboutSearch({ absence, isOfLatestHits }) {
  if (!state.search.trim() || state.tab !== "stories") return [];
  if (isOfLatestHits) {
    return [
      quiet("So many articles have these words that only the latest are listed. Add another word."),
    ];
  }
  const searched = storeStatus().keepsRecords
    ? "All of the window is searched, for whole words."
    : "Only ids, URLs and sources are searched. With --keep-records, headlines and texts are too.";
  if (!absence) return [quiet(searched)];
  const { message, reason, name, source } = absence;
  return [
    element("p", { id: "absence" }, `${message[0].toUpperCase()}${message.slice(1)}.`),
    reason === "blocked" && storeStatus().mayWrite &&
      correctionButton("unblock", name, { id: name, source }),
  ];
}

const withoutText = () => (storeStatus().keepsRecords
  ? "Its text was not kept."
  : "This store keeps no texts. With --keep-records, the desk shows and searches those that " +
    "arrive from then on.");

function listOf(start) {
  const { relation, order } = state;
  const pairs = listsPairs();
  return ask("desk/list", { ...period(), ...hitFilters(), relation, order, pairs, start });
}

const DESK = {
  list: listOf,
  story: (key, article, most) => ask("desk/story", { ...hitFilters(), key, article, most }),
  pair: (a, b) => ask("desk/pair", { a, b }),
  drawPage: (name) => ({ threads: drawThreads, overview: drawOverview, log: drawLog })[name](),
  forPair: pairActions,
  forArticle: articleActions,
  aboutSearch,
  opening: () =>
    (state.search ? firstView() : { page: storeStatus().canHaveThreads ? "threads" : "overview" }),
  hasArticle: () => true,
  marksName: () => `streamdedup marks of the store ${storeStatus().store}`,
  moreLabels: () => ask("desk/labels"),
  withoutText,
  usualTab: "stories",
  folding: {},
  pauseInTyping: 250,
};

async function openDesk() {
  try {
    await askStatus();
  } catch (error) {
    byId("condition").textContent = `Not connected. ${error.message}`;
    return setTimeout(openDesk, LOOK_EVERY_MILLISECONDS);
  }
  await start(DESK);
  await act(async () => {
    const { periods } = await overviewOfPeriod();
    // A store that has been idle would open on an empty page. Lists that lag behind may only seem so.
    const isIdle = !periods.length && storeStatus().version && !storeStatus().lacking;
    if (isIdle && !location.hash.includes("since=")) {
      byId("since").value = "window";
      await go({ since: "window" });
    }
  });
  byId("since").addEventListener("input", () => act(overviewOfPeriod));
  startWatching();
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
