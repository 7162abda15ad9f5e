// One claim of a digest, as its page and the app both draw it.
// What is folded is drawn only when it is opened, as a claim may have thousands of posts.

const UNFOLDED = 3; // of each list of wordings, conflicts or related claims
const FIRST_DRAWN = 50; // of a fold; the others wait for a second click
const IN_BRIEF = 20; // posts and wordings, as BRIEF in store/rumours.py
const [BLUE, RED, YELLOW] = [255, 25, 85];

const [GREEN, VIOLET] = [150, 315];
const MARKED = { keep: "kept", follow: "followed", dismiss: "dismissed" };
const MOST_BARS = 36;
// The app gives each claim a link to a view of its own, and each post and wording a box to tick.
let linkTo = () => null;
let tickBox = () => null;

const tag = (text, hue) => tinted(element("span", "tag", text), hue);
const utc = (moment) => moment && `${moment} UTC`; // only for our own clock: a chat's times have no zone
const repostsOf = ({ reposts }) => reposts > 0 && count(reposts, "repost");
const disputeTag = ({ disputed_by: posts }) => posts > 0 && tag(`possibly denied by ${count(posts, "post")}`, RED);

function link(text, address) {
  if (!/^https?:\/\//i.test(address ?? "")) return null;
  return Object.assign(element("a", "", text), { href: address, target: "_blank", rel: "noreferrer" });
}

function smallPrint(...parts) {
  const present = parts.filter((part) => part).map((part) => element("bdi", "", part));
  return element("span", "quiet", ...present.flatMap((part) => [" · ", part]).slice(1));
}

// What a search looks through in an entry, a claim under it, a wording or a post.
function textOf({ text, before = "", after = "", title, note, date, speaker, time, checked, ...lists }) {
  const check = checked ? [checked.text, checked.verdict, checked.title, checked.publisher, checked.date] : [];
  const inside = [lists.wordings, lists.related, lists.posts].flatMap((list) => list ?? []).map(textOf);
  return [before + text + after, title, note, date?.slice(0, 10), speaker, time, ...check, ...inside].join("\n");
}

// A post is known by its link too.
const idsOf = ({ id, ids = [id], url, posts = [], related = [] }) =>
  [...ids, url, ...posts.map((post) => post.url), ...related.flatMap(idsOf)].filter((each) => each);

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

// The app's lists have only the first posts and wordings of a big claim, and so don't know how many are left.
function withLinkToAll(made, { key }) {
  made.lastChild.append(linkTo({ key }, "These are only the first. Go to this claim to see them all") ?? "");
  return made;
}
const hasCutWordings = (claim) => claim.is_cut && claim.wordings.length === IN_BRIEF;

// If the `items` are cut short, `cutFrom` is their claim.
function section(className, heading, items, draw, cutFrom, sought) {
  if (items.length === 0) return null;
  const folded = items.slice(UNFOLDED);
  const more = cutFrom ? withLinkToAll(fold("and more", folded, draw, sought), cutFrom)
    : folded.length > 0 && fold(`and ${folded.length.toLocaleString("en")} more`, folded, draw, sought);
  return element("section", className,
    element("h4", "", heading),
    element("ul", "", ...items.slice(0, UNFOLDED).map((item) => draw(item, sought))),
    more);
}

// A short number is only that of its row, and a document's id is its name.
const hasOwnId = ({ id, source }) => !source || !(/^\d{1,6}$/.test(id) || id === source);

function postsFold(label, { posts, count: total, key, is_cut: isCut }, sought) {
  const isEarliest = posts.length > 1 && posts.every(({ date }) => date && date >= posts[0].date);
  const earliest = isEarliest && !isCut ? posts.filter(({ date, is_repost }) => date === posts[0].date && !is_repost) : [];
  const asEarliest = earliest.length > 1 ? "among the earliest here" : "the earliest here"; // dates have no seconds
  const draw = (post) => {
    const kind = post.is_repost ? "a repost" : earliest.includes(post) && asEarliest;
    const made = element("li", "", post.number && tickBox({ number: post.number }, post.text), words("post-text", post.text), smallPrint(
      kind, post.date, post.speaker, post.time, !post.is_repost && repostsOf(post),
      post.source && `in ${post.source}`, hasOwnId(post) && `id ${post.id}`, link("Open", post.url)));
    made.classList.toggle("linked", idsOf(post).includes(sought.id));
    return made;
  };
  const made = fold(label, posts, draw, sought);
  made.classList.add("posts");
  if (isCut) withLinkToAll(made, { key });
  else if (total > posts.length) made.lastChild.prepend(element("p", "quiet", "Exact copies are listed once."));
  return made;
}

function wording({ text, count: posts, date, url }) {
  return element("li", "", tickBox({ wording: text }, text), words("", text), smallPrint(count(posts, "post"), date, link("Open", url)));
}

// Under an entry: the posts that deny it, or a version with another figure or name.
function nearClaim(claim, sought) {
  const { text, wordings } = claim;
  const inside = seeing(text, sought);
  const others = hasCutWordings(claim) ? withLinkToAll(fold("other wordings", wordings, wording, inside), claim)
    : wordings.length > 0 && fold(count(wordings.length, "other wording"), wordings, wording, inside);
  const label = [count(claim.count, "post"), repostsOf(claim)].filter((part) => part).join(" · ");
  const posts = postsFold(label, claim, others ? seeing(wordsIn(others), inside) : inside);
  posts.firstChild.className = "counted";
  return element("li", "", tickBox({ wording: text }, text), words("", text), " ", posts, others);
}

function period({ first_seen: first, last_seen: last }) {
  const end = first !== last && last.replace(first.slice(0, 11), ""); // the same day is said once
  return end ? `${first} to ${end}` : first;
}

function growing({ growth }) {
  if (!growth?.is_growing) return null;
  const period = { null: "addition", 1: "hour", 24: "day" }[growth.hours] ?? `${growth.hours} hours`;
  return `${count(growth.now, "post")} in the latest ${period}, up from ${growth.before.toLocaleString("en")}`;
}

// What has come since the user marked it.
function gained({ mark, total, total_when_marked: then }) {
  return mark && then !== null && total > then && `${count(total - then, "more post")} since you ${MARKED[mark]} it`;
}

function facts(claim) {
  const { post, posts } = claim;
  const isRepost = posts.find(({ id }) => id === post.id)?.is_repost;
  return element("p", "row",
    claim.status === "new" && claim.count > 0 && tag("new", GREEN),
    growing(claim) && tag(`growing: ${growing(claim)}`, YELLOW),
    claim.has_grown_sharply && tag(`has grown sharply: ${gained(claim)}`, RED),
    claim.by_meaning && tag("near in meaning", null),
    claim.mark && tag(MARKED[claim.mark], VIOLET),
    !claim.has_grown_sharply && gained(claim) && tag(gained(claim), VIOLET),
    claim.is_followed && claim.mark !== "follow" && tag(MARKED.follow, VIOLET),
    claim.moved > 0 && tag("moved up by your marks", null),
    tag(count(claim.count, "post"), BLUE),
    claim.total > claim.count && Object.assign(tag(`${claim.total.toLocaleString("en")} in all`, null),
      { title: "With the posts that deny it, and the versions that may differ" }),
    claim.reposts > 0 && tag(repostsOf(claim), BLUE),
    disputeTag(claim),
    smallPrint(period(claim), post.speaker, post.time,
      link(isRepost ? "Open a repost" : "Open the post", post.url)));
}

const hourOf = (moment) => Date.parse(`${moment.slice(0, 10)}T${moment.slice(11, 13) || "00"}:00Z`) / 36e5;

// Posts over time, with denials beside them. A young story goes by hours, and an older one by days.
// It runs to the story's end, so that a claim is seen to have died down, and covers both periods of its growth.
function chart(claim) {
  const series = [claim.timeline, claim.related.find(({ relation }) => relation === "conflict")?.timeline]
    .map((hours) => Object.entries(hours ?? {}).map(([hour, posts]) => [hourOf(hour), posts]));
  const hours = [...new Set(series.flat().map(([hour]) => hour))].sort((a, b) => a - b);
  if (hours.length === 0) return null;
  const end = claim.last_seen && content.last_seen; // undated posts go by when they were added
  const last = Math.max(hours.at(-1), end ? hourOf(end) : 0);
  const first = Math.min(hours[0], last + 1 - 2 * ((end && claim.growth?.hours) || 0));
  if (first === last) return null;
  const step = [1, 2, 3].find((each) => (last - first) / each < MOST_BARS - 1) ?? 24 * Math.ceil((last - first) / 24 / MOST_BARS);
  const start = first - (first % Math.min(step, 24));
  const bars = Array.from({ length: Math.floor((last - start) / step) + 1 }, () => [0, 0]);
  series.forEach((points, side) => points.forEach(([hour, posts]) => (bars[Math.floor((hour - start) / step)][side] += posts)));
  const when = (at) => new Date((start + at * step) * 36e5).toISOString().slice(0, step < 24 ? 16 : 10).replace("T", " ");
  const [most, hasDenials] = [Math.max(...bars.flat()), series[1].length > 0];

  function column([posts, denials], at) {
    const bar = (height, hue) => {
      const made = tinted(element("span", ""), hue);
      made.style.height = `${(100 * height) / most}%`;
      return made;
    };
    const title = `${when(at)}: ${count(posts, "post")}${hasDenials ? `, ${count(denials, "denial")}` : ""}`;
    return Object.assign(element("span", "", bar(posts, BLUE), hasDenials && bar(denials, RED)), { title });
  }

  const plot = element("div", "bars", ...bars.map(column));
  const told = [...plot.children].filter((_, at) => bars[at].some((posts) => posts)).map(({ title }) => title);
  Object.assign(plot, { role: "img", ariaLabel: told.join("; ") });
  const unit = { 1: "an hour", 24: "a day" }[step] ?? (step < 24 ? `in ${step} hours` : `in ${step / 24} days`);
  const axis = (className, ...labels) => element("div", className, ...labels.map((label) => element("span", "", label)));
  return element("figure", "chart quiet",
    axis("up", most.toLocaleString("en"), "0"), plot, axis("along", when(0), when(bars.length - 1)),
    element("figcaption", "", tinted(element("span", "key", `posts ${unit}`), BLUE), hasDenials && tinted(element("span", "key", "denials"), RED)));
}

function factCheck({ kind, heading, text, verdict, title, publisher, date, url }) {
  const whose = { same: "Verdict: ", denial: "Its verdict: ", conflict: "Verdict on that claim: " }[kind];
  return element("section", `checked ${kind}`,
    element("h4", "", heading),
    words("", text),
    verdict && element("p", "verdict", whose, element("b", "", words("", verdict))),
    smallPrint(title, publisher, date, link("Read the check", url)));
}

// A published check whose rumour some posts repeat, wherever those posts rank.
function circulatingCheck(check) {
  const { text, verdict, title, publisher, date, url, example } = check;
  return element("li", "",
    words("", text),
    element("p", "row", tag(count(check.count, "post"), BLUE), verdict && tag(`verdict: ${verdict}`, null),
      smallPrint(period(check), title, publisher, date && `checked ${date}`, link("Read the check", url))),
    element("p", "quiet", "For example: ", words("", example.text), " ", link("Open", example.url), " ",
      check.keys && linkTo({ key: check.keys[0] }, "Go to its claim")));
}

function article(claim, at, sought = NOTHING) {
  const { text, before, after, post, checked } = claim;
  const days = [claim.first_seen, claim.last_seen].map((moment) => moment?.slice(0, 10));
  sought = seeing([textOf({ ...post, text, before, after, checked }), claim.title, claim.note, ...days].join("\n"), sought);
  const near = (relation) => claim.related.filter((each) => each.relation === relation)
    .map((each) => ({ ...each, key: claim.key }));
  const [conflicts, wordings, related] = [
    ["conflicts", "Possible denials", near("conflict"), nearClaim, null],
    ["wordings", "Other wordings", claim.wordings, wording, hasCutWordings(claim) && claim],
    ["related", "Versions that may differ, counted apart", near("related"), nearClaim, null],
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
    element("h3", "", words("", claim.title || text)),
    facts(claim),
    claim.note && element("p", "note", element("b", "", "Note: "), words("", claim.note)),
    (claim.title || (before + after).trim()) && Object.assign(element("blockquote", "", ...context), { dir }),
    claim.total > 2 && chart(claim),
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
