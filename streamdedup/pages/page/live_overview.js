// The desk's overview: the rate, the stories that spread most, and the sources.

const SOURCES_AT_FIRST = 25;
let overview = { since: null };
let areAllSourcesShown = false;

const periodInWords = () => byId("since").querySelector(`[value="${state.since}"]`).textContent.toLowerCase();

// This draws only figures and the plot, which keep their places. So it can be done at any moment.
async function loadOverview() {
  overview = { ...await ask("desk/overview", period()), since: state.since };
  const periods = overview.periods.map(([from, all, copies]) => ({ from, all, copies }));
  const sum = (name) => periods.reduce((total, each) => total + each[name], 0);
  drawTotals(sum("copies"), sum("all"), ` in the ${periodInWords()}`);
  byId("rate-by").textContent = periods.length ? "By time of arrival." : "Nothing has arrived in this period.";
  drawRatePlot(periods, overview.now, moment);
  const columns = periods.map(({ from, all, copies }) => [[copies, "copies"], [all - copies, "others"]]
    .map(([value, className]) => ({ value, className, label: `from ${moment(from)}: ${counted(all, "article")}` })));
  fill("volume-plot", [periods.length && barPlot("Articles over time", columns, count, [periods[0].from, overview.now].map(moment))]);
  if (document.activeElement !== byId("source")) offerSources(overview.sources.map(({ source }) => source));
}

function chooseSource(source) {
  byId("source").value = source;
  filter({ tab: "stories", listing: "1" });
}

function drawOverviewTables() {
  const link = (words, onclick) => button(words, onclick, { className: "link clipped", dir: "auto" });
  fill("pickup-links", pickupLinks(overview.pickupMatches));
  fill("top", overview.top.map((row) =>
    tableRow([link(row.article.label, () => openView({ ...NO_VIEW, story: row.key }))], [row.sources, row.size])));
  const sources = overview.sources.slice(0, areAllSourcesShown ? undefined : SOURCES_AT_FIRST);
  fill("sources", sources.map(({ source, articles, reprints, reprinted }) =>
    tableRow([link(source, () => chooseSource(source))], [articles, reprints, reprinted])));
  const showAll = () => {
    areAllSourcesShown = true;
    drawOverviewTables();
  };
  fill("more-sources", [
    sources.length < overview.allSources && `These are ${count(sources.length)} of ${count(overview.allSources)} sources. `,
    sources.length < overview.sources.length && button("Show more", showAll),
  ]);
}

async function drawDeskOverview() {
  if (overview.since !== state.since) await loadOverview();
  byId("without-records").hidden = storeStatus.keepsRecords;
  drawOverviewTables();
}
