// The edition of the desk, which asks its server. See api/desk.py.

const TOKEN_NAME = "streamdedup token";
// This is the server's latest word on its store.
let storeStatus = {};
let loggingIn = null;

// The token goes in a header and never in a cookie, so no other site can make the browser send it.
const token = () => sessionStorage.getItem(TOKEN_NAME) ?? localStorage.getItem(TOKEN_NAME);
// A header holds bytes, so a token that is not ASCII goes as its UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

function forgetToken() {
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
async function ask(path, parameters = {}, body = undefined) {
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
  throw response.status === 404 && !body ? new Missing(answer.error) : expected(`That did not work: ${answer.error}.`);
}

const period = () => (state.since === "window" ? {} : { since: state.since });
const hitFilters = () => ({ search: state.search, source: state.source });

function aboutSearch({ absence, isOfLatestHits }) {
  if (!state.search.trim() || state.tab !== "stories") return [];
  if (isOfLatestHits) return [quiet("So many articles have these words that only the latest are listed. Add another word.")];
  const searched = storeStatus.keepsRecords
    ? "All of the window is searched, for whole words."
    : "Only ids, URLs and sources are searched. With --keep-records, headlines and texts are too.";
  return [
    absence ? element("p", { id: "absence" }, `${absence.message[0].toUpperCase()}${absence.message.slice(1)}.`) : quiet(searched),
    absence?.reason === "blocked" && storeStatus.mayWrite && correctionButton("unblock", absence.name, { id: absence.name, source: absence.source }),
  ];
}

const edition = {
  get marksName() { return `streamdedup marks of the store ${storeStatus.store}`; },
  get withoutText() {
    return storeStatus.keepsRecords
      ? "Its text was not kept."
      : "This store keeps no texts. With --keep-records, the desk shows and searches those that arrive from then on.";
  },
  hasArticle: () => true,
  moreLabels: () => ask("desk/labels"),
  aboutSearch,
  forArticle: (...about) => articleActions(...about),
  forPair: (pair) => pairActions(pair),
  drawPage: (name) => (name === "log" ? drawLog() : drawDeskOverview()),
  opening: () => (state.search ? firstView() : { page: "overview" }),
  list: (start) => ask("desk/list", { ...period(), ...hitFilters(), relation: state.relation, order: state.order, pairs: listsPairs(), start }),
  story: (key, article, most) => ask("desk/story", { ...hitFilters(), key, article, most }),
  pair: (a, b) => ask("desk/pair", { a, b }),
};
