// The desk: the edition of the review page that asks a server for all that it shows.

import { byId, element, isolated, quiet } from "../../pages/assets/dom.js";
import { adoptMarks } from "../../pages/assets/review/marks.js";
import { act, firstView, go, move } from "../../pages/assets/review/navigation.js";
import { start } from "../../pages/assets/review/page.js";
import { listsPairs } from "../../pages/assets/review/rows.js";
import { state } from "../../pages/assets/review/state.js";
import { articleActions, correctionButton, pairActions } from "./correcting.js";
import { drawLog } from "./log.js";
import { drawOverview, overviewOfPeriod } from "./overview.js";
import { ask, askStatus, forgetToken, period, serverTime, storeStatus } from "./server.js";
import { drawThreads } from "./threads.js";
import { LOOK_EVERY_MILLISECONDS, showAnew, startWatching } from "./watching.js";

const MARKS_OF = "streamdedup marks of the store ";
const MARKS_TO_KNOW_A_STORE_BY = 100;

const hitFilters = () => ({ search: state.search, source: state.source });

function aboutSearch({ absence, isOfLatestHits, leftOut, rows }) {
  if (!state.search.trim() || state.tab !== "stories") return [];
  if (isOfLatestHits) {
    return [
      quiet("So many articles have these words that only the latest are listed. Add another word."),
    ];
  }
  const { keepsRecords, lacking, mayWrite } = storeStatus();
  const searched = keepsRecords
    ? "All of the window is searched. The first three letters of a word are enough, unless it is in quotes."
    : "Only ids, URLs and sources are searched. With --keep-records, headlines and texts are too.";
  const nothing = lacking
    ? "The lists are still catching up, so there may be more. "
    : !rows.length && "Nothing that is listed here has these words, or this id. ";
  const without = leftOut && rows.length && `“${leftOut}” is left out, as no hit has that word. `;
  if (!absence) return [quiet(without, nothing, searched)];
  const { message, reason, name, source } = absence;
  return [
    element("p", { id: "absence" }, `${message[0].toUpperCase()}${message.slice(1)}.`),
    reason === "blocked" && mayWrite &&
      correctionButton("unblock", [isolated(name)], { id: name, source }),
  ];
}

// A store has many addresses. So marks under another name are its own if it has their articles.
async function gatherMarks() {
  const [own, ...formerly] = storeStatus().marksNames.map((name) => MARKS_OF + name);
  const names = Object.keys(localStorage).filter((name) => name.startsWith(MARKS_OF) && name !== own);
  for (const name of names) {
    const marks = JSON.parse(localStorage.getItem(name)).slice(-MARKS_TO_KNOW_A_STORE_BY);
    const articles = marks.flatMap(([, { pair }]) => pair.articles);
    const ids = await ask("desk/ids", { keys: articles.map(({ key }) => key).join(" ") });
    if (formerly.includes(name) || articles.some(({ key, id }) => ids[key] === id)) {
      adoptMarks(name);
      await go({});
    }
  }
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
  marksName: () => MARKS_OF + storeStatus().marksNames[0],
  moreLabels: () => ask("desk/labels"),
  now: serverTime,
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
  await act(gatherMarks);
  await act(async () => {
    const { periods } = await overviewOfPeriod();
    // A store that has been idle would open on an empty page. Lists that lag behind may only seem so.
    const isIdle = !periods.length && !storeStatus().isEmpty && !storeStatus().lacking;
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
