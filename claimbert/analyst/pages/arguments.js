// The argument page. The graph is laid out as an outline, with each proposition indented under
// the target of its strongest link, so it stays legible at any size. Its other links, and those
// that close a cycle, run down the right-hand side.

const INDENT = 40;
const LANE = 12; // the gap between two links on the right-hand side
const types = new Set(content.graphs.flatMap((each) => each.propositions.map((p) => p.type)));
const hues = new Map([...types].sort().map((type, at) => [type, HUES[at % HUES.length]]));
const MEANINGS = new Map([ // of the types of CDCP, from which the ready model learnt
  ["fact", "says how things are, and could be checked"],
  ["policy", "says what should be done"],
  ["reference", "points to a source, such as a link or a report"],
  ["testimony", "tells of the writer's own experience"],
  ["value", "gives an opinion or a judgement"],
]);
const isSupport = (link) => content.support_names.includes(link.type.toLowerCase());
const strength = (link) => link.probability ?? 1;
const label = (proposition) => `${proposition.id + 1} ${proposition.type}`;
// A whole file's id is its path, of which only the name tells it from the others.
const title = ({ id }) => id?.replace(/^.*[\\/](?=[^\\/]+\.\w+$)/, "");

let threshold = content.threshold;
let graph, links, outline, marks, cards;
let chosenId; // of the proposition that last had the focus, which stays lit while the slider moves

// As `without_implied` in data/graphs.py: the weakest go first, since a cycle implies itself.
function withoutImplied(candidates) {
  const supported = graph.propositions.map(() => new Set());
  const supports = candidates.filter(isSupport);
  for (const { source, target } of supports) supported[source].add(target);
  for (const { source, target } of supports.sort((a, b) => strength(a) - strength(b))) {
    supported[source].delete(target);
    const reached = new Set([source]);
    for (const at of reached) {
      if (reached.has(target)) break;
      for (const next of supported[at]) reached.add(next);
    }
    if (!reached.has(target)) supported[source].add(target);
  }
  return candidates.filter((link) => !isSupport(link) || supported[link.source].has(link.target));
}

// The rows of the outline, top to bottom: a proposition's id, its depth and the link it hangs by.
function arrange() {
  const hangsBy = new Map();
  for (const link of [...links].sort((a, b) => strength(b) - strength(a))) {
    let top = link.target;
    while (hangsBy.has(top)) top = hangsBy.get(top).target;
    if (!hangsBy.has(link.source) && top !== link.source) hangsBy.set(link.source, link);
  }
  const ids = [...graph.propositions.keys()];
  const under = ids.map(() => []);
  for (const id of ids) under[hangsBy.get(id)?.target]?.push(id);
  const linked = new Set(links.flatMap(({ source, target }) => [source, target]));
  const tops = ids.filter((id) => !hangsBy.has(id));
  const waiting = tops
    .map((id) => ({ id, depth: 0, alone: !linked.has(id) }))
    .sort((a, b) => a.alone - b.alone)
    .reverse();
  const rows = [];
  while (waiting.length) {
    const row = waiting.pop();
    rows.push(row);
    for (const id of under[row.id].reverse()) {
      waiting.push({ id, depth: row.depth + 1, link: hangsBy.get(id) });
    }
  }
  return rows;
}

function asProposition(made, { id, type }) {
  made.classList.add("proposition");
  made.dataset.id = id;
  made.tabIndex = -1;
  return tinted(made, hues.get(type));
}

function drawText() {
  const characters = Array.from(graph.text); // offsets count code points, and strings don't
  const dir = direction(graph.text);
  const slice = (start, end) => words("", characters.slice(start, end).join(""), dir);
  const parts = [];
  let done = 0;
  marks = graph.propositions.map((proposition) => {
    const mark = element("mark", "", slice(proposition.start, proposition.end));
    mark.dataset.label = label(proposition);
    parts.push(slice(done, proposition.start), asProposition(mark, proposition));
    done = proposition.end;
    return mark;
  });
  byId("text").dir = dir;
  fill(byId("text"), [...parts, slice(done)]);
  if (marks.length) marks[0].tabIndex = 0;
}

