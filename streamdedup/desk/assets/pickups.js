// What the desk shows of the dispatches that articles use.

import { MADE_BY, sentencesView } from "../../pages/assets/article.js";
import { byId, dotted, element, isolated, linkButton, quiet } from "../../pages/assets/dom.js";
import { percent } from "../../pages/assets/format.js";
import { filter } from "../../pages/assets/review/controls.js";

const USES_IN_WORDS = { text: "by text", translation: "in translation", rewrite: "rewritten" };

function searchForPickups(match) {
  byId("search").value = `pickup:${match}`;
  filter({ tab: "stories", listing: "1" });
}

// `matches` are the kinds of use that the store has.
export function pickupLinks(matches) {
  const linkTo = (match) => linkButton(USES_IN_WORDS[match], () => searchForPickups(match));
  const links = matches.map(linkTo);
  return links.length ? ["Articles that use dispatches: ", ...dotted(...links)] : [];
}

function extentOf({ share_used, credited, credit, teaser }) {
  const has = `${teaser ? "Its teaser alone" : "It"} has ${percent(share_used)} of it`;
  if (credited) return `${has}, with credit.`;
  return credit && !teaser ? `${has}, without credit.` : `${has}. Its credit is not known.`;
}

// Only an article's first pickup can be one by meaning, so the sentences belong to that.
export function pickupsView({ pickups = [], sentences = [] }) {
  return pickups.map((pickup) => {
    const { match = "text", dispatch_id: id, dispatch_source: source } = pickup;
    return element("section", { className: "advice pickup" },
      element("p", {}, `This article ${MADE_BY[match]} the dispatch `, isolated(id),
        ...(source ? [" of ", isolated(source)] : []),
        `. ${extentOf(pickup)}`),
      match !== "text" && (sentencesView(sentences) ||
        quiet("To see the sentences side by side, the store needs --keep-records.")));
  });
}
