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

let conversation, folded, limit;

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
    post.copies > 1 && `${post.copies} copies`,
    post.depth > DEEPEST_INDENT && `depth ${post.depth.toLocaleString("en")}`,
    post.id !== null && `id ${post.id}`,
  ].filter((remark) => remark).join(" · ");
}

function drawPost(at, below) {
  const post = conversation.posts[at];
  const stance = isClaim(post) ? null : post.stance;
  const heading = element("div", "row",
    tag(stance, isClaim(post) ? "first post" : stance ?? "no text"), element("span", "quiet", remarks(post)));
  const made = element("div", "post", element("div", "", heading, words("text", textIn(post))));
  if (below > 0) {
    const text = `${folded.has(at) ? "▸" : "▾"} ${count(below, "reply", "replies")}`;
    const button = heading.appendChild(element("button", "quiet", text));
    button.tabIndex = -1;
    button.onclick = () => fold(at, !folded.has(at));
    made.setAttribute("aria-expanded", !folded.has(at));
  }
  made.setAttribute("role", "treeitem");
  made.setAttribute("aria-level", post.depth + 1);
  made.style.setProperty("--level", Math.min(post.depth, DEEPEST_INDENT));
  made.dataset.at = at;
  made.tabIndex = at === 0 ? 0 : -1;
  return tinted(made, hue(stance));
}

function drawTree() {
  const { posts } = conversation;
  const wanted = posts.map(({ stance }) => {
    if (byId("denials").checked) return roles.get(stance) === "deny";
    return !byId("disputes").checked || disputes(stance);
  });
  const below = posts.map(() => 0);
  for (let at = posts.length - 1; at > 0; at--) { // replies before their parents
    if (!wanted[at]) continue;
    wanted[posts[at].parent] = true;
    below[posts[at].parent] += below[at] + 1;
  }
  const visible = new Set([0]);
  posts.forEach(({ parent }, at) => {
    if (wanted[at] && visible.has(parent) && !folded.has(parent)) visible.add(at);
  });
  fill(byId("tree"), [...visible].slice(0, limit).map((at) => drawPost(at, below[at])));
  byId("rest").hidden = visible.size <= limit;
  byId("rest").textContent = `Show ${count(visible.size - limit, "more post")}`;
}

const focusPost = (at) => byId("tree").querySelector(`[data-at="${at}"]`)?.focus();

function fold(at, shut) {
  if (shut) folded.add(at);
  else folded.delete(at);
  drawTree();
  focusPost(at);
}

function show(chosen, _, postId) {
  [conversation, folded, limit] = [chosen, new Set(), FIRST_POSTS];
  const linked = chosen.posts.findIndex((post) => post.id === postId);
  if (linked >= limit || byId("search").value) limit = Infinity;
  const hadFocus = byId("tree").contains(document.activeElement);
  const { id, replies, tally } = conversation;
  byId("name").textContent = `${count(replies, "reply", "replies")} in conversation ${id}`;
  fill(byId("tally"), content.labels.map((label) => tag(label, `${tally[label]} ${label}`)));
  drawTree();
  byId("tree-pane").scrollTo(0, 0);
  if (hadFocus || linked > 0) focusPost(Math.max(0, linked));
}

arrowThrough(byId("tree"), ".post");
onKeys(byId("tree"), {
  ArrowLeft: ({ target }) => {
    const at = Number(target.dataset.at);
    if (target.getAttribute("aria-expanded") === "true") fold(at, true);
    else focusPost(conversation.posts[at].parent);
  },
  ArrowRight: ({ target }) => fold(Number(target.dataset.at), false),
});
byId("rest").onclick = () => {
  limit = Infinity;
  drawTree();
  byId("tree").children[FIRST_POSTS].focus();
};
byId("disputes").onchange = byId("denials").onchange = drawTree;
onbeforeprint = () => {
  limit = Infinity;
  if (conversation) drawTree();
};
const ranked = content.labels.some(disputes);
byId("filters").hidden = !ranked;
byId("summary").textContent =
  `${count(content.conversations.length, "conversation")}, ` +
  (ranked ? "the most disputed first" : "the longest first");
browse(content.conversations, {
  idsOf: ({ id, posts }) => [id, ...posts.map((post) => post.id)].filter((each) => each),
  textOf: ({ posts }) => posts.map(textIn).join("\n"),
  preview,
  show,
});
