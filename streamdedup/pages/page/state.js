// What the review page shows at the moment, and where it gets that.
//
// The page has two editions: that of a scan, which holds its data, and the desk, which asks its
// server. The last scripts define `edition`, through which the others get all that they show:
//
//   list(start)                 a page of rows for the filters, each a story or a pair
//   story(key, article, most)   a story, its members and pairs, and the text of one article
//   pair(a, b)                  two articles with their highlights, and any verdict on them
//   drawPage(name)              draws the overview or the log
//   forPair(pair)               the elements that stand under a pair's verdict
//   forArticle(article, story, other)   the elements that stand above an article's text
//   aboutSearch(list)           the elements that stand above the list
//   opening()                   the view for an address that names none
//   hasArticle(key)             whether marks on that article belong to this page
//   marksName, moreLabels()     where the browser keeps marks, and what is saved with them
//   withoutText                 why an article has no text

// All of this is kept in the page's address, so that a reload or a link shows the same.
const FILTERS = { tab: "stories", search: "", source: "", relation: "", order: "size", since: "6h", start: "0" };
const NO_VIEW = { page: "", story: "", article: "", a: "", b: "" };
const USUAL = { ...FILTERS, ...NO_VIEW, listing: "" };
const state = { ...USUAL };

// This is what the edition gave for the state. `problem` says why the view cannot be shown.
const shown = { list: { rows: [], total: 0 }, story: null, pair: null, problem: "" };

// The edition throws this for a story or an article that it does not have.
class Missing extends Error {}

// The message floats over the page, so it moves nothing. Without arguments this hides it.
function say(...parts) {
  fill("message", parts.length ? [element("span", {}, ...parts), button("Close", () => say())] : []);
}
