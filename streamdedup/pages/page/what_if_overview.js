// The page of `what-if`. Its stories are the pairs that would be joined, and its near misses are
// those that would part. Its data also has `changedSettings` in words, the number of articles that
// were `judged`, and `bySource`: each source with its articles and its changes of each kind.

Object.assign(edition, {
  withoutText: "The store has no record of it. Start its writers with --keep-records to see texts here.",
  opening: async () => (data.stories.length || nearMisses.length ? firstView() : { page: "overview" }),
  forPair: () => [quiet("This is the verdict under the new settings. The store is as it was.")],
});
if (!data.stories.length && nearMisses.length) USUAL.tab = "near-misses";

function drawOverview() {
  document.title = `What if: ${data.changedSettings}`;
  byId("feeds").textContent = `${data.feeds[0]}, with ${data.changedSettings}`;
  const changed = data.bySource.flatMap(([, , ...changes]) => changes).reduce((sum, each) => sum + each, 0);
  byId("rate").textContent = count(changed);
  byId("totals").textContent = `of ${counted(data.judged, "verdict")} would change`;
  const heads = ["Articles", "To a new story", "To a duplicate", "To another story"];
  const head = element("tr", {}, element("th", {}, "Source"), ...heads.map((name) => element("th", { className: "number" }, name)));
  const rows = data.bySource.map(([source, ...numbers]) => tableRow([source], numbers));
  fill("overview", [element("h2", {}, "Changes by source"), element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows))]);
  const ofAll = nearMisses.length < data.allNearMisses ? ` of ${count(data.allNearMisses)}` : "";
  byId("show-stories").textContent = `Would join (${count(copies.length)})`;
  byId("show-near-misses").textContent = `Would part (${count(nearMisses.length)}${ofAll})`;
}
