// A story's first article, or two articles side by side.

function highlighted(text, stretches = []) {
  const characters = Array.from(text); // stretches count code points
  const part = (start, end) => characters.slice(start, end).join("");
  let written = 0;
  const nodes = stretches.flatMap(([className, start, end]) => {
    const before = part(written, start);
    written = end;
    return [before, element("span", { className }, part(start, end))];
  });
  return [...nodes, part(written)];
}

function articleView(role, article, titleStretches, bodyStretches) {
  const { id, source, published, url, lang = "", title = "", body, isCut } = article;
  const labels = [source, published ?? "no date", id === url ? null : id].filter(Boolean);
  const note = (text) => element("p", { className: "quiet" }, text);
  const isLink = /^https?:\/\//i.test(url ?? "");
  return element("article", {},
    element("p", { className: "quiet" }, element("strong", {}, role),
      ...labels.flatMap((label) => [" · ", element("bdi", {}, label)])),
    url ? note(isLink ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url) : "",
    element("h4", { dir: "auto", lang }, ...highlighted(title, titleStretches)),
    body === undefined
      ? note("It came before this scan, so the page does not have its text.")
      : element("p", { className: "text", dir: "auto", lang }, ...highlighted(body, bodyStretches)),
    isCut ? note("The rest of the text is not on this page.") : "");
}

const firstRole = (story) => (story.isByDate ? "First by date" : "First in the feed");

function drawStory(story) {
  const how = story.isByDate
    ? "Its first article is the one with the earliest date."
    : "Dates do not tell who had it first, so the order of the feed does.";
  fill("story", [
    element("h2", {}, story.size > 1 ? `A story of ${counted(story.size, "article")}` : "A story with no copies"),
    story.size > 1 ? element("p", { className: "quiet" }, how) : "",
    articleView(story.size > 1 ? firstRole(story) : "The article", articleOf(story.first)),
  ]);
}

function rulingOn(pair, beside) {
  if (beside === "first") return "In one story, through other copies";
  const verdict = pair.relation ? `Duplicate (${pair.relation})` : "Kept apart";
  return `${verdict}, score ${pair.score.toFixed(2)}`;
}

function drawPair(pair, beside) {
  const { story } = pair;
  const { key, titles = [], bodies = [] } = pair.beside[beside];
  byId("ruling").textContent = rulingOn(pair, beside);
  byId("reasons").hidden = beside === "first";
  for (const side of ["for", "against"]) {
    fill(side, (pair[side]?.length ? pair[side] : ["nothing"]).map((reason) => element("li", {}, reason)));
  }
  byId("right").setAttribute("aria-pressed", markOf(pair, beside) === true);
  byId("wrong").setAttribute("aria-pressed", markOf(pair, beside) === false);
  byId("choices").hidden = Object.keys(pair.beside).length < 2;
  for (const role of ["match", "first"]) byId(`with-${role}`).setAttribute("aria-pressed", role === beside);
  const roleOf = (own, role) => (own === story?.first ? [role, firstRole(story)].filter(Boolean).join(" · ") : role);
  fill("sides", [
    articleView(roleOf(pair.key, "This copy"), articleOf(pair.key), titles[0], bodies[0]),
    articleView(roleOf(key, beside === "match" ? "Its match" : ""), articleOf(key), titles[1], bodies[1]),
  ]);
}
