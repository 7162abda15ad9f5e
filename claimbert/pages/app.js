// The app. The address's fragment says what is listed, so that Back and reloading both work.

const token = new URLSearchParams(location.search).get("token");
const PAGE = 20;
const ACTIONS = { keep: "Keep", follow: "Follow", dismiss: "Dismiss" };
const HEADINGS = { open: "Claims worth checking", keep: "Kept claims", follow: "Followed claims", dismiss: "Dismissed claims" };
const DOING = {
  splitting: "cutting the posts into passages", skimming: "skimming them", gathering: "gathering like ones",
  scoring: "reading closely", comparing: "comparing versions", saving: "saving", matching: "looking through the fact-checks",
};
const undone = []; // each change of a mark or a note, as the claim was before it
let [wanted, asked] = [PAGE, 0]; // the number of claims to list; that of the latest request
let place = null; // where the reader left a list, to look at one claim

const view = () => ({ mark: "open", day: "latest", q: "", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
const current = () => byId("claims").querySelector("[aria-current]");
const entryOf = (key) => [...byId("claims").children].find(({ claim }) => claim.key === key);
const shorten = (text) => (text.length > 70 ? `${text.slice(0, 70)}…` : text);

function say(message, undoLabel = "") {
  byId("toast").firstChild.replaceWith(words("", message));
  Object.assign(byId("undo"), { textContent: undoLabel, hidden: !undoLabel });
  byId("toast").hidden = false;
}

async function ask(path, method = "GET", body = undefined) {
  const headers = { Authorization: `Bearer ${token}` };
  if (body && !(body instanceof FormData)) [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  const answer = await fetch(`/api/${path}`, { method, headers, body }).catch(() => {
    throw new Error("The app has stopped, so this was not done. Start it again, and open the address that it prints.");
  });
  if (answer.ok) return path.startsWith("digest.") ? answer.blob() : answer.json();
  const { detail } = await answer.json().catch(() => ({ detail: "This failed; the terminal says why." }));
  throw Object.assign(new Error(detail.error ?? detail), { columns: detail.columns });
}
onunhandledrejection = ({ reason }) => say(reason.message);

// What is filled in, or null if the dialog is cancelled.
function form(name) {
  const dialog = byId(`${name}-dialog`);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const filled = [...new FormData(dialog.firstChild)].filter(([, value]) => value);
      resolve(dialog.returnValue ? Object.fromEntries(filled) : null);
    };
  });
}

// ---- Listing

// A search from the first list looks through every claim, even a dismissed one.
function query() {
  const { mark, day, q, key } = view();
  if (key) return { key, mark: "any" };
  return { top: wanted, day, q, mark: q && mark === "open" ? "any" : mark, taste: byId("taste").checked };
}

function go(changes, how = "pushState") {
  const { key, ...others } = view();
  history[how](null, "", `#${new URLSearchParams({ ...others, ...changes })}`);
  return onpopstate();
}

// The `settled` claims stay at the top as they are, so that no claim jumps over the reader's place.
async function refresh(settled = []) {
  const request = ++asked;
  const found = await ask(`claims?${new URLSearchParams({ ...query(), brief: true })}`);
  if (request !== asked) return;
  const others = found.claims.filter(({ key }) => !settled.some((claim) => claim.key === key));
  Object.assign(content, found, { claims: [...settled, ...others] });
  const terms = searchTerms();
  const kept = [...byId("claims").children].slice(0, settled.length);
  const drawn = (claim, at) => (kept[at]?.claim === claim ? kept[at] : entry(at, { terms, unseen: terms }));
  fill(byId("claims"), content.claims.map(drawn));
  byId("more").hidden = found.claims.length < wanted;
  describe();
  highlight();
}