function card({ id, depth }) {
  const proposition = graph.propositions[id];
  const chance = (item) => (item.probability === undefined ? "" : item.probability.toFixed(2));
  const relations = links
    .filter((link) => link.source === id)
    .map((link) => `${link.type} → ${link.target + 1}${chance(link) && ` (${chance(link)})`}`);
  const heading = element("div", "row",
    element("span", "tag", label(proposition)),
    element("span", "quiet", chance(proposition)),
    element("span", "quiet relations", relations.join(" · ")));
  const made = element("div", "card", heading, words("", proposition.text));
  made.style.marginLeft = `${depth * INDENT}px`;
  return (cards[id] = asProposition(made, proposition));
}

function drawGraph() {
  const likely = graph.links.filter((link) => strength(link) >= threshold);
  links = withoutImplied(likely);
  outline = arrange();
  cards = [];
  const focused = byId("cards").querySelector(":focus")?.dataset.id;
  fill(byId("cards"), outline.map(card));
  cards[outline.find((row) => row.alone)?.id]?.before(element("h3", "", "Not linked"));
  if (cards.length) cards[outline[0].id].tabIndex = 0;
  else byId("cards").append(element("p", "quiet", "No propositions were found in this text."));
  drawLines();
  cards[focused]?.focus();
  lightChosen();
  byId("threshold").value = threshold;
  byId("threshold-value").value = threshold.toFixed(2);
  byId("link-counts").textContent =
    `${count(links.length, "link")} shown · ${likely.length - links.length} implied by others · ` +
    `${graph.links.length - likely.length} under the threshold`;
  reveal(cards[chosenId]);
}

// Give each link outside the outline the innermost lane that is free along its whole length.
function assignLanes() {
  const rowOf = new Map(outline.map(({ id }, row) => [id, row]));
  const inOutline = new Set(outline.map(({ link }) => link));
  const spans = links.filter((link) => !inOutline.has(link)).map((link) => {
    const rows = [rowOf.get(link.source), rowOf.get(link.target)];
    return { link, top: Math.min(...rows), bottom: Math.max(...rows) };
  });
  const taken = [];
  const lanes = new Map();
  for (const span of spans.sort((a, b) => a.bottom - a.top - (b.bottom - b.top))) {
    const crosses = (other) => other.top <= span.bottom && span.top <= other.bottom;
    let lane = 0;
    while (taken[lane]?.some(crosses)) lane++;
    (taken[lane] ??= []).push(span);
    lanes.set(span.link, lane);
  }
  return { lanes, width: taken.length && (taken.length + 1.5) * LANE };
}

