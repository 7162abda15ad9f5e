// The conversation page. Posts come in reading order with their depth, so a tree is drawn as a
// flat list, and no depth can overflow the stack or the browser's limit on nesting.

const DEEPEST_INDENT = 10; // deeper posts give their depth in words
const FIRST_POSTS = 300; // the rest of a longer conversation is drawn on request
const ROLE_HUES = new Map([["deny", 25], ["query", 75], ["support", 160], ["comment", null]]);
const OTHER_HUES = [255, 320, 200, 290, 110];
const roles = new Map(content.labels.map((label, at) => [label, content.roles[at]]));
const disputes = (label) => ["deny", "query"].includes(roles.get(label));
// X and Reddit escape these three, and many exports leave them so.
const ESCAPES = { amp: "&", lt: "<", gt: ">" };
const textIn = ({ text }) => text.replace(/&(?:amp;)*(amp|lt|gt);/g, (_, name) => ESCAPES[name]);

// Each filter's checkbox, the roles that it keeps, and its name in an address.
const FILTERS = [
  { box: byId("disputes"), keeps: ["deny", "query"], name: "disputes" },
  { box: byId("denials"), keeps: ["deny"], name: "denials" },
];
const filter = () => FILTERS.find(({ box }) => box.checked);

let conversation, folded, limit;
let linked; // the place of the post that was asked for by its id, or -1
let hits; // the places of the posts that the search found
let shownParent; // for each post, the nearest one above it that the filter keeps

const passes = (at) => at === 0 || (filter()?.keeps.includes(roles.get(conversation.posts[at].stance)) ?? true);

function hue(label) {
  if (label === null) return null;
  const role = roles.get(label);
  return role ? ROLE_HUES.get(role) : OTHER_HUES[content.labels.indexOf(label) % OTHER_HUES.length];
}

const tag = (label, text) => tinted(element("span", "tag", text), hue(label));

function preview({ posts, tally, replies }) {
  const present = content.labels.filter((label) => tally[label] > 0);
  const shares = present.map((label) => {
    const share = tinted(element("span", ""), hue(label));
    share.style.flex = tally[label];
    return share;
  });
  const counts = present.map((label) => `${tally[label].toLocaleString("en")} ${label}`);
  return [
    words("preview", textIn(posts[0]).slice(0, 300) || "(no text)"),
    shares.length > 0 && element("span", "bar", ...shares),
    element("span", "quiet", counts.join(" · ") || count(replies, "reply", "replies")),
  ];
}

const isClaim = (post) => post.parent === null && !post.parent_missing; // it answers nothing

function remarks(post) {
  const lost = post.parent === null
    ? "the first post is missing, so this earliest reply stands in"
    : "answers a post that is missing";
  return [
    post.stance !== null && !isClaim(post) && post.probabilities[post.stance].toFixed(2),
    post.claim_probability !== null && `claim ${post.claim_probability.toFixed(2)}`,
    post.parent_missing && lost,
    post.parent !== null && !passes(post.parent) && "answers a reply that the filter hides",
    post.copies > 1 && `${post.copies} copies`,
    post.depth > DEEPEST_INDENT && `depth ${post.depth.toLocaleString("en")}`,
    post.id !== null && `id ${post.id}`,
  ].filter((remark) => remark).join(" · ");
}

// `below` counts the replies that folding the post would hide, and `level` is its indentation.
function drawPost(at, below, level) {
  const post = conversation.posts[at];
  const stance = isClaim(post) ? null : post.stance;
  const heading = element("div", "row",
    tag(stance, isClaim(post) ? "first post" : stance ?? "no text"), element("span", "quiet", remarks(post)));
  const made = element("div", "post", element("div", "", heading, words("text", textIn(post))));
  made.classList.toggle("linked", at === linked);
  if (below > 0) {
    const text = `${folded.has(at) ? "▸" : "▾"} ${count(below, "reply", "replies")}`;
    const button = heading.appendChild(element("button", "quiet", text));
    button.tabIndex = -1;
    button.onclick = () => fold(at, !folded.has(at));
    made.setAttribute("aria-expanded", !folded.has(at));
    if (folded.has(at)) heading.append(element("b", "on-paper", `${count(below, "reply", "replies")} folded, and not printed`));
  }
  made.setAttribute("role", "treeitem");
  made.setAttribute("aria-level", level + 1);
  made.style.setProperty("--level", Math.min(level, DEEPEST_INDENT));
  made.dataset.at = at;
  made.tabIndex = at === 0 ? 0 : -1;
  return tinted(made, hue(stance));
}

function aboutTheFilter(kept, unfolded) {
  const replies = conversation.posts.length - 1;
  const hiddenHits = hits.filter((at) => !passes(at)).length;
  return [
    `Filtered to replies that ${filter().keeps.join(" or ")}: ${kept} of ${replies}.`,
    unfolded < kept && `Folded away: ${kept - unfolded} of these.`,
    hiddenHits > 0 && `The search found ${count(hiddenHits, "reply", "replies")} that the filter hides.`,
  ].filter((sentence) => sentence).join(" ");
}

