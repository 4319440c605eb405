// An article with its source, date and address, and with stretches of its text marked.

function highlighted(text, stretches = []) {
  const characters = Array.from(text); // Stretches count code points.
  const part = (start, end) => characters.slice(start, end).join("");
  let written = 0;
  const nodes = stretches.flatMap(([className, start, end]) => {
    const before = part(written, start);
    written = end;
    return [before, element("span", { className }, part(start, end))];
  });
  return [...nodes, part(written)];
}

function articleView(roles, article, extras, titleStretches, bodyStretches) {
  const { id, source, url, arrived, lang = "", title = "", body, isCut } = article;
  const role = roles.some(Boolean) && element("strong", {}, roles.filter(Boolean).join(" · "));
  const isLink = /^https?:\/\//i.test(url ?? "");
  return element("article", {},
    quiet(...dotted(role, source, dateOf(article), id !== url && id, arrived && `arrived ${moment(arrived)}`)),
    url && quiet(isLink ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, url) : url),
    ...extras,
    element("h4", { dir: "auto", lang }, ...highlighted(title, titleStretches)),
    body === undefined
      ? quiet(edition.withoutText)
      : element("p", { className: "text", dir: "auto", lang }, ...highlighted(body, bodyStretches)),
    isCut && quiet("The rest of the text is not on this page."));
}
