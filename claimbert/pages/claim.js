// One claim of a digest, as its page and the app both draw it.
// What is folded is drawn only when it is opened, as a claim may have thousands of posts.

const UNFOLDED = 3; // of each list of wordings, conflicts or related claims
const FIRST_DRAWN = 50; // of a fold; the others wait for a second click
const [BLUE, RED, YELLOW] = [255, 25, 85];

const [GREEN, VIOLET] = [150, 315];
const STATUSES = { new: ["new", GREEN], growing: ["growing", YELLOW], seen: ["seen before", null] };
const MARKED = { keep: "kept", follow: "followed", dismiss: "dismissed" };
let linkTo = () => null; // the app gives each claim a link to a view of its own

const tag = (text, hue) => tinted(element("span", "tag", text), hue);
const utc = (moment) => moment && `${moment} UTC`;
const repostsOf = ({ reposts }) => reposts > 0 && count(reposts, "repost");
const disputeTag = ({ disputed_by: posts }) => posts > 0 && tag(`doubted or denied by ${count(posts, "post")}`, RED);

function link(text, address) {
  if (!/^https?:\/\//i.test(address ?? "")) return null;
  return Object.assign(element("a", "", text), { href: address, target: "_blank", rel: "noreferrer" });
}

function smallPrint(...parts) {
  const present = parts.filter((part) => part).map((part) => element("bdi", "", part));
  return element("span", "quiet", ...present.flatMap((part) => [" · ", part]).slice(1));
}

// What a search looks through in an entry, a claim under it, a wording or a post.
function textOf({ text, before = "", after = "", date, speaker, time, checked, ...lists }) {
  const check = checked ? [checked.text, checked.verdict, checked.title, checked.publisher, checked.date] : [];
  const inside = [lists.wordings, lists.related, lists.posts].flatMap((list) => list ?? []).map(textOf);
  return [before + text + after, date?.slice(0, 10), speaker, time, ...check, ...inside].join("\n");
}

const idsOf = ({ id, ids = [id], related = [] }) => [...ids, ...related.flatMap(idsOf)].filter((each) => each);

// `sought` has the search's `terms`, those of them that are `unseen` in the entry so far, and the
// `id` of a post. A claim that holds every term is a hit. Its wordings and posts mostly repeat it,
// so they are hits only for what is unseen.
function isHit(item, { terms, unseen, id }) {
  if (id && idsOf(item).includes(id)) return true;
  if (item.relation && terms.length > 0 && terms.every((term) => term.test(item.text))) return true;
  return unseen.some((term) => term.test(textOf(item)));
}

const seeing = (text, sought) => ({ ...sought, unseen: sought.unseen.filter((term) => !term.test(text)) });
const wordsIn = (part) => [...part.querySelectorAll("[dir]")].map((each) => each.textContent).join("\n");
const NOTHING = { terms: [], unseen: [] };

// A button that opens a list of `items`. If some are sought it starts open, with those alone.
function fold(label, items, draw, sought) {
  const hits = new Set(items.filter((item) => isHit(item, sought)));
  const waiting = [...hits, ...items.filter((item) => !hits.has(item))];
  const [button, list, rest] = [element("button", "", label), element("ul", ""), element("button", "rest")];
  const body = element("div", "", list, rest);

  function drawNext(most) {
    const drawn = waiting.splice(0, most).map((item) => draw(item, sought));
    for (const each of drawn) list.append(each);
    rest.hidden = waiting.length === 0;
    rest.textContent = rest.hidden ? "" : `and ${waiting.length.toLocaleString("en")} more`;
    return drawn;
  }

  function setOpen(open) {
    if (open && !list.firstChild) drawNext(Math.min(hits.size || Infinity, FIRST_DRAWN));
    body.hidden = !open;
    button.setAttribute("aria-expanded", open);
  }

  button.onclick = () => setOpen(body.hidden);
  rest.onclick = () => Object.assign(drawNext(Infinity)[0], { tabIndex: -1 }).focus();
  setOpen(hits.size > 0);
  return element("div", "fold", button, body);
}

function section(className, heading, items, draw, sought) {
  if (items.length === 0) return null;
  const folded = items.slice(UNFOLDED);
  return element("section", className,
    element("h4", "", heading),
    element("ul", "", ...items.slice(0, UNFOLDED).map((item) => draw(item, sought))),
    folded.length > 0 && fold(`and ${folded.length.toLocaleString("en")} more`, folded, draw, sought));
}

function postsFold(label, { posts, count: total, key, is_cut: isCut }, sought) {
  const isEarliest = posts.length > 1 && posts.every(({ date }) => date && date >= posts[0].date);
  const earliest = isEarliest && !isCut && posts[0];
  const draw = (post) => {
    const kind = post.is_repost ? "a repost" : post === earliest && "the earliest here";
    const made = element("li", "", words("post-text", post.text), smallPrint(
      kind, utc(post.date), post.speaker, post.time, !post.is_repost && repostsOf(post),
      `id ${post.id}`, link("Open", post.url)));
    made.classList.toggle("linked", post.id === sought.id);
    return made;
  };
  const made = fold(label, posts, draw, sought);
  made.classList.add("posts");
  if (isCut) made.lastChild.append(linkTo({ key }, "These are only the first. Go to this claim to see them all") ?? "");
  else if (total > posts.length) made.lastChild.prepend(element("p", "quiet", "Exact copies are listed once."));
  return made;
}

function wording({ text, count: posts, date, url }) {
  return element("li", "", words("", text), smallPrint(count(posts, "post"), utc(date), link("Open", url)));
}

// Under an entry: the posts that deny it, or a version with another figure or name.
function nearClaim(claim, sought) {
  const { text, wordings } = claim;
  const inside = seeing(text, sought);
  const others = wordings.length > 0 && fold(count(wordings.length, "other wording"), wordings, wording, inside);
  const label = [count(claim.count, "post"), repostsOf(claim)].filter((part) => part).join(" · ");
  const posts = postsFold(label, claim, others ? seeing(wordsIn(others), inside) : inside);
  posts.firstChild.className = "counted";
  return element("li", "", words("", text), " ", posts, others);
}

function period({ first_seen: first, last_seen: last }) {
  const end = first !== last && last.replace(first.slice(0, 11), ""); // the same day is said once
  return utc(end ? `${first} to ${end}` : first);
}

function facts(claim) {
  const { post, posts } = claim;
  const isRepost = posts.find(({ id }) => id === post.id)?.is_repost;
  return element("p", "row",
    claim.status && claim.count > 0 && tag(...STATUSES[claim.status]),
    claim.mark && tag(MARKED[claim.mark], VIOLET),
    claim.is_followed && claim.mark !== "follow" && tag(MARKED.follow, VIOLET),
    claim.moved > 0 && tag("moved up by your marks", null),
    tag(count(claim.count, "post"), BLUE),
    claim.total > claim.count && tag(`${claim.total.toLocaleString("en")} in all`, null),
    claim.reposts > 0 && tag(repostsOf(claim), BLUE),
    disputeTag(claim),
    smallPrint(period(claim), post.speaker, post.time,
      link(isRepost ? "Open a repost" : "Open the post", post.url)));
}

// A bar for each hour or day, or for as many of them as keep the bars under 30.
function timeline(hours = {}) {
  const points = Object.entries(hours).map(([hour, posts]) => [Date.parse(`${hour.replace(" ", "T")}:00Z`) / 36e5, posts]);
  if (points.length < 2) return null;
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const step = last - first < 30 ? 1 : 24 * Math.ceil((last - first) / 24 / 30);
  const start = first - (first % Math.min(step, 24));
  const bars = Array(Math.floor((last - start) / step) + 1).fill(0);
  for (const [hour, posts] of points) bars[Math.floor((hour - start) / step)] += posts;
  const when = (at) => new Date((start + at * step) * 36e5).toISOString().slice(0, step > 1 ? 10 : 16).replace("T", " ");
  const most = Math.max(...bars);
  const chart = element("span", "bars", ...bars.map((posts, at) => {
    const bar = Object.assign(element("span", ""), { title: `${when(at)}: ${count(posts, "post")}` });
    bar.style.height = `${(100 * posts) / Math.max(most, 2)}%`;
    return bar;
  }));
  Object.assign(chart, { role: "img", ariaLabel: [...chart.children].filter((_, at) => bars[at]).map((bar) => bar.title).join("; ") });
  const unit = { 1: "an hour", 24: "a day" }[step] ?? `in ${step / 24} days`;
  return tinted(element("p", "row", chart, smallPrint(`at most ${count(most, "post")} ${unit}`, `from ${when(0)}`)), BLUE);
}

function factCheck({ kind, heading, text, verdict, title, publisher, date, url }) {
  const whose = { same: "Verdict: ", denial: "Its verdict: ", conflict: "Verdict on that claim: " }[kind];
  return element("section", `checked ${kind}`,
    element("h4", "", heading),
    words("", text),
    verdict && element("p", "verdict", whose, element("b", "", words("", verdict))),
    smallPrint(title, publisher, date, link("Read the check", url)));
}

function article(at, sought = NOTHING) {
  const claim = content.claims[at];
  const { text, before, after, post, checked } = claim;
  const days = [claim.first_seen, claim.last_seen].map((moment) => moment?.slice(0, 10));
  sought = seeing([textOf({ ...post, text, before, after, checked }), ...days].join("\n"), sought);
  const near = (relation) => claim.related.filter((each) => each.relation === relation)
    .map((each) => ({ ...each, key: claim.key }));
  const [conflicts, wordings, related] = [
    ["conflicts", "Doubted or denied", near("conflict"), nearClaim],
    ["wordings", "Other wordings", claim.wordings, wording],
    ["related", "Versions that may differ, counted apart", near("related"), nearClaim],
  ].map((parts) => {
    const made = section(...parts, sought);
    if (made) sought = seeing(wordsIn(made), sought);
    return made;
  });
  const dir = direction(before + text + after);
  const context = [words("", before, dir), tinted(element("mark", "", words("", text, dir)), YELLOW), words("", after, dir)];
  const list = content.checked_against;
  const made = element("article", "",
    Object.assign(element("a", "", `${at + 1}`), { href: `#${at + 1}`, title: "A link to this claim" }),
    element("h3", "", words("", text)),
    facts(claim),
    claim.note && element("p", "note", element("b", "", "Note: "), words("", claim.note)),
    (before + after).trim() && Object.assign(element("blockquote", "", ...context), { dir }),
    claim.count > 2 && timeline(claim.timeline),
    claim.count > 0 && element("div", "", postsFold(claim.count === 1 ? "The post" : `All ${count(claim.count, "post")}`, claim, sought)),
    checked && factCheck(checked),
    conflicts && tinted(conflicts, RED),
    wordings,
    related,
    element("div", "quiet",
      list && checked === null && element("p", "", "No fact-check was found in ", words("", list), "."),
      claim.is_settled === false && element("p", "", "This claim has only been skimmed, so denials and other figures may be counted in it. ",
        linkTo(claim, "Open it to have it read closely")),
      element("p", "", `Why it ranks here (score ${claim.score.toFixed(2)}): ${claim.why}`),
      claim.moved < 0 && element("p", "", "Your marks moved it down.")));
  made.tabIndex = -1;
  made.dataset.at = at;
  return made;
}
