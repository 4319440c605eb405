// The review page as a whole. state.js says what an edition must give it.

import { byId, fill, linkButton, quiet } from "../dom.js";
import { counted } from "../format.js";
import { attachControls, clearFilters } from "./controls.js";
import { drawList } from "./list.js";
import { ownMarks, readMarks } from "./marks.js";
import { act, drawWith, followAddress } from "./navigation.js";
import { drawPair, drawStory } from "./reading.js";
import { listsPairs } from "./rows.js";
import { edition, PAGES, setEdition, shown, state } from "./state.js";

async function draw() {
  const visible = state.page || (shown.pair ? "pair" : shown.story ? "story" : "nothing");
  if (state.page) await edition.drawPage(state.page);
  else if (shown.pair) drawPair();
  else if (shown.story) drawStory();
  else if (shown.problem) fill("nothing", [`This cannot be shown: ${shown.problem}.`]);
  else fill("nothing", ["Nothing is listed."]);
  for (const id of [...PAGES, "pair", "story", "nothing"]) byId(id).hidden = id !== visible;
  const isNarrowed = state.search.trim() && (state.source || listsPairs());
  const clear = linkButton("Search without them", clearFilters);
  fill("about-search", [
    isNarrowed && quiet("The tab and the menus above narrow this search. ", clear),
    ...edition.aboutSearch(shown.list),
  ]);
  document.body.classList.toggle("listing", Boolean(state.listing));
  drawList();
  byId("marked").textContent = counted(ownMarks().length, "mark");
}

// An edition calls this once it is ready. It gives a promise that the first view is drawn.
export function start(given) {
  setEdition(given);
  drawWith(draw);
  readMarks();
  attachControls();
  return act(followAddress);
}
