// The desk's overview: the rate, the stories that spread most, and the sources.

import { button, byId, fill, tableRow } from "../../pages/assets/dom.js";
import { count, counted, moment } from "../../pages/assets/format.js";
import { barPlot } from "../../pages/assets/plots.js";
import { filter } from "../../pages/assets/review/controls.js";
import { offerSources } from "../../pages/assets/review/list.js";
import { openView } from "../../pages/assets/review/navigation.js";
import { drawRatePlot, drawTotals } from "../../pages/assets/review/rate.js";
import { NO_VIEW, state } from "../../pages/assets/review/state.js";
import { pickupLinks } from "./pickups.js";
import { ask, period, storeStatus } from "./server.js";

const SOURCES_AT_FIRST = 25;
let overview = { since: null };
let areAllSourcesShown = false;

const periodInWords = () =>
  byId("since").querySelector(`[value="${state.since}"]`).textContent.toLowerCase();

function volumePlot(periods, end) {
  const columns = periods.map(({ from, all, copies }) => {
    const label = `from ${moment(from)}: ${counted(all, "article")}`;
    return [
      { value: copies, className: "copies", label },
      { value: all - copies, className: "others", label },
    ];
  });
  return barPlot("Articles over time", columns, count, [periods[0].from, end].map(moment));
}

// This draws only figures and the plot, which keep their places. So it can be done at any moment.
export async function loadOverview() {
  overview = { ...await ask("desk/overview", period()), since: state.since };
  const periods = overview.periods.map(([from, all, copies]) => ({ from, all, copies }));
  const sum = (name) => periods.reduce((total, each) => total + each[name], 0);
  drawTotals(sum("copies"), sum("all"), ` in the ${periodInWords()}`);
  byId("rate-by").textContent = periods.length
    ? "By time of arrival."
    : "Nothing has arrived in this period.";
  drawRatePlot(periods, overview.now, moment);
  fill("volume-plot", [periods.length && volumePlot(periods, overview.now)]);
  if (document.activeElement !== byId("source")) {
    offerSources(overview.sources.map(({ source }) => source));
  }
}

// Loads the overview only if another period has been chosen since the last time.
export async function overviewOfPeriod() {
  if (overview.since !== state.since) await loadOverview();
  return overview;
}

function chooseSource(source) {
  byId("source").value = source;
  filter({ tab: "stories", listing: "1" });
}

export function drawOverviewTables() {
  const link = (words, onclick) =>
    button(words, onclick, { className: "link clipped", dir: "auto" });
  fill("pickup-links", pickupLinks(overview.pickupMatches));
  fill("top", overview.top.map(({ article, key, sources, size }) =>
    tableRow([link(article.label, () => openView({ ...NO_VIEW, story: key }))], [sources, size])));
  const sources = overview.sources.slice(0, areAllSourcesShown ? undefined : SOURCES_AT_FIRST);
  fill("sources", sources.map(({ source, articles, reprints, reprinted }) =>
    tableRow([link(source, () => chooseSource(source))], [articles, reprints, reprinted])));
  const showAll = () => {
    areAllSourcesShown = true;
    drawOverviewTables();
  };
  fill("more-sources", [
    sources.length < overview.allSources &&
      `These are ${count(sources.length)} of ${count(overview.allSources)} sources. `,
    sources.length < overview.sources.length && button("Show more", showAll),
  ]);
}

export async function drawOverview() {
  await overviewOfPeriod();
  byId("without-records").hidden = storeStatus().keepsRecords;
  drawOverviewTables();
}
