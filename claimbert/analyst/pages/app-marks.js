// The app: marks, notes and titles.

// Only the mark is sent, as another tab may have changed the note.
async function saveMark(key, mark) {
  const { is_followed, total_when_marked, has_grown_sharply } = await ask(`claims/${key}/mark?brief=true`, "PUT", { mark });
  for (const made of entriesOf(key)) {
    Object.assign(made.claim, { mark, is_followed, total_when_marked, has_grown_sharply });
    showMark(made);
  }
  refreshCounts();
}

function toggle(made, mark) {
  if (!made) return;
  inTurn(async () => {
    const { key, mark: before } = made.claim;
    const said = before === mark ? `No longer ${MARKED[mark]}` : MARKED[mark].replace(/^./, (first) => first.toUpperCase());
    await saveMark(key, before === mark ? null : mark);
    offerUndo(`${said}: ${nameOf(made.claim)}`, () => saveMark(key, before));
  });
}

async function saveText(key, kind, text) {
  await ask(`claims/${key}/${kind === "note" ? "mark" : "title"}`, "PUT", { [kind]: text });
  await redrawFromServer([key]);
}

// The `kind` is "note" or "title". What was typed outlives an app that has stopped.
async function writeText(key, kind) {
  const [{ claim }] = entriesOf(key);
  const [unsaved, field] = [`unsaved ${kind} ${content.path} ${key}`, formOf(kind).text];
  let before = claim[kind];
  formOf(kind).querySelector(".about").textContent = claim.text;
  field.value = localStorage[unsaved] ?? before;
  fetchClaim(key).then((latest) => { // another tab may have changed it
    if (latest && field.value === before && field.checkVisibility()) field.value = before = latest[kind];
  }, () => {});
  const filled = await form(kind);
  if (filled) {
    localStorage[unsaved] = filled.text ?? "";
    await inTurn(() => saveText(key, kind, filled.text ?? ""));
    offerUndo(`${kind === "note" ? "Noted" : "Titled"}: ${nameOf(claim)}`, () => saveText(key, kind, before));
  }
  delete localStorage[unsaved];
}

const writeNote = (key) => writeText(key, "note");
const writeTitle = (key) => writeText(key, "title");
