// Asking the desk's server, and logging in to it. api/desk.py has the routes.

import { byId, element, fill, isolated } from "../../pages/assets/dom.js";
import { count } from "../../pages/assets/format.js";
import { Missing, state } from "../../pages/assets/review/state.js";

const TOKEN_NAME = "streamdedup token";
let latestStatus = {};
let aheadOfTheBrowser = 0;
let loggingIn = null;

// Gives the server's latest word on its store, without asking again.
export const storeStatus = () => latestStatus;

export const serverTime = () => Date.now() + aheadOfTheBrowser;

// The token goes in a header and never in a cookie, so no other site can make the browser send it.
const token = () => sessionStorage.getItem(TOKEN_NAME) ?? localStorage.getItem(TOKEN_NAME);
// A header holds bytes, so a token that is not ASCII goes as its UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN_NAME);
}

// Gives a promise that a token has been typed. All refused requests wait for the same promise.
function logIn() {
  loggingIn ??= new Promise((resolve) => {
    byId("login-problem").textContent = token() ? "That token is not accepted." : "";
    forgetToken();
    byId("token").value = "";
    byId("login").onclose = () => {
      const typed = byId("token").value.trim();
      if (typed) (byId("stay").checked ? localStorage : sessionStorage).setItem(TOKEN_NAME, typed);
      loggingIn = null;
      resolve();
    };
    byId("login").showModal();
  });
  return loggingIn;
}

// With a body this is a POST. The path is relative, so that the desk works under a proxy's prefix.
// An error has a `refusal` if the server has surely changed nothing.
export async function ask(path, parameters = {}, body = undefined) {
  const sent = token();
  const headers = sent ? { Authorization: `Bearer ${asBytes(sent)}` } : {};
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const expected = (message, refusal) =>
    Object.assign(new Error(message), { isExpected: true, refusal });
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, request).catch(() => {
    throw expected("The server does not answer.");
  });
  if (response.status === 401) {
    if (sent === token()) await logIn();
    return ask(path, parameters, body);
  }
  const answer = await response.json().catch(() => ({ error: `status ${response.status}` }));
  if (response.ok) return answer;
  if (response.status === 404 && !body) throw new Missing(answer.error);
  throw expected(`That did not work: ${answer.error}.`, response.status < 500 && answer.error);
}

export const period = () => (state.since === "window" ? {} : { since: state.since });

function aboutEmptyStore({ address, namespace }) {
  const quoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const flags = `--store ${quoted(address ?? "")} --namespace ${quoted(namespace)} --keep-records`;
  const command = (words) => element("code", {}, words);
  const byPost = command(`curl ${new URL("articles", location)} --json @article.json`);
  return [
    element("h2", {}, "This store is empty"),
    element("p", {}, "It has no article within its window. It is ", ...(address
      ? ["the namespace ", isolated(namespace), " of ", isolated(address),
        ". If your workers write to another, give their --store and --namespace to serve."]
      : ["a temporary one, as serve was started without --store."])),
    address && element("p", {}, "Fill it from a file or from Kafka:",
      command(`streamdedup scan FEED ${flags}`), command(`streamdedup run --brokers HOST:PORT ${flags}`)),
    element("p", {}, "This server takes articles too:", byPost),
  ];
}

export async function askStatus() {
  const wasEmpty = latestStatus.isEmpty;
  latestStatus = await ask("desk/status");
  const { address, isEmpty, lacking, mayWrite, namespace, now } = latestStatus;
  aheadOfTheBrowser = now - Date.now();
  byId("feeds").textContent = namespace;
  byId("address").textContent = address ?? "a temporary store";
  byId("empty").hidden = !isEmpty;
  if (isEmpty && !wasEmpty) fill("empty", aboutEmptyStore(latestStatus));
  byId("log-out").hidden = !token();
  const toGo = lacking > 1 ? `, with up to ${count(lacking)} to go` : "";
  const condition = lacking ? `Lists are catching up${toGo}` : "Live";
  byId("condition").textContent = mayWrite ? condition : `${condition}, read-only`;
}