function drawTree() {
  const { posts } = conversation;
  shownParent = [];
  for (const { parent } of posts) shownParent.push(parent === null || passes(parent) ? parent : shownParent[parent]);
  const replies = [...posts.keys()].filter((at) => at > 0 && passes(at));
  const below = posts.map(() => 0);
  for (const at of [...replies].reverse()) below[shownParent[at]] += below[at] + 1;
  const levels = new Map([[0, 0]]); // of the posts that no fold hides
  for (const at of replies) {
    const parent = shownParent[at];
    if (levels.has(parent) && !folded.has(parent)) levels.set(at, levels.get(parent) + 1);
  }
  fill(byId("tree"), [...levels].slice(0, limit).map(([at, level]) => drawPost(at, below[at], level)));
  byId("tree").classList.toggle("headlined", hits.find(passes) > 0);
  byId("rest").hidden = levels.size <= limit;
  byId("rest").textContent = `Show ${count(levels.size - limit, "more post")}`;
  byId("filtered").textContent = filter() ? aboutTheFilter(replies.length, levels.size - 1) : "";
}

const drawn = (at) => byId("tree").querySelector(`[data-at="${at}"]`);
const focusPost = (at) => drawn(at)?.focus();

// The posts with every word of the search or, if its words are spread over several, with any.
function searchHits() {
  const terms = searchTerms();
  const held = conversation.posts.map((post) => terms.filter((term) => term.test(textIn(post))).length);
  const least = held.includes(terms.length) ? terms.length : 1;
  return terms.length === 0 ? [] : [...held.keys()].filter((at) => held[at] >= least);
}

function fold(at, shut) {
  if (shut) folded.add(at);
  else folded.delete(at);
  drawTree();
  focusPost(at);
}

function show(chosen, _, postId) {
  [conversation, folded, limit] = [chosen, new Set(), FIRST_POSTS];
  linked = chosen.posts.findIndex((post) => post.id === postId);
  hits = searchHits();
  if (linked >= 0 && !passes(linked)) filter().box.checked = false; // or the link would lead nowhere
  if (Math.max(linked, hits.at(-1) ?? 0) >= limit) limit = Infinity;
  const hadFocus = byId("tree").contains(document.activeElement);
  const { id, replies, tally } = conversation;
  byId("name").textContent = `${count(replies, "reply", "replies")} in conversation ${id}`;
  fill(byId("tally"), content.labels.map((label) => tag(label, `${tally[label]} ${label}`)));
  drawTree();
  byId("tree-pane").scrollTo(0, 0);
  const first = linked >= 0 ? linked : hits.find(passes) ?? 0;
  // The posts around it are laid out at once, or they would push it away as they came into view.
  const around = [...byId("tree").children];
  const place = around.indexOf(drawn(first));
  for (const post of around.slice(Math.max(0, place - 30), place + 1)) post.style.contentVisibility = "visible";
  if (hadFocus || (linked > 0 && document.activeElement !== byId("search"))) focusPost(first);
  return first > 0 || hits.includes(0) ? drawn(first) : undefined;
}

arrowThrough(byId("tree"), ".post");
onKeys(byId("tree"), {
  ArrowLeft: ({ target }) => {
    const at = Number(target.dataset.at);
    if (target.getAttribute("aria-expanded") === "true") fold(at, true);
    else focusPost(shownParent[at]);
  },
  ArrowRight: ({ target }) => fold(Number(target.dataset.at), false),
});
keepPlace(byId("tree-pane"), ".post", () => firstFind(drawn(hits?.find(passes))) ?? byId("tree").querySelector(":focus"));
byId("rest").onclick = () => {
  limit = Infinity;
  drawTree();
  byId("tree").children[FIRST_POSTS].focus();
};
for (const { box } of FILTERS) {
  box.onchange = () => {
    for (const other of FILTERS) other.box.checked &&= other.box === box;
    drawTree();
    updateAddress();
  };
}
onbeforeprint = () => {
  limit = Infinity;
  if (conversation) drawTree();
};
const ranked = content.labels.some(disputes);
byId("filters").hidden = !ranked;
byId("summary").textContent =
  `${count(content.conversations.length, "conversation")}, ` +
  (ranked ? "the most disputed first" : "the longest first");
const updateAddress = browse(content.conversations, {
  idsOf: ({ id, posts }) => [id, ...posts.map((post) => post.id)].filter((each) => each),
  textOf: ({ posts }) => posts.map(textIn).join("\n"),
  preview,
  show,
  view: {
    get: () => filter() && { only: filter().name },
    set(parameters) {
      for (const { box, name } of FILTERS) box.checked = ranked && parameters.get("only") === name;
    },
  },
});
