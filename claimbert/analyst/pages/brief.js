// A brief for an editor, which fits one printed page. A line is cut short, unless the page has room for two.

const BRIEF_LINES = 50;
const LETTERS_IN_A_LINE = 85; // of a title, and few enough for any other line

function briefInFull(claim) {
  const denial = claim.related.find(({ relation }) => relation === "conflict");
  const { earliest, checked } = claim;
  const changed = [claim.status === "new" && "new", growing(claim), gained(claim)].filter((part) => part).join("; ");
  const verdict = checked && [
    checked.kind === "conflict" && "of another version", checked.verdict && `verdict ${checked.verdict}`, checked.publisher, checked.date,
  ].filter((part) => part).join(", ");
  const line = (label, said, url = null) => element("p", "", element("b", "", link(label, url) ?? label, " "), said);
  return [
    line("Spread:", [count(claim.count, "post"), repostsOf(claim), period(claim), claim.post.speaker].filter((part) => part).join(" · ")),
    earliest && line(`Earliest here, ${earliest.date}:`, words("", earliest.text), earliest.url),
    denial && line(`Possibly denied (${count(denial.count, "post")}):`, words("", denial.text)),
    checked && line(verdict ? `Checked (${verdict}):` : "Checked:", words("", checked.text), checked.url),
    changed && line("Changed:", changed),
  ].filter((part) => part);
}

// The first claims are given in full, while that leaves a line for each of the others.
function brief(claims, heading, about) {
  let room = BRIEF_LINES - Math.min(claims.length, BRIEF_LINES / 2);
  let isFull = false;
  const items = claims.slice(0, BRIEF_LINES / 2).map((claim) => {
    const [title, lines] = [claim.title || claim.text, briefInFull(claim)];
    const more = lines.length + (title.length > LETTERS_IN_A_LINE ? 1.5 : 0.5);
    isFull ||= more > room;
    if (isFull) return element("li", "", element("p", "", `${count(claim.count, "post")}: `, words("", title)));
    room -= more;
    const clamp = title.length > LETTERS_IN_A_LINE ? "two-lines" : "";
    return element("li", "in-full", element("p", `title ${clamp}`, words("", title)), ...lines);
  });
  const long = items.flatMap((item) => [...item.querySelectorAll(".title ~ p")])
    .filter((line) => line.textContent.length > LETTERS_IN_A_LINE);
  for (const line of long.slice(0, Math.floor(room))) line.classList.add("two-lines");
  const left = claims.length - items.length;
  return element("section", "brief",
    element("h2", "", heading),
    element("p", "quiet two-lines", about),
    element("ol", "", ...items),
    left > 0 && element("p", "", `And ${left.toLocaleString("en")} more, for which this page has no room.`),
    element("p", "quiet two-lines", "A claim found is not a claim judged. A model grouped the posts, and can be wrong. Times are in UTC if the export gave their zone."));
}
