// The app: merging claims, and taking out, recounting or removing the posts that are ticked.

const ticked = () => [...shownClaims().querySelectorAll(".tick:checked")];

// `choice` is a post's `number`, or a `wording`.
tickBox = (choice, text) =>
  Object.assign(element("input", "tick"), { type: "checkbox", ariaLabel: `Choose: ${shorten(text)}`, choice, text });

// All that are ticked belong to one claim.
function showTicked(latest = undefined) {
  for (const box of latest ? ticked() : []) box.checked = box.closest("article") === latest.closest("article");
  const boxes = ticked();
  byId("ticked").hidden = boxes.length === 0;
  byId("ticked-count").textContent = `${boxes.length.toLocaleString("en")} chosen`;
  if (boxes.length > 0) byId("toast").hidden = true;
}

function takeTicked() {
  const boxes = ticked();
  const all = (name) => boxes.map(({ choice }) => choice[name]).filter((each) => each);
  const taken = { claim: boxes[0].closest("article").claim, posts: { numbers: all("number"), wordings: all("wording") } };
  untick();
  return taken;
}

function untick() {
  for (const box of ticked()) box.checked = false;
  showTicked();
}

async function undoCorrection({ id, kind, claim, other }) {
  await resultOf(ask(`corrections/${id}`, "DELETE"));
  await redrawFromServer([claim, other], kind === "merge" ? [claim, other] : [claim]);
}

function correctionLine({ key, correction }) {
  const done = correction.kind === "merge" ? "You merged another claim into this one."
    : key === correction.claim ? "You took some posts out of this claim."
    : "You took these posts out of another claim.";
  const undo = () => inTurn(async () => {
    await undoCorrection(correction);
    say("Undone.");
  });
  return element("p", "quiet", `${done} `, button("Undo that", undo));
}

async function showCorrected(said, oldKeys, newKeys) {
  await redrawFromServer(oldKeys, newKeys);
  const { correction } = await fetchClaim(newKeys[0]);
  offerUndo(said, () => undoCorrection(correction));
}

async function offerForMerging(key) {
  const q = formOf("merge").q.value.trim();
  const { claims } = await askForClaims({ like: key, q, mark: "any", day: "all", top: 10, brief: true });
  if (q !== formOf("merge").q.value.trim()) return;
  const choice = (claim) => element("label", "",
    Object.assign(element("input", ""), { type: "radio", name: "into", value: claim.key, required: true }),
    " ", words("", claim.title || claim.text), " ", smallPrint(count(claim.total, "post"), MARKED[claim.mark]));
  fill(byId("merge-choices"), claims.length > 0 ? claims.map(choice) : [element("p", "quiet", "No other claim was found.")]);
}

async function merge(key) {
  const [{ claim }] = entriesOf(key);
  formOf("merge").reset();
  formOf("merge").querySelector(".about").textContent = claim.title || claim.text;
  formOf("merge").q.oninput = () => offerForMerging(key);
  byId("merge-choices").replaceChildren();
  offerForMerging(key);
  const { into } = (await form("merge")) ?? {};
  if (!into) return;
  await inTurn(async () => {
    const merged = await resultOf(ask(`claims/${key}/merge`, "POST", { into }));
    await showCorrected(`Merged: ${nameOf(claim)}`, [key, into], [merged]);
  });
}

function takeOut() {
  const { claim, posts } = takeTicked();
  inTurn(async () => {
    const other = await resultOf(ask(`claims/${claim.key}/split`, "POST", posts));
    await showCorrected(`Taken out of: ${nameOf(claim)}`, [claim.key], [claim.key, other]);
  });
}

function countAsDenials(denies) {
  const { claim, posts } = takeTicked();
  const rule = async (ruling) => {
    await resultOf(ask(`claims/${claim.key}/denials`, "POST", { ...posts, denies: ruling }));
    await redrawFromServer([claim.key]);
  };
  inTurn(async () => {
    await rule(denies);
    offerUndo(`Counted as ${denies ? "denying" : "passing on"}: ${nameOf(claim)}`, () => rule(null));
  });
}

async function removePosts() {
  const named = ticked().map(({ choice, text }) => `${choice.wording ? "Every post with the words" : "The post"} “${shorten(text)}”`);
  const consequence = "They are erased from the story's file, which can't be undone. Any other posts stay, even copies and reposts.";
  if (!(await confirmRemoval("Remove these from the story?", consequence, named))) return;
  const { claim, posts } = takeTicked();
  await inTurn(async () => {
    const removed = await resultOf(ask(`claims/${claim.key}/remove`, "POST", posts));
    await redrawFromServer([claim.key]);
    say(`Removed ${count(removed, "post")}.`);
  });
}
