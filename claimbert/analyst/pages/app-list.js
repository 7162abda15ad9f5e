// The app: lists of claims. A change redraws its own entry, and moves no other.

const PAGE = 20;
const ACTIONS = { keep: "Keep", follow: "Follow", dismiss: "Dismiss" };

// The list stays in the page, hidden, while one claim is shown, so that Back finds it as it was.
const shownClaims = () => byId(view().key ? "one" : "claims");
const isShowingClaims = () => shownClaims().checkVisibility() && shownClaims().children.length > 0;
const current = () => shownClaims().querySelector("[aria-current]");
const entriesOf = (key) => [...document.querySelectorAll("article")].filter(({ claim }) => claim.key === key);
const nameOf = (claim) => shorten(claim.title || claim.text);
const fetchClaim = async (key, brief = true) => (await askForClaims({ key, mark: "any", brief })).claims[0];

linkTo = ({ key }, label) => Object.assign(element("a", "opener", label), { href: addressOf({ key }) });

// Every answer also brings the story's counts.
async function askForClaims(query) {
  const { claims, ...counts } = await ask(`claims?${new URLSearchParams(query)}`);
  Object.assign(content, counts);
  describeStory();
  return { claims };
}
const refreshCounts = () => askForClaims({ top: 1, mark: "keep", brief: true });

// A search looks through every claim, whichever tab or day is chosen.
function listQuery(top) {
  const { tab, day, sort, q } = view();
  return q ? { top, q, sort, mark: "any", day: "all" } : { top, day, sort, mark: tab, taste: byId("taste").checked };
}

function entry(claim, at) {
  const terms = claim.by_meaning ? [] : searchTerms();
  const made = Object.assign(article(claim, at, { terms, unseen: terms, id: searchedId() }), { claim });
  made.firstChild.href = addressOf({ key: claim.key });
  made.querySelector("p.row").before(element("p", "row actions",
    ...Object.entries(ACTIONS).map(([mark, label]) => button(label, () => toggle(made, mark), { value: mark })),
    button(claim.note ? "Edit note" : "Add note", () => writeNote(claim.key)),
    button("Title…", () => writeTitle(claim.key)),
    button("Merge…", () => merge(claim.key))));
  if (claim.correction) made.querySelector(".actions + .row").after(correctionLine(claim));
  if (claim.count === 0) made.lastChild.before(element("p", "", "No post has been found to repeat this yet. Those that you add later are searched too."));
  if (!view().key && terms.some((term) => !term.test(made.textContent))) {
    made.querySelector(".actions + .row").after(element("p", "", linkTo(claim, "Go to this claim to see where it was found")));
  }
  showMark(made);
  return made;
}

// A dismissed entry shrinks below its buttons, so that a second tap can't land on the next one.
function showMark(made) {
  const { mark } = made.claim;
  for (const each of made.querySelectorAll(".actions [value]")) each.ariaPressed = each.value === mark;
  made.querySelector(".actions + .row").replaceWith(facts(made.claim));
  made.classList.toggle("dismissed", mark === "dismiss" && view().tab !== "dismiss" && !view().q && !view().key);
}

// A fold is known by its section and by whether it lists posts, as its label has a count.
const foldName = (opener) => `${opener.closest("section")?.classList[0]} ${opener.parentElement.className} ${opener.closest("li") !== null}`;

function openAsBefore(made, old) {
  const open = new Set([...old.querySelectorAll('[aria-expanded="true"]')].map(foldName));
  for (const opener of made.querySelectorAll('[aria-expanded="false"]')) if (open.has(foldName(opener))) opener.click();
}

// Put these claims where the entries for `keys` are.
function redraw(keys, claims) {
  for (const list of [byId("claims"), byId("one")]) {
    const old = keys.flatMap((key) => entriesOf(key).filter((each) => list.contains(each)));
    if (old.length === 0) continue;
    const [wasCurrent, hadFocus] = [old.some((each) => each.ariaCurrent), old.some((each) => each.contains(document.activeElement))];
    const drawn = claims.map((claim) => entry(claim, 0));
    if (drawn.length > 0) openAsBefore(drawn[0], old[0]);
    old[0].before(...drawn);
    for (const each of old) each.remove();
    [...list.children].forEach((each, at) => (each.firstChild.textContent = at + 1));
    if (wasCurrent) drawn[0]?.setAttribute("aria-current", "true");
    if (hadFocus) drawn[0]?.focus({ preventScroll: true });
  }
  showTicked();
}

async function redrawFromServer(oldKeys, newKeys = oldKeys) {
  const claims = await Promise.all(newKeys.map((key) => fetchClaim(key, !view().key)));
  redraw([...new Set([...oldKeys, ...newKeys])], claims.filter((claim) => claim));
}

// Add the next page to the list. Those that it has already stay where they are.
async function listMore() {
  const [list, address] = [byId("claims"), byId("claims").dataset.address];
  const top = list.children.length + PAGE;
  const { claims } = await askForClaims({ ...listQuery(top), brief: true });
  if (address !== list.dataset.address) return;
  const shown = new Set([...list.children].map(({ claim }) => claim.key));
  for (const claim of claims.filter(({ key }) => !shown.has(key))) list.append(entry(claim, list.children.length));
  byId("more").hidden = claims.length < top;
}

function makeCurrent(chosen) {
  current()?.removeAttribute("aria-current");
  chosen?.setAttribute("aria-current", "true");
}

function moveTo(chosen, block = "nearest") {
  if (!chosen) return;
  makeCurrent(chosen);
  chosen.focus({ preventScroll: true });
  (block === "start" ? chosen : chosen.querySelector(".actions")).scrollIntoView({ block });
}
