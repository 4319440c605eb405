// The dossier on the screen. All that the reader has chosen stands in the address, so that a reload
// or the Back button leads to the same place.

import { button, byId, element, fill, quiet } from "../../pages/assets/dom.js";
import { count, counted } from "../../pages/assets/format.js";
import { data, onPaper, openingOf, saveOutlet, titleOf } from "./document.js";
import { areRulingsKept, readRulings, RULINGS, rulingsOn, saveRulings, toggleRuling, unsavedRulings } from "./rulings.js";
import { counts, FAULTS, inOrder, isRuledOut, monthName, monthsOf, outletsView, sumsOf } from "./sums.js";
import { evidenceView, legend, rowView } from "./uses.js";

const AT_A_TIME = { outlets: 20, uses: 100 };
// A use keeps its number whatever is chosen or ruled, so that a letter can refer to it.
const ALL_USES = data.outlets.flatMap(({ name, uses }, outlet) => uses.map((use, at) =>
  Object.assign(use, { outlet: name, number: at + 1, id: `${outlet}-${at + 1}` })));
const isByMeaning = (use) => counts(use) && use.sentences.length > 0;
const having = (...faults) => (use) => counts(use) && faults.some((words) => FAULTS[words](use));
const KINDS = {
  "all uses": counts,
  "uses without credit": having("without credit"),
  ...(data.hasLicensees && { "uses without a licence": having("without a licence") }),
  "uses after a kill or under embargo": having("after a kill", "before an embargo ended"),
  ...(ALL_USES.some(({ sentences }) => sentences.length) &&
    { "translations and rewrites": isByMeaning }),
  "uses with a ruling": (use) => use.rulings.length > 0,
  "quotations, which are not counted": (use) => use.isOnlyQuotation,
};

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const openIds = () => place().open?.split(" ") ?? [];

function note(changes, step = "replaceState") {
  const entries = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  history[step](null, "", `#${new URLSearchParams(entries)}`);
}

function go(changes) {
  note({ open: "", uses: "", ...changes }, "pushState");
  draw();
  if (!changes.sort) scrollTo(0, 0);
}

// The menus have only what this dossier has, and an address may be that of an earlier one.
function currentView() {
  const [outlet, month, kind] = ["outlet", "month", "kind"].map((name) => {
    byId(name).value = place()[name] ?? "";
    byId(name).selectedIndex = Math.max(byId(name).selectedIndex, 0);
    return byId(name).value;
  });
  for (const use of ALL_USES) use.rulings = rulingsOn(use.subject);
  const chosen = data.outlets.filter(({ name }) => !outlet || name === outlet);
  const outlets = inOrder(chosen.flatMap(({ name, uses: all }) => {
    const uses = all.filter((use) => !month || use.month === month);
    return uses.length ? [{ name, uses, sums: sumsOf(uses, data.hasLicensees) }] : [];
  }), place().sort);
  const isLeftOut = (use) => month && month !== "unknown" && use.month === "unknown" && counts(use);
  const undated = chosen.flatMap(({ uses }) => uses.filter(isLeftOut));
  const uses = outlets.flatMap((each) => each.uses);
  return { outlet, month, kind, isChosen: KINDS[kind], outlets, uses, undated };
}

function rulingButtons(use) {
  const buttons = RULINGS.map((ruling, at) => {
    const id = `ruling-${use.id}-${at}`;
    const rule = () => {
      toggleRuling(use.subject, ruling);
      draw();
      byId(id)?.focus({ preventScroll: true });
    };
    const words = ruling[0].toUpperCase() + ruling.slice(1);
    return button(words, rule, { id, ariaPressed: use.rulings.includes(ruling) });
  });
  return element("p", { className: "buttons" }, "Your ruling:", ...buttons);
}

// The evidence is drawn only when its row is open.
function useView(use, isOpen) {
  const row = Object.assign(rowView(use), { open: isOpen });
  const complete = () => row.open && row.children.length === 1 &&
    row.append(evidenceView(use, data.dispatches[use.dispatch], rulingButtons(use)));
  row.ontoggle = () => {
    complete();
    const others = openIds().filter((id) => id !== use.id);
    const wasOpen = others.length < openIds().length;
    if (row.open !== wasOpen) note({ open: [...others, ...(row.open ? [use.id] : [])].join(" ") });
  };
  complete();
  return row;
}

// Gives the start of a long list, and a button for more of it.
function firstOf(list, name) {
  const shown = Number(place()[name]) || AT_A_TIME[name];
  const more = () => {
    note({ [name]: shown * 2 });
    draw();
  };
  const words = `Show more ${name} (${count(list.length - shown)} left)`;
  return [list.slice(0, shown), list.length > shown && button(words, more, { className: "more" })];
}

function listView({ kind, isChosen, uses }) {
  // A row stays where it is when it gets a ruling, so that this can be taken back.
  const listed = uses.filter((use) => isChosen(use) || isChosen({ ...use, rulings: [] }));
  const [[shown, more], open] = [firstOf(listed, "uses"), openIds()];
  const ruledOut = uses.filter(isRuledOut).length;
  return [
    element("h2", {}, `Evidence for ${kind} (${count(uses.filter(isChosen).length)})`),
    ruledOut > 0 && quiet(`Not counted, printed or sent: ${count(ruledOut)} ruled not a use.`),
    shown.length ? legend() : quiet("There is none."),
    ...shown.map((use) => useView(use, open.includes(use.id))),
    more,
  ];
}

function draw() {
  const [view, unsaved] = [currentView(), unsavedRulings()];
  const [outlets, more] = firstOf(view.outlet ? [] : view.outlets, "outlets");
  document.title = titleOf(view);
  byId("save").disabled = !view.outlet;
  byId("save").title = view.outlet ? "" : "Choose an outlet first";
  byId("rulings").textContent = `Save rulings${unsaved ? ` (${counted(unsaved, "change")})` : ""}`;
  byId("not-kept").hidden = areRulingsKept();
  fill("dossier", [...openingOf(view), ...outletsView(outlets, place().sort, go), more, ...listView(view)]);
  fill("paper", matchMedia("print").matches ? onPaper(view) : []);
}

const options = (all, values, nameOf = (value) => value) =>
  [new Option(all, ""), ...values.map((value) => new Option(nameOf(value), value))];
fill("outlet", options("All outlets", data.outlets.map(({ name }) => name)));
fill("month", options("All months", monthsOf(ALL_USES), monthName));
fill("kind", Object.keys(KINDS).map((words) => new Option(words)));
for (const name of ["outlet", "month", "kind"]) {
  byId(name).onchange = () => go({ [name]: byId(name).value });
}
byId("save").onclick = () => saveOutlet(currentView());
byId("rulings").onclick = () => {
  saveRulings([...ALL_USES.map(({ subject }) => subject), ...data.otherRulings], data.rulingColumns);
  draw();
};
byId("print").onclick = () => print();
const drawPaper = () => fill("paper", onPaper(currentView()));
addEventListener("beforeprint", drawPaper);
matchMedia("print").onchange = ({ matches }) => matches && drawPaper();
addEventListener("popstate", draw);
addEventListener("storage", () => {
  readRulings();
  draw();
});
readRulings();
draw();
