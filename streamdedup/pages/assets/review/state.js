// What the review page shows at the moment, and where it gets that.

import { button, element, fill } from "../dom.js";

// The page has three editions. Those of a scan and of `what-if` hold their data, and the desk asks
// its server. Each passes these to `start`, and the modules here get all else through them:
//
//   list(start)                 a page of rows for the filters, each a story or a pair
//   story(key, article, most)   a story, its members and pairs, and the text of one article
//   pair(a, b)                  two articles with their highlights, and any verdict on them
//   drawPage(name)              draws the front page, the overview or the log
//   forPair(pair)               the elements that stand under a pair's verdict
//   forArticle(article, story, other)   the elements that stand above an article's text
//   aboutSearch(list)           the elements that stand above the list
//   opening()                   the view for an address that names none
//   hasArticle(key)             whether marks on that article belong to this page
//   marksName(), moreLabels()   where the browser keeps marks, and what is saved with them
//   now()                       the time of a new mark, by the clock of those other labels
//   withoutText()               why an article has no text
//   usualTab                    the tab for an address that names none
//   folding                     for a typed character, the one that the detector takes it for
//   pauseInTyping               the milliseconds after which a search starts
export const edition = {};

export const PAGES = ["threads", "overview", "log"];
export const TABS = ["stories", "near-misses", "marks"];
export const MENUS = ["source", "relation", "order", "since"];
export const FILTERS = {
  tab: "stories", search: "", source: "", relation: "", order: "size", since: "6h", start: "0",
};
export const NO_VIEW = { page: "", story: "", article: "", a: "", b: "" };

// Any module may read `state` and `shown`, but only navigation.js changes them.
// All of the state is kept in the page's address, so that a reload or a link shows the same.
export const state = { ...FILTERS, ...NO_VIEW, listing: "" };

// This is what the edition gave for the state. `problem` says why the view cannot be shown.
export const shown = { list: { rows: [], total: 0 }, story: null, pair: null, problem: "" };

// The edition throws this for a story or an article that it does not have.
export class Missing extends Error {}

// It can be set only once.
export const setEdition = (given) => Object.freeze(Object.assign(edition, given));

// The message floats over the page, so it moves nothing. Without arguments this hides it.
export function say(...parts) {
  const close = button("Close", () => say());
  fill("message", parts.length ? [element("span", {}, ...parts), close] : []);
}