function describe() {
  const { mark, day, q, key } = view();
  const isEmpty = content.posts + content.found === 0;
  byId("empty").hidden = !isEmpty;
  byId("in-demo").hidden = !content.has_demo;
  byId("first-steps").hidden = Object.keys(content.marks).length > 0 || content.claims.length === 0;
  for (const part of document.querySelectorAll("main > header, main > footer, #end")) part.hidden = isEmpty;
  byId("summary").textContent = `${content.db}: ${count(content.found, "claim")} in ${count(content.posts, "post")}`;
  if (searched() !== q) byId("search").value = q;
  for (const input of byId("marks").elements) {
    input.checked = input.value === mark;
    if (input.nextElementSibling) input.nextElementSibling.textContent = content.marks[input.value] ?? "";
  }
  const days = Object.entries(content.days).reverse().map(([each, posts]) => new Option(`${each} (${count(posts, "post")})`, each));
  fill(byId("day"), [new Option("What's new first", "latest"), new Option("All days, best first", "all"), ...days]);
  byId("day").value = day;
  byId("heading").textContent = key ? "One claim" : q ? `Claims with “${q}”` : HEADINGS[mark];
  const order = {
    latest: "Claims that are new or growing in the latest export come first, with any followed ones that it repeats.",
    all: "The best of all days come first.",
  }[day] ?? `Those posted on ${day}, with the new and growing ones first. Counts are over all days.`;
  const checks = content.checked_against ? ` Fact-checks are from ${content.checked_against}.` : "";
  fill(byId("about"), key ? [Object.assign(element("a", "", "Back to the list"), { href: addressOf({}) })] : [order + checks]);
  byId("none").textContent = content.claims.length > 0 ? ""
    : q ? "No claim here holds all of those words."
    : mark === "open" ? "There are no claims to read here."
    : `Claims that you ${mark} are listed here.`;
}

function addressOf(changes) {
  const { key, ...others } = view();
  return `#${new URLSearchParams({ ...others, ...changes })}`;
}
linkTo = ({ key }, label) => Object.assign(element("a", "opener", label), { href: addressOf({ key }) });

