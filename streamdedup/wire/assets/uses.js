// A single use: its row in the list, the evidence beside that, and its shorter form for paper.

import { articleView, highlighted, MADE_BY, originView, sentencesView } from "../../pages/assets/article.js";
import { element, isolated, quiet } from "../../pages/assets/dom.js";
import { counted, dateOf, percent } from "../../pages/assets/format.js";
import { counts, FAULTS, isRuledOut } from "./sums.js";

const WITHOUT_TEXT = "The store has not kept this one's text.";
const CREDITS = {
  byline: "Credited in a byline, dateline or sign-off",
  text: "Credited in the running text",
  photo: "No credit for the text, but only for a picture",
  none: "No credit was found",
};
const CONTEXT_CHARACTERS = 120;
const HOUR = 3_600_000;

const finding = (isFault, ...words) => element("p", {},
  element(isFault ? "strong" : "span", { className: isFault ? "fault" : "" }, ...words));

// Where a date has no time of day, only whole days can be told.
function delayOf({ pickup, article }, dispatch) {
  const side = (number) => `${number < 0 ? "before" : "after"} the dispatch.`;
  if (article.time === undefined || dispatch.time === undefined) return "";
  if (pickup.delay_hours !== undefined) {
    const hours = (article.time - dispatch.time) / HOUR;
    const minutes = Math.round(Math.abs(60 * hours));
    if (!minutes) return "It is dated at the same time as the dispatch.";
    if (minutes < 120) return `It is dated ${counted(minutes, "minute")} ${side(hours)}`;
    return `It is dated ${counted(Math.round(minutes / 60), "hour")} ${side(hours)}`;
  }
  const dayOf = ({ published }) =>
    Date.parse(published.replace(/^(\d{4})-?(\d\d)-?(\d\d).*/, "$1-$2-$3"));
  const days = Math.round((dayOf(article) - dayOf(dispatch)) / (24 * HOUR));
  if (Number.isNaN(days)) return "";
  if (!days) return "It is dated on the same day as the dispatch.";
  return `It is dated ${counted(Math.abs(days), "day")} ${side(days)}`;
}

function killFinding({ pickup, killed }) {
  const kill = `The dispatch was withdrawn${killed ? ` on ${dateOf(killed)}` : ""}`;
  if (pickup.after_kill === undefined) {
    const doubt = "The dates do not show whether the article came before or after that.";
    return finding(false, `${kill}. ${doubt}`);
  }
  const when = pickup.after_kill ? "after" : "no later than";
  return finding(pickup.after_kill, `${kill}, and the article is dated ${when} that.`);
}

function embargoFinding({ pickup, embargoed }) {
  const embargo = embargoed.time === undefined
    ? ["The dispatch was embargoed: ", isolated(embargoed.published)]
    : [`The dispatch was embargoed until ${dateOf(embargoed)}`];
  const when = pickup.before_embargo
    ? ", and the article is dated before that."
    : ". The dates do not show whether the article came before its end.";
  return finding(pickup.before_embargo, ...embargo, when);
}

function creditFinding({ pickup, credited, creditWords, namesSought, isCreditElsewhere, rulings }) {
  if (rulings.includes("credited")) return finding(false, "Credited, as the agency has checked.");
  const shown = creditWords ? [": “", isolated(creditWords), "”."] : ["."];
  const kind = CREDITS[pickup.credit] ?? (credited ? "Credited" : CREDITS.none);
  if (credited) {
    return finding(false, kind, isCreditElsewhere && " of another version of the article", ...shown);
  }
  const names = namesSought.flatMap((name, at) => [at && ", ", "“", isolated(name), "”"]);
  const sought = names.length ? [" The names that were sought are ", ...names, "."] : [];
  if (credited === false) return finding(true, kind, ...shown, ...sought);
  return pickup.teaser
    ? finding(false, "The teaser has no credit, but the article may have one.", ...sought)
    : finding(false, "Credit was not checked, as no name of the agency was known.");
}

function extentOf({ pickup, sentences }) {
  const share = percent(pickup.share_used);
  const words = pickup.words_used ? `, or ${counted(pickup.words_used, "word")}` : "";
  const it = pickup.teaser ? "Only a teaser was collected, not the article. That teaser" : "It";
  const has = sentences.length
    ? `${MADE_BY[pickup.match]} the dispatch, and has ${share} of its sentences`
    : `has ${share} of the dispatch`;
  const quoted = pickup.quoted_share >= 0.005
    ? ` Quotations make up ${percent(pickup.quoted_share)} of the use.`
    : "";
  return `${it} ${has}${words}.${quoted}`;
}

