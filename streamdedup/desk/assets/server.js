// Asking the desk's server, and logging in to it. api/desk.py has the routes.

import { byId } from "../../pages/assets/dom.js";
import { count } from "../../pages/assets/format.js";
import { Missing, state } from "../../pages/assets/review/state.js";

const TOKEN_NAME = "streamdedup token";
let latestStatus = {};
let loggingIn = null;

// Gives the server's latest word on its store, without asking again.
export const storeStatus = () => latestStatus;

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
export async function ask(path, parameters = {}, body = undefined) {
  const sent = token();
  const headers = sent ? { Authorization: `Bearer ${asBytes(sent)}` } : {};
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const expected = (message) => Object.assign(new Error(message), { isExpected: true });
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
  throw expected(`That did not work: ${answer.error}.`);
}

export const period = () => (state.since === "window" ? {} : { since: state.since });

export async function askStatus() {
  latestStatus = await ask("desk/status");
  const { lacking, mayWrite, namespace } = latestStatus;
  byId("feeds").textContent = namespace;
  byId("log-out").hidden = !token();
  const toGo = lacking > 1 ? `, with up to ${count(lacking)} to go` : "";
  const condition = lacking ? `Lists are catching up${toGo}` : "Live";
  byId("condition").textContent = mayWrite ? condition : `${condition}, read-only`;
}
