// The digest. Every claim is on the page at once, so that it reads and prints as one document.

function link(text, address) {
  if (!/^https?:\/\//i.test(address ?? "")) return null;
  return Object.assign(element("a", "", text), { href: address, target: "_blank", rel: "noreferrer" });
}

function facts({ count: posts, reposts, first_seen: first, last_seen: last, post }) {
  const chip = (text) => text && tinted(element("span", "tag", text), 255);
  const days = [...new Set([first, last].map((moment) => moment?.slice(0, 10)))].join(" to ");
  return element("p", "row",
    chip(posts === 1 ? "seen once" : `seen ${count(posts, "time")}`),
    chip(reposts > 0 && count(reposts, "repost")),
    ...[days, post.speaker, post.time].map((text) => text && words("", text)),
    link("Open the post", post.url));
}

function checked({ id, text, score, url, ...others }) {
  const details = Object.entries(others).filter(([, value]) => value && typeof value !== "object");
  return element("p", "checked",
    element("b", "", `Possibly checked already (similarity ${score.toFixed(2)})`),
    words("", text),
    words("quiet", details.map(([name, value]) => `${name}: ${value}`).join(" · ")),
    link("Read the check", url));
}

function article(claim, at) {
  const { text, before, after, wordings, why, score } = claim;
  const number = Object.assign(element("a", "", `${at + 1}`), { href: `#${at + 1}`, title: "A link to this claim" });
  const quote = element("blockquote", "", before, tinted(element("mark", "", text), 85), after);
  quote.dir = "auto";
  const others = wordings.map((each) =>
    element("li", "", words("", each.text), each.count > 1 && ` (${count(each.count, "time")})`));
  return element("article", "",
    number,
    element("h3", "", words("", text)),
    facts(claim),
    (before + after).trim() && quote,
    others.length > 0 && element("div", "", element("span", "quiet", "Other wordings"), element("ul", "", ...others)),
    claim.checked && checked(claim.checked),
    element("p", "quiet", `Why it ranks here: ${why} gives a score of ${score.toFixed(2)}.`));
}

const articles = content.claims.map(article);
fill(byId("claims"), articles);
const tally = `${count(content.found, "claim")} in ${count(content.posts, "post")}`;
byId("summary").textContent = tally;
byId("source").textContent =
  `The first ${content.claims.length.toLocaleString("en")} of ${tally}, from ${content.files.join(", ")}`;
if (!articles.length) byId("nothing").textContent = `No claims were found in ${count(content.posts, "post")}.`;
let opened = location.hash !== "";
browse(content.claims, {
  idsOf: ({ ids }) => ids,
  textOf: ({ text, before, after, wordings, checked, post }) =>
    [before + text + after, post.speaker, checked?.text, ...wordings.map((each) => each.text)].join("\n"),
  preview: (claim) => [words("preview", `${content.claims.indexOf(claim) + 1}. ${claim.text}`)],
  narrow: (kept) => articles.forEach((each, at) => { each.hidden = !kept.has(at); }),
  show: (_, number) => {
    byId("claims").querySelector("[aria-current]")?.removeAttribute("aria-current");
    articles[number - 1].setAttribute("aria-current", "true");
    // On a phone the page scrolls as a whole, and would lose its heading or its search box.
    if (opened && document.activeElement !== byId("search")) articles[number - 1].scrollIntoView();
    opened = true;
  },
});
