"use strict";
// Text from the log enters the page only as text nodes. `details.py` packs what is read here.

const byId = (id) => document.getElementById(id);
const table = byId("cells");
const rows = [...table.tBodies[0].rows];
const dialog = byId("why");

let lines;
const unpack = (numbers = []) => {
  lines ??= JSON.parse(byId("lines").textContent);
  return numbers.map((number) => lines[number]).join("\n");
};

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

// A cell's provenance

function evidenceNodes([name, place, passage, start, end]) {
  if (!passage) return [];
  const characters = [...unpack(passage)]; // offsets count code points
  const cut = (from, to) => characters.slice(from, to).join("");
  const quote = element("blockquote", "", cut(0, start), element("mark", "", cut(start, end)), cut(end));
  return [quote, element("small", "", `${unpack(name)}, ${place}`)];
}

// Workers that point to the same words stand together, above one quotation.
function sourceNodes(sources, calls) {
  const groups = new Map();
  for (const [task, vote, ...evidence] of sources) {
    const key = JSON.stringify(evidence);
    if (!groups.has(key)) groups.set(key, { evidence, voters: [] });
    groups.get(key).voters.push(`${unpack(calls[task].who)}: ${unpack(vote)}`);
  }
  return [...groups.values()].flatMap(({ evidence, voters }) => [element("p", "", voters.join("\n")), ...evidenceNodes(evidence)]);
}

function valueNode({ value, admitted, verdict, sources = [] }, calls) {
  return element(
    "div",
    admitted ? "value good" : "value",
    element("strong", "", `${admitted ? "✓" : "✗"} ${unpack(value)}`),
    element("span", "quiet", unpack(verdict)),
    sourceNodes(sources, calls),
  );
}

function callNode({ who, outcome, texts = {}, brief }) {
  return element(
    "details",
    "",
    element("summary", "", `${unpack(who)}: `, element("span", "quiet", outcome)),
    Object.entries(texts).flatMap(([name, text]) => [element("h4", "", name), element("pre", "", unpack(text))]),
    brief && element("p", "notice", "Left out to keep the page small: `unitledger why --prompts` has its prompt and reply."),
  );
}

function explanationNodes(cell, held) {
  const item = JSON.parse(cell.parentElement.querySelector("script").textContent);
  if (!item) return [held, element("p", "notice", "Left out to keep the page small: `unitledger why` explains this cell.")];
  const { ask, detail, overrides, values = [], tasks = [] } = item.cells[cell.cellIndex - 1];
  const part = (title, nodes) => (nodes.length ? [element("h3", "", title), ...nodes] : []);
  return [
    element("p", "quiet", unpack(ask)),
    held,
    element("p", "", unpack(detail)),
    ...part("What people said", overrides ? [element("p", "", unpack(overrides))] : []),
    ...part("Proposed values", values.map((value) => valueNode(value, item.calls))),
    ...part("Calls", tasks.map((task) => callNode(item.calls[task]))),
    element("p", "quiet", unpack(item.stop)),
  ];
}

function explain(cell) {
  const slot = table.tHead.rows[0].cells[cell.cellIndex].textContent;
  const held = element("div", `held ${cell.className}`, [...cell.firstChild.cloneNode(true).children]);
  byId("why-title").textContent = `${cell.parentElement.cells[0].textContent} · ${slot}`;
  byId("why-body").replaceChildren(element("div", "", explanationNodes(cell, held)));
  dialog.showModal();
  dialog.scrollTop = 0;
}

byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("mousedown", (event) => event.target === dialog && event.offsetX < 0 && dialog.close());

// The table is one stop for the Tab key, and the arrows move within it.

let current;
function makeCurrent(cell) {
  if (current) current.tabIndex = -1;
  current = cell?.firstChild;
  if (current) current.tabIndex = 0;
  return current;
}

table.addEventListener("click", (event) => {
  const cell = event.target.closest("td");
  if (!cell) return;
  makeCurrent(cell).focus();
  explain(cell);
});

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-10, 0], PageDown: [10, 0] };
table.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(MOVES, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = MOVES[event.key];
  const cell = event.target.closest("td");
  const within = (index, least, most) => Math.max(least, Math.min(index, most));
  const row = shown[within(shown.indexOf(cell.parentElement) + down, 0, shown.length - 1)];
  makeCurrent(row.cells[within(cell.cellIndex + right, 1, row.cells.length - 1)]).focus();
});

// Search and filter

let shown, texts;
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const textOf = (row) => plain([...row.querySelectorAll("th, button > *")].map((part) => part.textContent).join("\n"));

function narrow() {
  const words = plain(byId("search").value).split(/\s+/).filter(Boolean);
  const wanted = byId("filter").value;
  if (words.length) texts ??= rows.map(textOf);
  rows.forEach((row, index) => {
    row.hidden = !words.every((word) => texts[index].includes(word)) || Boolean(wanted && !row.querySelector(wanted));
  });
  shown = rows.filter((row) => !row.hidden);
  byId("shown").textContent = `Showing ${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
  makeCurrent(shown[0]?.cells[1]);
}

byId("search").addEventListener("input", narrow);
byId("filter").addEventListener("change", narrow);
narrow();
