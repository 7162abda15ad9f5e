// The app: what is shown. The address's fragment says so, so that Back and reloading both work.

const HEADINGS = {
  open: "Claims worth checking", keep: "Kept claims", follow: "Followed claims", dismiss: "Dismissed claims",
  checks: "Going round again", additions: "Additions", brief: "Brief for the editor", speech: "The speech, in order",
};
const SPEAKERS_OFFERED = 50;
let listScroll = 0; // where the reader left the list

const view = () => ({ tab: "open", day: "latest", sort: "score", q: "", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
const isList = ({ tab, q }) => Boolean(q) || ["open", "keep", "follow", "dismiss"].includes(tab);

function addressOf(changes) {
  const { key, ...others } = view();
  return `#${new URLSearchParams({ ...others, ...changes })}`;
}

function go(changes, how = "pushState") {
  history[how](null, "", addressOf(changes));
  return showView();
}

// Ask for the list again, though its address is the same.
function showAfresh(changes = undefined) {
  delete byId("claims").dataset.address;
  return changes ? go(changes) : showView();
}

function describeStory() {
  const isEmpty = content.posts + content.found === 0 && view().tab !== "additions";
  byId("empty").hidden = !isEmpty;
  byId("view").hidden = isEmpty;
  byId("in-demo").hidden = !content.has_demo;
  byId("summary").textContent = `${content.db}: ${count(content.found, "claim")} in ${count(content.posts, "post")}`;
  for (const mark of Object.keys(ACTIONS)) byId(`${mark}-count`).textContent = content.marks[mark] ?? "";
  byId("regrown").textContent = content.dismissed_and_growing ? `${content.dismissed_and_growing} growing` : "";
  const days = Object.entries(content.days).reverse().map(([each, posts]) => new Option(`${each} (${count(posts, "post")})`, each));
  if (document.activeElement !== byId("day")) fill(byId("day"), [new Option("What's new first", "latest"), new Option("All days", "all"), ...days]);
  byId("day").value = view().day;
}

function aboutTheList() {
  const { tab, day, sort, q } = view();
  const listed = [...byId("claims").children];
  if (q && listed.length > 0 && listed.every(({ claim }) => claim.by_meaning)) return "No claim has these words. These are only the nearest in meaning.";
  if (q) return "From every tab and day: those with these words, and then any that are near in meaning.";
  if (tab === "dismiss") return "Later posts still join these. Any that has grown sharply comes first.";
  const order = {
    spread: "Those with the most posts come first.",
    growth: "Those that gained the most posts in the story's latest hours come first.",
  }[sort] ?? (day === "all" ? "Those most worth checking come first." : "New and growing claims come first, with any followed ones that are posted again.");
  const when = /^\d/.test(day) ? ` These were posted on ${day}; counts are over all days.` : "";
  return order + when + (content.checked_against ? ` Fact-checks are from ${content.checked_against}.` : "");
}

async function showList() {
  const [list, { tab, q }] = [byId("claims"), view()];
  const address = addressOf({});
  if (list.dataset.address === address) {
    scrollTo(0, listScroll);
    current()?.focus({ preventScroll: true });
  } else {
    list.dataset.address = address;
    withdrawUpdates();
    const { claims } = await askForClaims({ ...listQuery(PAGE), brief: true });
    if (list.dataset.address !== address) return;
    fill(list, claims.map((claim, at) => entry(claim, at)));
    byId("more").hidden = claims.length < PAGE;
    byId("first-steps").hidden = Object.keys(content.marks).length > 0 || claims.length === 0;
    byId("none").textContent = claims.length > 0 ? ""
      : q ? "No claim was found."
      : tab === "open" ? "There are no claims to read here."
      : `Claims that you ${tab} are listed here.`;
    scrollTo(0, 0);
  }
  byId("about").textContent = aboutTheList();
}

async function showClaim(key) {
  const claim = await fetchClaim(key, false);
  if (key !== view().key) return;
  fill(byId("about"), [Object.assign(element("a", "", "Back"), { href: addressOf({}) }), " · Tick posts or wordings to correct them."]);
  fill(byId("one"), claim ? [entry(claim, 0)] : []);
  if (!claim) byId("about").append(" This claim is no longer here: its posts were removed.");
  makeCurrent(byId("one").firstChild);
  scrollTo(0, 0);
  if (claim?.is_settled !== false) return;
  await resultOf(ask(`claims/${key}/read`, "POST"));
  await redrawFromServer([claim.key]);
}

async function circulatingView() {
  const { circulating } = await ask("circulating");
  const none = content.checked_against ? "No post was found to repeat any of your fact-checks." : "Choose Add fact-checks to look for some.";
  return [
    "Published fact-checks whose rumour some posts repeat, the most repeated first.",
    circulating.length > 0 ? element("ul", "spaced", ...circulating.map(circulatingCheck)) : element("p", "", none),
  ];
}

async function additionsView() {
  const { additions } = await ask("additions");
  return [`All that was added to ${content.path}, the latest first.`, element("ul", "spaced", ...additions.reverse().map(additionLine))];
}

async function briefView() {
  const { claims } = await askForClaims({ top: 1000, mark: "keep", day: "all", taste: false, brief: true });
  const about = `${count(claims.length, "kept claim")}, from ${count(content.posts, "post")}. Made ${utc(new Date().toISOString().slice(0, 16).replace("T", " "))}.`;
  return [
    "The kept claims, on one printed page, without your notes.",
    ...(claims.length === 0 ? [element("p", "", "Keep some claims, and they will be here.")]
      : [element("p", "", button("Print", () => print(), { className: "primary" })), brief(claims, content.db.replace(/\.db$/, ""), about)]),
  ];
}

async function speechView() {
  const { speech, speaker } = view();
  const { files, sentences } = await ask(`additions/${speech}/transcript`);
  const speakers = [...new Set(sentences.map((each) => each.speaker).filter((name) => name))].slice(0, SPEAKERS_OFFERED);
  const select = element("select", "", new Option("Everyone", ""), ...speakers.map((name) => new Option(name)));
  Object.assign(select, { value: speaker ?? "", onchange: () => go({ speaker: select.value }, "replaceState") });
  const turns = element("div", "transcript");
  sentences.forEach((sentence, at) => {
    if (speaker && sentence.speaker !== speaker) return;
    const isNewTurn = at === 0 || sentence.speaker !== sentences[at - 1].speaker || turns.lastChild.children.length > 8;
    if (isNewTurn) turns.append(element("p", "", element("b", "", smallPrint(sentence.speaker, sentence.time))));
    const text = words("", sentence.text);
    const isClaim = sentence.key && sentence.mark !== "dismiss";
    const hue = sentence.mark ? VIOLET : YELLOW;
    turns.lastChild.append(" ", isClaim ? Object.assign(linkTo(sentence, tinted(element("mark", "", text), hue)), { className: "" }) : text);
  });
  return [
    `${files.join(", ")}. Its claims are marked: choose one to keep it, or to see where else it is said.`,
    speakers.length > 1 && element("label", "field", "Speaker", select),
    turns,
  ];
}

async function showOther() {
  const [other, address] = [byId("other"), addressOf({})];
  const make = { checks: circulatingView, additions: additionsView, brief: briefView, speech: speechView }[view().tab];
  if (other.dataset.address !== address) other.replaceChildren();
  await refreshCounts();
  const [about, ...parts] = await make();
  if (address !== addressOf({})) return;
  byId("about").textContent = about;
  fill(other, parts.filter((part) => part));
  scrollTo(0, other.dataset.address === address ? listScroll : 0);
  other.dataset.address = address;
}

async function showView() {
  const { tab, sort, q, key } = view();
  const shown = key ? "one" : isList(view()) ? "listed" : "other";
  if (byId("one").hidden) listScroll = scrollY;
  if (shown === "other") {
    delete byId("claims").dataset.address;
    withdrawUpdates();
  }
  for (const id of ["one", "listed", "other"]) byId(id).hidden = id !== shown;
  if (shown !== "one") byId("one").replaceChildren();
  if (searched() !== q) byId("search").value = q;
  for (const input of byId("tabs").elements) input.checked = input.value === tab;
  byId("sort").value = sort;
  byId("heading").textContent = key ? "One claim" : q ? `Search: ${q}` : HEADINGS[tab];
  await { one: () => showClaim(key), listed: showList, other: showOther }[shown]();
  showTicked();
  highlight();
}