const findings = (use, dispatch) => [
  finding(false, `${extentOf(use)} ${delayOf(use, dispatch)}`),
  use.isOnlyQuotation && finding(false,
    "Nearly all that is shared is a quotation, so this is not counted as a use."),
  creditFinding(use),
  FAULTS["without a licence"](use) && finding(true, "No licence is on record."),
  use.rulings.includes("licensed") && finding(false, "This use is licensed."),
  use.pickup.withdrawn && killFinding(use),
  use.embargoed && use.pickup.before_embargo !== false && embargoFinding(use),
];
const headingOf = ({ number, article }) =>
  [`${number}. `, isolated(article.title || article.url || article.id)];
const sideView = (role, article, bodyStretches) =>
  articleView(article, { roles: [role], bodyStretches, withoutText: WITHOUT_TEXT });

// `controls` stand below what was found.
export const evidenceView = (use, dispatch, controls) => element("div", {},
  element("div", { className: "facts" }, ...findings(use, dispatch), controls),
  sentencesView(use.sentences),
  element("div", { className: "columns" },
    sideView("The dispatch", dispatch, use.inDispatch),
    sideView("The article", use.article, use.inArticle)));

// Gives a closed row, to which the evidence is to be added.
export function rowView(use) {
  const faults = Object.keys(FAULTS).filter((words) => counts(use) && FAULTS[words](use));
  const share = use.pickup.teaser ? "teaser" : percent(use.pickup.share_used);
  return element("details", { className: isRuledOut(use) ? "use ruled-out" : "use" },
    element("summary", {},
      element("strong", {}, ...headingOf(use)),
      element("span", { className: "quiet" },
        isolated(use.outlet), ` · ${dateOf(use.article)} · ${share}`,
        use.sentences.length > 0 && ` · ${use.pickup.match}`,
        ...faults.flatMap((words) => [" · ", element("span", { className: "fault" }, words)]),
        ...use.rulings.flatMap((ruling) => [" · ", element("em", {}, `ruled ${ruling}`)]))));
}

// Gives the marked stretches of a text with a few words around each, and ellipses for the rest.
function passagesOf(text, stretches) {
  const characters = Array.from(text);
  const windows = [];
  for (const stretch of stretches) {
    const [start, end] = [stretch[1] - CONTEXT_CHARACTERS, stretch[2] + CONTEXT_CHARACTERS];
    if (!(start <= windows.at(-1)?.end)) windows.push({ start: Math.max(start, 0), stretches: [] });
    windows.at(-1).end = end;
    windows.at(-1).stretches.push(stretch);
  }
  return windows.flatMap(({ start, end, stretches: own }) => {
    const within = own.map(([kind, from, to]) => [kind, from - start, to - start]);
    const nodes = highlighted(characters.slice(start, end).join(""), within);
    // A word that the window has cut is left out.
    if (start > 0) nodes[0] = `… ${nodes[0].replace(/^\S{0,30}\s/, "")}`;
    if (end < characters.length) nodes.push(`${nodes.pop().replace(/\s\S{0,30}$/, "")} … `);
    return nodes;
  });
}

// The passages are the same in both texts, so paper has them once, as they stand in the article.
export function paperView(use, dispatch) {
  const { body, lang } = use.article;
  const passages = body === undefined
    ? quiet(WITHOUT_TEXT)
    : element("p", { className: "passages", dir: "auto", lang }, ...passagesOf(body, use.inArticle));
  return element("section", { className: "printed-use" },
    element("div", { className: "facts" },
      element("h3", {}, ...headingOf(use)),
      element("div", { className: "columns" },
        element("div", {}, ...originView(use.article, ["The article"])),
        element("div", {},
          ...originView(dispatch, ["The dispatch"]), dispatch.title && quiet(isolated(dispatch.title)))),
      ...findings(use, dispatch)),
    sentencesView(use.sentences) || passages);
}

export const legend = () => quiet(
  "Runs of six or more words that both texts have are ",
  element("span", { className: "shared" }, "marked like this"),
  " or, inside a quotation, ", element("span", { className: "quoted" }, "like this"),
  ". Texts, bylines and dates are as they were collected. " +
  "Shared text alone does not show who took from whom.");
