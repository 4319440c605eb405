// The sentences of a translation or a rewrite, each beside its counterpart in the dispatch.

const MADE_BY = { text: "uses the text of", translation: "was translated from", rewrite: "was rewritten from" };
const CAUTION_ON_MEANING = "A model found that these sentences say the same. Read them before you rely on it: both texts may go back to the same statement.";

// Each pair has the dispatch's words first. Without pairs this gives nothing.
function sentencesView(pairs) {
  const cell = (text) => element("td", { dir: "auto" }, text);
  return pairs.length > 0 && element("div", { className: "sentences" },
    element("table", {},
      element("thead", {}, element("tr", {}, element("th", {}, "In the dispatch"), element("th", {}, "In the article"))),
      element("tbody", {}, ...pairs.map((pair) => element("tr", {}, ...pair.map(cell))))),
    quiet(CAUTION_ON_MEANING));
}
