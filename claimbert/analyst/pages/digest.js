// The digest. Every claim is on the page at once. It prints as a brief, unless the reader asks for all.

const CHECKS_SHOWN = 5;

function preview(claim) {
  const verdict = claim.checked?.kind === "same" && claim.checked.verdict;
  const flags = [disputeTag(claim), verdict && tag(`checked: ${verdict}`, null)].filter((flag) => flag);
  return [
    words("preview", `${content.claims.indexOf(claim) + 1}. ${claim.title || claim.text}`),
    flags.length > 0 && element("span", "row", ...flags),
  ];
}

// A search draws its own copies, so that clearing it brings back the folds as the reader left them.
const articles = content.claims.map((claim, at) => article(claim, at));
const current = () => byId("claims").querySelector("[aria-current]");
const tally = `${count(content.found, "claim")} in ${count(content.posts, "post")}`;
const onPage = count(articles.length, "claim");

function aboutTheBrief() {
  const found = searched() && `These were found by a search for “${searched()}”.`;
  return [byId("source").textContent, found].filter((sentence) => sentence).join(" ");
}

function narrow(kept) {
  const terms = searchTerms();
  const sought = { terms, unseen: terms, id: searchedId() };
  fill(byId("claims"), terms.length > 0 ? kept.map((at) => article(content.claims[at], at, sought)) : articles);
  fill(byId("brief"), [brief(kept.map((at) => content.claims[at]), "Claims worth checking", aboutTheBrief())]);
  byId("circulating").hidden = terms.length > 0;
  byId("matching").textContent = terms.length === 0 ? ""
    : `The search for “${searched()}” leaves ${kept.length.toLocaleString("en")} of the ${onPage} on this page.`;
  byId("nothing").textContent =
    articles.length > 0 ? byId("matching").textContent : `No claims were found in ${count(content.posts, "post")}.`;
}

function makeCurrent(chosen) {
  for (const old of byId("claims").querySelectorAll("[aria-current]")) old.removeAttribute("aria-current");
  chosen.setAttribute("aria-current", "true");
}

function show(_, number, id) {
  const at = number - 1;
  if (id && !searched()) articles[at].replaceWith(articles[at] = article(content.claims[at], at, { ...NOTHING, id }));
  makeCurrent(byId("claims").querySelector(`[data-at="${at}"]`));
  if (current().previousSibling) current().scrollIntoView();
  else scrollTo(0, 0); // the first entry comes with the heading, if both fit
  const typing = document.activeElement === byId("search");
  const hit = typing && highlight()[0]?.startContainer.parentElement;
  const wanted = current().querySelector(".linked") ?? (hit || current().querySelector("h3"));
  if (location.hash) wanted.scrollIntoView({ block: "nearest" });
}

if (content.circulating?.length > 0) {
  const heading = element("h4", "", `Checked already, and going round again (${content.circulating.length})`);
  const [first, rest] = [content.circulating.slice(0, CHECKS_SHOWN), content.circulating.slice(CHECKS_SHOWN)];
  byId("circulating").append(element("section", "", heading, element("ul", "", ...first.map(circulatingCheck)),
    rest.length > 0 && fold(`and ${rest.length.toLocaleString("en")} more`, rest, circulatingCheck, NOTHING)));
}
const files = content.files.length > 0 ? `, from ${content.files.join(", ")}` : "";
byId("summary").textContent = tally;
byId("source").textContent = [
  `${articles.length < content.found ? `${count(articles.length, "entry", "entries")}, drawn from ` : ""}${tally}${files}.`,
  content.checked_against && `Compared with the fact-checks in ${content.checked_against}.`,
  `Made ${utc(content.made)}.`,
].filter((sentence) => sentence).join(" ");
byId("counting").hidden = !content.claims.some((claim) => [claim, ...claim.related].some(repostsOf));
history.scrollRestoration = "manual";
const reached = browse(content.claims, {
  idsOf, textOf, preview, narrow, show, focus: () => current()?.focus({ preventScroll: true }),
});

// The place also follows a reader who scrolls, clicks or tabs to another entry.
function follow(entry) {
  if (!entry) return;
  makeCurrent(entry);
  reached(Number(entry.dataset.at));
}
byId("claims").addEventListener("focusin", ({ target }) => follow(target.closest("article")));
keepPlace(byId("claims"), "li, article > :not(:has(li))", () => firstFind(current()) ?? current()?.querySelector(".linked"));
onscroll = () => {
  const inView = (entry) => {
    const { top, bottom } = entry.getBoundingClientRect();
    return (top > -1 || bottom > innerHeight / 5) && top < innerHeight;
  };
  if (current() && !inView(current())) follow([...byId("claims").children].find(inView));
};
