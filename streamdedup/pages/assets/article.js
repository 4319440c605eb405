// An article with stretches of its text marked, and its sentences beside those of a dispatch.

import { dotted, element, quiet, table } from "./dom.js";
import { dateOf, moment } from "./format.js";

export const MADE_BY = {
  text: "uses the text of",
  translation: "was translated from",
  rewrite: "was rewritten from",
};
const CAUTION_ON_MEANING = "A model found that these sentences say the same. " +
  "Read them before you rely on it: both texts may go back to the same statement.";

export function highlighted(text, stretches = []) {
  const characters = Array.from(text); // Stretches count code points.
  const part = (start, end) => characters.slice(start, end).join("");
  let written = 0;
  const nodes = stretches.flatMap(([className, start, end]) => {
    const before = part(written, start);
    written = end;
    const tag = className === "found" ? "mark" : "span";
    return [before, element(tag, { className }, part(start, end))];
  });
  return [...nodes, part(written)];
}

// Gives the lines that say where and when an article appeared.
export function originView(article, roles) {
  const { id, source, url, arrived } = article;
  const role = roles.some(Boolean) && element("strong", {}, roles.filter(Boolean).join(" · "));
  const arrival = arrived && `arrived ${moment(arrived)}`;
  const address = /^https?:\/\//i.test(url ?? "")
    ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, url)
    : url;
  const labels = dotted(role, source, dateOf(article), id !== url && id, arrival);
  return [quiet(...labels), url && quiet(address)];
}

// `extras` are elements that stand above the text, and `withoutText` says why there is none.
export function articleView(article, options) {
  const { roles, extras = [], withoutText } = options;
  const { titleStretches = article.titleFound, bodyStretches = article.bodyFound } = options;
  const { lang = "", title = "", body, isCut } = article;
  return element("article", {},
    ...originView(article, roles),
    ...extras,
    element("h4", { dir: "auto", lang }, ...highlighted(title, titleStretches)),
    body === undefined
      ? quiet(withoutText)
      : element("p", { className: "text", dir: "auto", lang }, ...highlighted(body, bodyStretches)),
    isCut && quiet("The rest of the text is not on this page."));
}

// Each pair has the dispatch's words first. Without pairs this gives nothing.
export function sentencesView(pairs) {
  const cell = (text) => element("td", { dir: "auto" }, text);
  const rows = pairs.map((pair) => element("tr", {}, ...pair.map(cell)));
  return pairs.length > 0 && element("div", { className: "sentences" },
    table(["In the dispatch", "In the article"], [], rows),
    quiet(CAUTION_ON_MEANING));
}