function entry(at, sought) {
  const claim = content.claims[at];
  const made = Object.assign(article(at, sought), { claim });
  made.firstChild.href = addressOf({ key: claim.key });
  const buttons = Object.entries(ACTIONS).map(([mark, label]) =>
    Object.assign(element("button", "", label), { ariaPressed: claim.mark === mark, onclick: () => toggle(made, mark) }));
  const note = Object.assign(element("button", "", claim.note ? "Edit note" : "Add note"), { onclick: () => writeNote(made) });
  made.querySelector("p.row").after(element("p", "row actions", ...buttons, note));
  if (claim.count === 0) made.lastChild.before(element("p", "", "No post has been found to repeat this yet. Those that you add later are searched too."));
  return made;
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

// ---- Marks and notes

async function change(made, changes, message) {
  const { key, text } = made.claim;
  const at = Number(made.dataset.at);
  const saved = await ask(`claims/${key}/mark`, "PUT", changes); // only these, as another tab may have changed the rest
  const now = { mark: saved.mark, note: saved.note, is_followed: saved.is_followed };
  const said = `${message}: ${shorten(text)}`;
  undone.push({ key, said, before: Object.fromEntries(Object.keys(changes).map((name) => [name, made.claim[name]])) });
  say(said, "Undo");
  const listed = query().mark;
  const stays = listed === "any" || (listed === "open" ? now.mark !== "dismiss" : now.mark === listed || (listed === "follow" && now.is_followed));
  await refresh([...content.claims.slice(0, at), ...(stays ? [{ ...made.claim, ...now }] : [])]);
  moveTo(byId("claims").children[Math.min(at, content.claims.length - 1)]);
}

function toggle(made, mark) {
  if (!made) return;
  const isOff = made.claim.mark === mark;
  const said = isOff ? `No longer ${MARKED[mark]}` : MARKED[mark].replace(/^./, (first) => first.toUpperCase());
  return change(made, { mark: isOff ? null : mark }, said);
}

async function writeNote(made) {
  if (!made) return;
  byId("noted").textContent = made.claim.text;
  const { key, note } = made.claim;
  byId("note-dialog").firstChild.note.value = localStorage[`unsaved ${content.db} ${key}`] ?? note;
  const filled = await form("note");
  if (filled) {
    localStorage[`unsaved ${content.db} ${key}`] = filled.note ?? ""; // in case the app has stopped
    await change(made, { note: filled.note ?? "" }, "Noted");
  }
  delete localStorage[`unsaved ${content.db} ${key}`];
}

async function undo() {
  if (undone.length === 0) return;
  const { key, before, said } = undone.at(-1);
  await ask(`claims/${key}/mark`, "PUT", before);
  undone.pop();
  say(`Undid “${said}”`, undone.length > 0 ? "Undo more" : "");
  await refresh();
  moveTo(entryOf(key));
}

// ---- Adding

function notice(hue, text, ...more) {
  return tinted(element("div", "", element("p", "row", words("", text)), ...more), hue);
}

// Show a job until it ends. A reloaded page takes it up again.
async function watch(job, kind, shown = byId("jobs").appendChild(element("div", ""))) {
  const show = (made) => shown.replaceWith(shown = made);
  sessionStorage[job.id] = kind;
  byId("toast").hidden = true;
  for (const old of byId("jobs").querySelectorAll(".succeeded")) old.remove(); // warnings and errors stay
  while (["waiting", "running"].includes(job.state)) {
    const bar = Object.assign(element("progress", ""), { max: job.total ?? 1, value: job.done ?? 0 });
    const doing = DOING[job.doing] ?? (job.state === "waiting" ? "waiting for its turn" : "loading the models");
    if (shown.dataset.doing !== doing) show(notice(BLUE, `${job.name}: ${doing}…`, bar)); // said once, to a screen reader
    shown.dataset.doing = doing;
    shown.lastChild.replaceWith(bar);
    await new Promise((resolve) => setTimeout(resolve, 500));
    job = await ask(`jobs/${job.id}`).catch((error) => ({ ...job, state: "failed", error: error.message }));
  }
  delete sessionStorage[job.id];
  const done = {
    posts: job.result ? `added ${count(job.result, "new post")}.` : "nothing was added, as all its posts are here already.",
    checked: "added. A fact-check that matches a claim is now shown under it.",
    demo: "removed.",
    read: "read closely.",
    claims: "you now follow this claim.",
  }[kind];
  const warnings = job.warnings.map((warning) => element("p", "quiet", words("", warning)));
  show(notice(job.error ? RED : warnings.length > 0 ? YELLOW : GREEN, `${job.name}: ${job.error ?? done}`, ...warnings));
  shown.classList.toggle("succeeded", !job.error && warnings.length === 0);
  shown.firstChild.append(Object.assign(element("button", "", "×"), { ariaLabel: "Close", onclick: () => shown.remove() }));
  if (!["claims", "read"].includes(kind)) place = null; // the list has changed
  if (kind === "claims" && !job.error) await go({ key: job.result });
  else if (job.error || current() || kind === "read") await refresh(); // if the reader is at a claim, the view stays
  else await go({ mark: "open", day: "latest", q: "" }, "replaceState");
}

async function dropDemo() {
  byId("jobs").replaceChildren();
  undone.length = 0;
  await watch(await ask("demo", "DELETE"), "demo");
}

// Where the reader is in doubt, ask before anything is added. A doubt that was `raised` once is not again.
async function upload(kind, files, options = { strict: true }, raised = []) {
  if (files.length === 0) return;
  const [body, name] = [new FormData(), files.map((file) => file.name).join(", ")];
  if (files.reduce((sum, file) => sum + file.size, 0) > content.most) {
    return say(`${name} is over the limit of ${content.most / 1e6} MB. Split it, or use claimbert digest --db.`);
  }
  const mixes = kind === "posts" && content.has_demo && raised.length === 0;
  if (mixes && confirm("Remove the demo's invented posts and your marks on them first?")) await dropDemo();
  for (const file of files) body.append("file", file);
  const shown = byId("jobs").appendChild(notice(BLUE, `${name}: reading…`, element("progress", "")));
  scrollTo(0, 0);
  try {
    await watch(await ask(`${kind}?${new URLSearchParams(options)}`, "POST", body), kind, shown);
  } catch (error) {
    shown.remove();
    if (!/ --[a-z]/.test(error.message)) throw error; // no option would help
    if (options.strict && raised.includes(error.message)) return upload(kind, files, { ...options, strict: false }, raised);
    const columns = Object.entries(error.columns ?? {});
    const [wordiest] = columns.toSorted(([, a], [, b]) => b.split(" ").length - a.split(" ").length)[0] ?? [];
    const dialog = byId("doubt-dialog").firstChild;
    if (raised.length === 0) dialog.reset();
    fill(dialog.text, [new Option("worked out from their names", ""), ...columns.map(([column, cell]) => new Option(`${column}: ${cell}`, column))]);
    dialog.text.value = options.text ?? ((/--(checked-)?text-column/.test(error.message) && wordiest) || "");
    byId("doubt").textContent = error.message.replace(/; [^;\n]* --[a-z].*/g, "."); // the form stands for the flags
    byId("reading").hidden = kind === "checked";
    const filled = await form("doubt");
    if (filled) await upload(kind, files, { ...filled, strict: true }, [...raised, error.message]);
  }
}

for (const [button, input, kind] of [["add", "files", "posts"], ["add-checks", "checks-file", "checked"]]) {
  byId(button).onclick = () => byId(input).click();
  byId(input).onchange = ({ target }) => {
    upload(kind, [...target.files]);
    target.value = "";
  };
}
ondragover = ondragleave = ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") upload("posts", [...event.dataTransfer.files]);
};
byId("paste").onclick = async () => {
  const { text, ...options } = (await form("paste")) ?? {};
  if (text) await upload("posts", [new File([text], "pasted text.txt")], options);
  if (text) byId("paste-dialog").firstChild.reset();
};
byId("own").onclick = async () => {
  byId("own-dialog").firstChild.reset();
  const filled = await form("own");
  if (filled) await watch(await ask("claims", "POST", filled), "claims");
};
byId("demo").onclick = async () => watch(await ask("demo", "POST"), "posts");
byId("drop-demo").onclick = dropDemo;
byId("download").onclick = async () => {
  const { which, format } = (await form("download")) ?? {};
  if (!which) return;
  const filters = which === "shown" ? query() : { top: content.found || 1, mark: which, day: "all", taste: false };
  const file = await ask(`digest.${format}?${new URLSearchParams(filters)}`);
  Object.assign(element("a", ""), { href: URL.createObjectURL(file), download: `claims.${format}` }).click();
};