function drawLines() {
  const { lanes, width } = assignLanes();
  byId("cards").style.marginRight = `${width}px`;
  const boxes = cards.map(({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) => ({
    left: offsetLeft, right: offsetLeft + offsetWidth,
    top: offsetTop, bottom: offsetTop + offsetHeight,
  }));
  const rightmost = boxes.reduce((most, box) => Math.max(most, box.right), 0);
  fill(byId("lines"), links.map((link) => {
    const [from, to] = [boxes[link.source], boxes[link.target]];
    const support = isSupport(link); // ends in an arrow; any other link is dashed and ends in a bar
    if (!lanes.has(link)) {
      const [x, y] = [to.left + (support ? 14 : 28), to.bottom + 2];
      const head = support ? `M${x - 4} ${y + 7}l4 -7l4 7` : `M${x - 6} ${y + 1}h12`;
      // Drawn from the target, so that the dashes of links that share a stem coincide.
      return line(link, `M${x} ${y}V${from.top + 14}q0 6 6 6H${from.left}`, head);
    }
    const [x, y] = [to.right + 2, to.bottom - (support ? 12 : 26)];
    const far = rightmost + (lanes.get(link) + 1.5) * LANE;
    const head = support ? `M${x + 7} ${y - 4}l-7 4l7 4` : `M${x + 1} ${y - 6}v12`;
    return line(link, `M${from.right} ${from.top + 16}H${far}V${y}H${x}`, head);
  }));
}

function line(link, shaft, head) {
  const shape = (tag) => document.createElementNS(byId("lines").namespaceURI, tag);
  const group = shape("g");
  group.classList.toggle("other", !isSupport(link));
  Object.assign(group.dataset, { source: link.source, target: link.target });
  for (const [name, course] of Object.entries({ shaft, head })) {
    const path = group.appendChild(shape("path"));
    path.setAttribute("class", name);
    path.setAttribute("d", course);
  }
  return group;
}

// Light up a proposition in both panes, with its links and the propositions at their other ends.
function light(made) {
  const id = Number(made?.closest(".proposition")?.dataset.id);
  const touches = ({ source, target }) => source === id || target === id;
  const near = new Set(links.filter(touches).flatMap(({ source, target }) => [source, target]));
  for (const views of [marks, cards]) {
    views.forEach((view, at) => {
      view.classList.toggle("lit", at === id);
      view.classList.toggle("near", at !== id && near.has(at));
    });
  }
  links.forEach((link, at) => byId("lines").children[at].classList.toggle("lit", touches(link)));
}
const lightChosen = () => light(cards[chosenId]);

function show(chosen, number) {
  [graph, chosenId] = [chosen, undefined];
  const pane = document.activeElement.closest("#text, #cards");
  pane?.replaceChildren(); // or the focus would go to the same number in the new graph
  byId("name").textContent = title(graph) ?? `Comment ${number}`;
  drawText();
  drawGraph();
  for (const id of ["text-pane", "graph-pane"]) byId(id).scrollTo(0, 0);
  pane?.querySelector(".proposition")?.focus();
}

function setThreshold(value) {
  threshold = Math.min(1, Math.max(0, Math.round(value * 100) / 100));
  if (graph) drawGraph();
}

for (const [pane, twins] of [[byId("text"), () => cards], [byId("cards"), () => marks]]) {
  arrowThrough(pane, ".proposition");
  // Not mouseover, which also comes when the keys scroll a proposition under a resting mouse.
  pane.addEventListener("mousemove", ({ target }) => light(target.closest(".proposition") ?? cards[chosenId]));
  pane.addEventListener("mouseleave", () => graph && lightChosen());
  pane.addEventListener("focusin", ({ target }) => {
    chosenId = target.dataset.id;
    lightChosen();
    reveal(twins()[chosenId]);
  });
}
byId("threshold").oninput = ({ target }) => setThreshold(target.value);
byId("threshold").onchange = () => updateAddress();
const nudge = (step) => () => {
  setThreshold(threshold + step);
  updateAddress();
};
onKeys(document, { "[": nudge(-0.05), "]": nudge(0.05) });
// A phone resizes the window as its bars come and go, so this must leave the reader's place alone.
new ResizeObserver(() => {
  if (!graph) return;
  drawLines();
  lightChosen();
}).observe(byId("graph-pane"));
keepPlace(byId("text-pane"), "mark", () => marks?.[chosenId] ?? firstFind(byId("text")));
keepPlace(byId("graph-pane"), ".card", () => cards?.[chosenId]);
byId("summary").textContent = count(content.graphs.length, "comment");
fill(byId("legend"), [...hues].flatMap(([type, hue]) => [
  element("dt", "", tinted(element("span", "tag", type), hue)),
  element("dd", "", MEANINGS.get(type.toLowerCase()) ?? "a type from the model's training data"),
]));
const updateAddress = browse(content.graphs, {
  idsOf: (each) => [title(each) ?? ""].filter((id) => id),
  textOf: (each) => `${title(each) ?? ""}\n${each.text}`,
  preview: ({ text, propositions }) => [
    words("preview", text.slice(0, 300)),
    element("span", "quiet", count(propositions.length, "proposition")),
  ],
  show,
  view: {
    get: () => (threshold === content.threshold ? {} : { threshold }),
    set(parameters) {
      const given = parseFloat(parameters.get("threshold"));
      threshold = given >= 0 && given <= 1 ? given : content.threshold;
    },
  },
});
