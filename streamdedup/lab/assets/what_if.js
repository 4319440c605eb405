// The page of `what-if`. Its stories are the pairs that would be joined, and its near misses are
// those that would part. Its data also has `changedSettings` in words, the number of articles that
// were `judged`, and `bySource`: each source with its articles and its changes of each kind.

import { byId, element, fill, quiet, table, tableRow } from "../../pages/assets/dom.js";
import { count, counted } from "../../pages/assets/format.js";
import { firstView } from "../../pages/assets/review/navigation.js";
import { copies, data, nameTabs, nearMisses, startSnapshot } from "./snapshot.js";

function drawOverview() {
  document.title = `What if: ${data.changedSettings}`;
  byId("feeds").textContent = `${data.feeds[0]}, with ${data.changedSettings}`;
  const changed = data.bySource
    .flatMap(([, , ...changes]) => changes)
    .reduce((sum, each) => sum + each, 0);
  byId("rate").textContent = count(changed);
  byId("totals").textContent = `of ${counted(data.judged, "verdict")} would change`;
  const heads = ["Articles", "To a new story", "To a duplicate", "To another story"];
  const rows = data.bySource.map(([source, ...numbers]) => tableRow([source], numbers));
  fill("overview", [element("h2", {}, "Changes by source"), table(["Source"], heads, rows)]);
  nameTabs(`Would join (${count(copies.length)})`, "Would part");
}

drawOverview();
startSnapshot({
  usualTab: !data.stories.length && nearMisses.length ? "near-misses" : "stories",
  opening: () => (data.stories.length || nearMisses.length ? firstView() : { page: "overview" }),
  forPair: () => [quiet("This is the verdict under the new settings. The store is as it was.")],
  withoutText: () =>
    "The store has no record of it. Start its writers with --keep-records to see texts here.",
});
