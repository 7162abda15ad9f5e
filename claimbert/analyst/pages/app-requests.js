// The app: asking the server, asking the user, and saying what happened.

const token = new URLSearchParams(location.search).get("token");
const shorten = (text) => (text.length > 70 ? `${text.slice(0, 70)}…` : text);
const button = (label, onclick, more = {}) => Object.assign(element("button", "", label), { onclick, ...more });
const undoings = []; // the latest last: what was `said`, and a function that will `undo` it
let lastChange = Promise.resolve();

async function ask(path, method = "GET", body = undefined) {
  const headers = { Authorization: `Bearer ${token}` };
  if (body && !(body instanceof FormData)) [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  const answer = await fetch(`/api/${path}`, { method, headers, body }).catch(() => {
    throw new Error("The app has stopped, so this was not done. Start it again, and then try once more.");
  });
  if (answer.ok) return path.startsWith("digest.") ? answer.blob() : answer.json();
  const { detail } = await answer.json().catch(() => ({ detail: "This failed; the terminal says why." }));
  throw new Error(detail.failure?.problem ?? detail);
}
onunhandledrejection = ({ reason }) => say(reason.message);

// Changes reach the server in the order in which they were made, however quickly.
function inTurn(change) {
  const done = lastChange.then(change);
  lastChange = done.catch(() => {});
  return done;
}

function say(message, undoLabel = "") {
  for (const old of byId("jobs").querySelectorAll(".succeeded:not(:has(.update))")) old.remove();
  byId("toast").firstChild.replaceWith(words("", message));
  Object.assign(byId("undo"), { textContent: undoLabel, hidden: !undoLabel });
  byId("toast").hidden = false;
}

function offerUndo(said, undo) {
  undoings.push({ said, undo });
  say(said, "Undo");
}

const undoLatest = () => inTurn(async () => {
  if (undoings.length === 0) return;
  const { said, undo } = undoings.pop();
  await undo();
  say(`Undid “${said}”`, undoings.length > 0 ? "Undo more" : "");
});

const formOf = (name) => byId(`${name}-dialog`).firstChild;
const filledIn = (name) => Object.fromEntries([...new FormData(formOf(name))].filter(([, value]) => value));

// What is filled in, or null if the dialog is cancelled.
function form(name) {
  const dialog = byId(`${name}-dialog`);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? filledIn(name) : null);
  });
}

async function confirmRemoval(question, consequence, named = []) {
  fill(byId("removal-question"), [words("", question)]);
  fill(byId("removal-named"), named.map((each) => element("li", "about", words("", each))));
  byId("removal-consequence").textContent = consequence;
  return Boolean(await form("removal"));
}
