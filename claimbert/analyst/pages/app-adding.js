// The app: seeing files as they would be read, adding them, and removing what was added.

const ROLES = ["text", "date", "link", "reposts"];
const SHOWN = { // for each kind of file, the cells of a row, under their headings
  posts: { Text: ({ speaker, text }) => (speaker ? `${speaker}: ${text}` : text), Date: ({ date, time }) => date ?? time, Link: ({ url }) => url, Reposts: ({ reposts }) => reposts },
  checked: { Claim: ({ text }) => text, Verdict: ({ verdict }) => verdict, Date: ({ date }) => date, Link: ({ url }) => url },
};

function bodyOf(files) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  return body;
}

function offerColumns({ columns, chosen }) {
  for (const select of ROLES.map((role) => formOf("preview")[role])) {
    const { name: role, value } = select;
    const named = Object.entries(columns).map(([column, cell]) => new Option(`${column}: ${cell}`, column));
    const own = new Option(!value && chosen[role] ? chosen[role] : "worked out", "");
    fill(select, [own, ...(role === "text" ? [] : [new Option("none", "none")]), ...named]);
    select.value = value;
  }
}

function aboutLanguage({ kind, is_english, story_language, has_own_model }) {
  const select = formOf("preview").language;
  select.disabled = select.parentElement.hidden = has_own_model || kind === "checked";
  if (select.disabled) return null;
  if (!select.dataset.isChosen) select.value = is_english && story_language !== "many" ? "english" : "many";
  if (select.value === "english" && !is_english) return "Much of this is not in English, so the English model will miss most of its claims";
  if (select.value === story_language || (select.value === "english" && !story_language)) return null;
  const again = story_language ? " The story's other posts will be read again by it; your marks, notes and corrections stay" : "";
  return select.value === "many" ? `The model for many languages downloads 480 MB the first time.${again}` : `The English model will be used.${again}`;
}

function showPreview(preview) {
  const { kind, rows, notices, failure } = preview;
  const fields = formOf("preview");
  fields.kind.value = kind;
  fields.dataset.kind = kind;
  offerColumns(preview);
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", words("", `${cell || "–"}`))));
  const cells = (each) => Object.values(SHOWN[kind]).map((cell) => cell(each));
  fill(byId("preview-rows"), failure ? [] : [row("th", Object.keys(SHOWN[kind])), ...rows.map((each) => row("td", cells(each)))]);

  const language = !failure && aboutLanguage(preview);
  const said = [...(failure ? [failure] : notices), ...(language ? [{ problem: language, option: "language" }] : [])];
  fill(byId("preview-notices"), said.map(({ problem }) => tinted(element("p", "", words("", `${problem.replace(/\.$/, "")}.`)), failure ? RED : YELLOW)));
  for (const field of fields.elements) field.classList.toggle("doubted", said.some(({ option }) => option === field.name));
  byId("more-options").open ||= Boolean(byId("more-options").querySelector(".doubted"));
  fields.querySelector(".primary").disabled = Boolean(failure);
}

// Files with the same columns are read as the user last chose to read them.
const REMEMBERED = [...ROLES, "date_order"];
const layoutOf = ({ kind, columns }) => `columns ${content.path} ${JSON.stringify([kind, ...Object.keys(columns)])}`;

function rememberColumns(preview, options) {
  localStorage[layoutOf(preview)] = JSON.stringify(options, REMEMBERED);
}

// Fill in what the user would otherwise have to, and say whether there was any.
function fillInAhead(preview) {
  const fields = formOf("preview");
  const remembered = Object.entries(JSON.parse(localStorage[layoutOf(preview)] ?? "{}"));
  for (const [name, value] of remembered) fields[name].value = value;
  byId("more-options").open ||= Boolean(fields.date_order.value);
  fields.transcript.checked = preview.notices.some(({ option }) => option === "transcript");
  return remembered.length > 0 || fields.transcript.checked;
}

// `given` has any of the dialog's fields that are settled already.
async function addFiles(files, given = {}) {
  if (files.length === 0) return false;
  const [fields, name] = [formOf("preview"), files.map((file) => file.name).join(", ")];
  if (files.reduce((sum, file) => sum + file.size, 0) > content.most) {
    say(`${name} is over the limit of ${content.most / 1e6} MB. Add it in smaller parts.`);
    return false;
  }
  let asked = 0;
  let shown;
  async function look({ language, ...options }) {
    const request = ++asked;
    fields.querySelector(".primary").disabled = true;
    const preview = await ask(`preview?${new URLSearchParams(options)}`, "POST", bodyOf(files));
    if (request === asked) showPreview((shown = preview));
  }

  async function lookFirst() {
    await look(given);
    if (fillInAhead(shown)) await look(filledIn("preview"));
  }

  fields.reset();
  delete fields.language.dataset.isChosen;
  byId("more-options").open = false;
  fill(byId("preview-name"), [words("", name)]);
  byId("drop-demo-first").hidden = !content.has_demo;
  const reading = byId("jobs").appendChild(notice(BLUE, `${name}: reading…`, element("progress", "")));
  await lookFirst().finally(() => reading.remove());
  fields.onchange = ({ target }) => {
    if (target.name === "language") target.dataset.isChosen = true;
    if (target.name !== "drop_demo") look(filledIn("preview"));
  };
  const { kind, drop_demo: dropsDemo, ...options } = (await form("preview")) ?? {};
  if (!kind) return false;

  rememberColumns(shown, options);
  if (dropsDemo && content.has_demo) await removeDemo();
  const sending = byId("jobs").appendChild(notice(BLUE, `${name}: reading…`, element("progress", "")));
  const sent = (kind === "posts" ? [files] : files.map((file) => [file]))
    .map((some) => ask(`${kind}?${new URLSearchParams(options)}`, "POST", bodyOf(some)));
  for (const job of await Promise.all(sent).finally(() => sending.remove())) watch(job);
  return true;
}

async function removeDemo() {
  const { additions } = await ask("additions");
  for (const { id } of additions.filter((each) => each.is_demo)) await resultOf(ask(`additions/${id}`, "DELETE"));
  undoings.length = 0;
  byId("jobs").querySelector(".succeeded")?.remove();
  await showAfresh();
}

async function removeAddition({ id, kind, added }, name) {
  const shared = added ? "except those that another addition also holds. "
    : "and so may be those that a later file repeated, which the story did not record back then. To keep them, add that file again first. ";
  const consequence = {
    posts: `Its posts are erased from the story's file, ${shared}`
      + "A claim that is left with no post goes too, with its mark and note. The others keep theirs.",
    checks: "Its fact-checks are erased from the story's file. Your marks and notes stay.",
    "typed claim": "Your wording is erased. If no post repeats it, its mark and note go too.",
  }[kind];
  if (await confirmRemoval(`Remove ${name}?`, consequence)) await watch(await ask(`additions/${id}`, "DELETE"));
}

function additionLine(addition) {
  const { id, kind, files, claim, posts, checks, added } = addition;
  const name = claim ? `“${shorten(claim)}”` : files.join(", ");
  const holds = { posts: count(posts, addition.is_speech ? "sentence" : "post"), checks: count(checks, "fact-check") }[kind] ?? "your own claim";
  return element("li", "row",
    words("", name), smallPrint(holds, added && `added ${utc(added)}`),
    addition.is_speech && Object.assign(element("a", "", "Read it in order"), { href: addressOf({ tab: "speech", speech: id, speaker: "" }) }),
    button("Remove", () => removeAddition(addition, name), { ariaLabel: `Remove ${name}` }));
}
