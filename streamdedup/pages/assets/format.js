// Numbers and dates in words.

export const count = (number) => number.toLocaleString("en");
export const counted = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

const DAY = { day: "numeric", month: "short", year: "numeric" };
const DAY_FORMAT = new Intl.DateTimeFormat("en-GB", { ...DAY, timeZone: "UTC" });
const TIME_OF_DAY = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
const TIME_FORMAT = new Intl.DateTimeFormat("en-GB", { ...DAY, ...TIME_OF_DAY });
// Times are in the reader's zone. A date without a time of day has no zone, and stays as it is.
export const moment = (time) => TIME_FORMAT.format(time);
export const bareDay = (time) => DAY_FORMAT.format(time);

export function dateOf({ time, isBareDate, published }) {
  if (time === undefined) return published ? `unusable date (${published})` : "no date";
  return isBareDate ? bareDay(time) : moment(time);
}
