// What the desk shows of the dispatches that articles use.

const USES_IN_WORDS = { text: "by text", translation: "in translation", rewrite: "rewritten" };

function searchForPickups(match) {
  byId("search").value = `pickup:${match}`;
  filter({ tab: "stories", listing: "1" });
}

// `matches` are the kinds of use that the store has.
function pickupLinks(matches) {
  const links = matches.map((match) => button(USES_IN_WORDS[match], () => searchForPickups(match), { className: "link" }));
  return links.length ? ["Articles that use dispatches: ", ...dotted(...links)] : [];
}

// Only an article's first pickup can be one by meaning, so the sentences belong to that.
function pickupsView({ pickups = [], sentences = [] }) {
  return pickups.map(({ match = "text", dispatch_id: id, dispatch_source: source, share_used: share, credited }) =>
    element("section", { className: "advice pickup" },
      element("p", {}, `This article ${MADE_BY[match]} the dispatch `, isolated(id), ...(source ? [" of ", isolated(source)] : []),
        `. It has ${percent(share)} of it, ${credited ? "with" : "without"} credit.`),
      match !== "text" && (sentencesView(sentences) || quiet("To see the sentences side by side, the store needs --keep-records."))));
}
