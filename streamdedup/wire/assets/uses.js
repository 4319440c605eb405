// The evidence for a single use: what was found, and the dispatch beside the article.

import { articleView, MADE_BY, sentencesView } from "../../pages/assets/article.js";
import { element, isolated, quiet } from "../../pages/assets/dom.js";
import { counted, dateOf, percent } from "../../pages/assets/format.js";

const WITHOUT_TEXT = "The store of dispatches has not kept this one's text.";
const CREDITS = {
  byline: "Credited in a byline, dateline or sign-off",
  text: "Credited in the running text",
  photo: "No credit for the text, but only for a picture",
  none: "No credit was found",
};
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

const sideView = (role, article, bodyStretches) =>
  articleView(article, { roles: [role], bodyStretches, withoutText: WITHOUT_TEXT });

export function useView(use, dispatch, number) {
  const { pickup, article } = use;
  const quoted = pickup.quoted_share >= 0.005
    ? ` Quotations make up ${percent(pickup.quoted_share)} of the use.`
    : "";
  const [share, words] = [percent(pickup.share_used), counted(pickup.words_used, "word")];
  const extent = use.sentences.length
    ? `It ${MADE_BY[pickup.match]} the dispatch, and has ${share} of its sentences`
    : `It has ${share} of the dispatch`;
  return element("section", { className: "use" },
    element("div", { className: "facts" },
      element("h3", {}, `${number}. `, isolated(article.title || article.url || article.id)),
      finding(false, `${extent}, or ${words}.${quoted} ${delayOf(use, dispatch)}`),
      use.isOnlyQuotation && finding(false,
        "Nearly all that is shared is a quotation, so this is not counted as a use."),
      finding(!pickup.credited, CREDITS[pickup.credit],
        ...(use.creditWords ? [": “", isolated(use.creditWords), "”"] : ["."])),
      use.licensed === false && finding(true, "No licence is on record."),
      pickup.withdrawn && killFinding(use),
      use.embargoed && pickup.before_embargo !== false && embargoFinding(use)),
    sentencesView(use.sentences),
    element("div", { className: "columns" },
      sideView("The dispatch", dispatch, use.inDispatch),
      sideView("The article", article, use.inArticle)));
}

export const legend = () => quiet(
  "Runs of six or more words that both texts have are ",
  element("span", { className: "shared" }, "marked like this"),
  " or, inside a quotation, ", element("span", { className: "quoted" }, "like this"),
  ". Texts, bylines and dates are as they were collected. " +
  "Shared text alone does not show who took from whom.");
