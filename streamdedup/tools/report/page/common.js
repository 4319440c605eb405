"use strict";
// What the other scripts share. They are joined into one, in the order that page_file.py gives.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const articleOf = (key) => data.articles[key];
const count = (number) => number.toLocaleString("en");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

// What the pane shows: a story, a pair beside its "match" or "first", or the overview.
const view = { story: null, pair: null, beside: "match", isOverview: false };

for (const story of data.stories) {
  for (const pair of story.pairs) pair.story = story;
}

// Strings are appended as text nodes, so nothing in an article is ever parsed as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function fill(id, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  byId(id).replaceChildren(fragment);
}

function say(message) {
  byId("message").textContent = message;
}
