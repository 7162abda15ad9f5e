// The app: showing the server's jobs until they end.

const DOING = {
  waiting: "waiting for another program that is changing this story",
  splitting: "cutting the posts into passages", skimming: "skimming them", gathering: "gathering like ones",
  scoring: "reading closely", comparing: "comparing versions", matching: "looking through the fact-checks",
  removing: "removing", saving: "saving",
};
const isUnderWay = ({ state }) => state === "waiting" || state === "running";

function notice(hue, text, ...more) {
  return tinted(element("div", "", element("p", "row", words("", text)), ...more), hue);
}

function closable(made) {
  made.firstChild.append(button("×", () => made.remove(), { ariaLabel: "Close" }));
  return made;
}

// The job, once it has ended. Until then its progress is shown.
async function ended(job) {
  let shown = byId("jobs").appendChild(element("div", ""));
  for (let pause = 50; isUnderWay(job); pause = Math.min(2 * pause, 500)) {
    const bar = Object.assign(element("progress", ""), { max: job.total ?? 1, value: job.done ?? 0 });
    const doing = DOING[job.doing] ?? (job.state === "waiting" ? "waiting for its turn" : "loading the models");
    if (shown.dataset.doing !== doing) shown.replaceWith(shown = notice(BLUE, `${job.name}: ${doing}…`, bar));
    shown.dataset.doing = doing; // so it is said only once to a screen reader
    shown.lastChild.replaceWith(bar);
    await new Promise((resolve) => setTimeout(resolve, pause));
    const lost = { problem: "The app stopped during this. Start it again, and see under Additions whether it was done." };
    job = await ask(`jobs/${job.id}`).catch(() => ({ ...job, state: "failed", failure: lost }));
  }
  shown.remove();
  return job;
}

// For a quick job, which speaks only if it fails.
async function resultOf(started) {
  const { failure, result } = await ended(await started);
  if (failure) throw new Error(failure.problem);
  return result;
}

function outcome({ kind, result }) {
  if (kind === "posts") return result ? `added ${count(result, "new post")}.` : "nothing is new, as all its posts are here already.";
  if (kind === "checked") return `added ${count(result, "new fact-check")}. Those that posts repeat are under Going round again.`;
  return kind === "claims" ? "you now follow this claim." : "removed.";
}

// For a job that adds or removes. A list that is being read stays still until the user asks.
async function watch(job) {
  byId("toast").hidden = true;
  for (const old of byId("jobs").querySelectorAll(".succeeded")) old.remove(); // warnings and errors stay
  job = await ended(job);
  const warnings = job.notices.map(({ problem }) => element("p", "quiet", words("", problem)));
  const hue = job.failure ? RED : warnings.length > 0 ? YELLOW : GREEN;
  const shown = byId("jobs").appendChild(closable(notice(hue, `${job.name}: ${job.failure?.problem ?? outcome(job)}`, ...warnings)));
  shown.classList.toggle("succeeded", hue === GREEN);
  if (job.failure) return;
  if (job.kind === "claims") return go({ key: job.result });
  if (job.kind === "removal" || !isShowingClaims()) return showAfresh();
  await refreshCounts();
  shown.append(element("p", "update", button("Show the updated list", () => {
    shown.remove();
    showAfresh({ tab: "open", q: "" });
  }, { className: "primary" })));
}

// Once the list is asked for again, or left, there is no need to offer it. Warnings stay.
function withdrawUpdates() {
  for (const offer of byId("jobs").querySelectorAll(".update")) (offer.closest(".succeeded") ?? offer).remove();
}

// Whichever tab began them.
async function watchRunningJobs() {
  const { jobs } = await ask("jobs");
  jobs.filter(({ kind }) => !["read", "correction"].includes(kind)).forEach(watch);
}