// ---- Starting

document.title = `${content.db} · claimbert`;
document.querySelector("nav h1").firstChild.data = "claimbert ";
document.querySelector(".pager").remove();
byId("list").replaceWith(byId("controls"));
byId("db").textContent = content.db;
byId("search").placeholder = "Search all claims";
byId("search").oninput = () => go({ q: searched() }, view().q ? "replaceState" : "pushState");
byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && moveTo(byId("claims").firstChild));
byId("marks").onchange = ({ target }) => go({ mark: target.value, q: "" });
byId("day").onchange = ({ target }) => go({ day: target.value });
byId("taste").checked = localStorage.taste !== "false";
byId("taste").onchange = ({ target }) => refresh(void (localStorage.taste = target.checked));
byId("more").onclick = async () => {
  const shown = content.claims.length;
  wanted += PAGE;
  await refresh(content.claims);
  moveTo(byId("claims").children[shown]);
};
byId("undo").onclick = undo;
byId("close").onclick = () => (byId("toast").hidden = true);
byId("claims").addEventListener("focusin", ({ target }) => makeCurrent(target.closest("article")));
for (const typed of document.querySelectorAll("dialog, select")) typed.onkeydown = (event) => event.stopPropagation();
for (const box of document.querySelectorAll("textarea")) {
  box.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && box.form.querySelector(".primary").click());
}
onKeys(document, {
  j: () => moveTo(current() ? current().nextSibling : byId("claims").firstChild, "start"),
  k: () => moveTo(current()?.previousSibling, "start"),
  s: () => toggle(current(), "keep"),
  f: () => toggle(current(), "follow"),
  x: () => toggle(current(), "dismiss"),
  n: () => writeNote(current()),
  u: undo,
  "/": () => byId("search").focus(),
});
onpopstate = async () => {
  const [isOne, list] = [Boolean(view().key), addressOf({})];
  const back = !isOne && place?.list === list ? place : null;
  place = isOne ? place ?? { list, wanted, key: current()?.claim.key } : null;
  wanted = back?.wanted ?? PAGE;
  byId("search").value = searched() === view().q ? byId("search").value : view().q;
  await refresh();
  if (back) moveTo(entryOf(back.key), "start");
  if (isOne && content.claims[0]?.is_settled === false) await watch(await ask(`claims/${view().key}/read`, "POST"), "read");
};
onpopstate();
for (const [id, kind] of Object.entries(sessionStorage)) {
  ask(`jobs/${id}`).then((job) => watch(job, kind), () => delete sessionStorage[id]);
}
