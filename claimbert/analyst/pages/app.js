// The app: joining its controls and keys to the other scripts, and starting it.

const SEARCH_PAUSE = 200; // milliseconds without a key, before the search is sent

document.title = `${content.db} · claimbert`;
document.querySelector("nav h1").firstChild.data = "claimbert ";
document.querySelector(".pager").remove();
byId("list").replaceWith(byId("controls"));
byId("db").textContent = content.path;
history.scrollRestoration = "manual";

// ---- What is shown

let pendingSearch;
const searchNow = () => {
  clearTimeout(pendingSearch);
  return go({ q: searched() }, view().q ? "replaceState" : "pushState");
};
Object.assign(byId("search"), { placeholder: "Search claims and notes", maxLength: 200 });
byId("search").oninput = () => {
  clearTimeout(pendingSearch);
  pendingSearch = setTimeout(searchNow, SEARCH_PAUSE);
};
byId("search").onkeydown = async ({ key }) => {
  if (key !== "Enter") return;
  delete byId("claims").dataset.address;
  await searchNow();
  moveTo(byId("claims").firstChild);
};
byId("tabs").onclick = ({ target }) => void (target.name && showAfresh({ tab: target.value, q: "" }));
byId("day").onchange = ({ target }) => go({ day: target.value, ...(isList(view()) ? {} : { tab: "open" }) });
byId("sort").onchange = ({ target }) => go({ sort: target.value, ...(isList(view()) ? {} : { tab: "open" }) });
byId("taste").checked = localStorage.taste !== "false";
byId("taste").onchange = ({ target }) => showAfresh(void (localStorage.taste = target.checked));
byId("more").onclick = async () => {
  const shown = byId("claims").children.length;
  await listMore();
  moveTo(byId("claims").children[shown]);
};

// ---- Adding and downloading

for (const [name, given] of [["add", {}], ["add-checks", { kind: "checked" }]]) {
  byId(name).onclick = () => {
    byId("files").onchange = ({ target }) => {
      addFiles([...target.files], given);
      target.value = "";
    };
    byId("files").click();
  };
}
ondragover = ondragleave = ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop" && !document.querySelector("dialog[open]")) addFiles([...event.dataTransfer.files]);
};
byId("paste").onclick = async () => {
  const { text } = (await form("paste")) ?? {};
  if (text && (await addFiles([new File([text], "pasted text.txt")], { kind: "posts" }))) formOf("paste").reset();
};
byId("own").onclick = async () => {
  formOf("own").reset();
  const filled = await form("own");
  if (filled) await watch(await ask("claims", "POST", filled));
};
byId("demo").onclick = async () => watch(await ask("demo", "POST"));
byId("drop-demo").onclick = removeDemo;
byId("download").onclick = async () => {
  const { which, format, notes = false } = (await form("download")) ?? {};
  if (!which) return;
  const all = { top: content.found || 1, day: "all", sort: view().sort, taste: false };
  const shown = [...shownClaims().querySelectorAll("article:not(.dismissed)")].map(({ claim }) => claim.key);
  const filters = which === "shown" ? { ...all, top: shown.length || 1, mark: "any", key: shown.join() } : { ...all, mark: which };
  const file = await ask(`digest.${format}?${new URLSearchParams({ ...filters, notes })}`);
  Object.assign(element("a", ""), { href: URL.createObjectURL(file), download: `claims.${format}` }).click();
};

// ---- Marking and correcting

byId("undo").onclick = undoLatest;
byId("close").onclick = () => (byId("toast").hidden = true);
byId("take-out").onclick = takeOut;
byId("denies").onclick = () => countAsDenials(true);
byId("passes-on").onclick = () => countAsDenials(false);
byId("remove-posts").onclick = removePosts;
byId("untick").onclick = untick;
for (const list of [byId("claims"), byId("one")]) {
  list.addEventListener("focusin", ({ target }) => makeCurrent(target.closest("article")));
  list.onchange = ({ target }) => showTicked(target);
}

// ---- Keys

for (const typed of document.querySelectorAll("dialog")) typed.onkeydown = (event) => event.stopPropagation();
addEventListener("keydown", (event) => event.target.matches("select") && event.stopPropagation(), { capture: true });
for (const box of document.querySelectorAll("textarea")) {
  box.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && box.form.querySelector(".primary").click());
}
const chosen = () => (isShowingClaims() ? current() : null);
onKeys(document, {
  j: () => isShowingClaims() && moveTo(chosen() ? chosen().nextSibling : shownClaims().firstChild, "start"),
  k: () => moveTo(chosen()?.previousSibling, "start"),
  s: () => toggle(chosen(), "keep"),
  f: () => toggle(chosen(), "follow"),
  x: () => toggle(chosen(), "dismiss"),
  n: () => chosen() && writeNote(chosen().claim.key),
  m: () => chosen() && merge(chosen().claim.key),
  u: undoLatest,
  "/": () => byId("search").focus(),
});

onpopstate = showView;
showView();
watchRunningJobs();
