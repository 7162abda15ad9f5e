// What the pages share: making elements, colours, and the list that moves through the items.
// Users' text only ever enters the page as a text node or an attribute's value, never as markup.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);
const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const HUES = [255, 150, 25, 315, 85, 200, 115, 285];
const LIST_LENGTH = 100; // the list holds one block of items at a time, so any number is quick
const MOST_MARKS = 5000;
const AROUND_A_FIND = 60; // pixels, which keep it clear of a headline that stays in sight
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const UNSPACED = /^[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]{2,}$/u;
const SPELLINGS = JSON.parse(byId("spellings").textContent); // from claimbert/output/spellings.py

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

// The direction of most of a text's words. dir="auto" goes by the first letter, which in a post
// is often that of a handle or of "RT".
function direction(text) {
  const found = text.replace(/^RT |@\w+|https?:\S+/g, "").match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 2 * found.filter((word) => RIGHT_TO_LEFT.test(word)).length > found.length ? "rtl" : "ltr";
}

// Users' text, which runs in its own direction. Handles are set apart, or @name would read name@.
function words(className, text, dir = direction(text)) {
  const parts = dir === "rtl" ? text.split(/(https?:\S+|[@#][a-z_]\w*)/i) : [text];
  const made = element("span", className);
  fill(made, parts.map((part, at) => (at % 2 ? element("bdi", "", part) : part)));
  return Object.assign(made, { dir });
}

function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child); // too many for one call's arguments
}

// A hue of null is grey.
function tinted(made, hue) {
  made.classList.add("tinted");
  made.style.setProperty("--hue", hue ?? 0);
  made.style.setProperty("--vivid", hue === null ? 0 : 1);
  return made;
}

function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const typing = event.target.matches("[type=search], [type=number]");
    // AltGr, which some keyboards need for brackets, arrives as Ctrl and Alt together.
    const shortcut = event.metaKey || event.ctrlKey !== event.altKey;
    if (typing || shortcut || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

// Make `container` one stop for Tab, inside which the arrow keys move between the `selector`s.
function arrowThrough(container, selector) {
  const move = (to) => (event) => {
    const stops = [...container.querySelectorAll(selector)];
    stops[to(stops.indexOf(event.target.closest(selector)), stops.length)]?.focus();
  };
  onKeys(container, {
    ArrowDown: move((at) => at + 1),
    ArrowUp: move((at) => at - 1),
    Home: move(() => 0),
    End: move((_, length) => length - 1),
  });
  container.addEventListener("focusin", ({ target }) => {
    if (!target.matches(selector)) return;
    for (const stop of container.querySelectorAll('[tabindex="0"]')) stop.tabIndex = -1;
    target.tabIndex = 0;
  });
}

const searched = () => byId("search").value.trim();

// In a script without spaces the browser's dictionary parts the words, except beside a single
// character, which is mostly a piece of a word that the dictionary lacks.
function partedWords(text) {
  const pieces = [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)].map(({ segment }) => segment);
  const apart = (at) => UNSPACED.test(pieces[at]) && UNSPACED.test(pieces[at + 1] ?? "");
  return pieces.map((piece, at) => (apart(at) ? `${piece} ` : piece)).join("").split(" ");
}

// The search's words, and its phrases in quotation marks.
function searchWords() {
  const bare = searched().toLowerCase().replace(new RegExp(SPELLINGS.marks, "g"), "");
  return [...bare.matchAll(new RegExp(SPELLINGS.term, "g"))]
    .flatMap(([, phrase, word]) => (phrase ? [phrase.trim().replace(/\s+/g, " ")] : partedWords(word)))
    .filter((word) => word);
}

// A pattern for each of them, which takes any of its spellings. 35 is not in 135.
function searchTerms(words = searchWords()) {
  const pattern = (c) => {
    if (c === " ") return "\\s+";
    const alike = SPELLINGS.alike.find((each) => each.includes(c));
    return (alike ? `[${alike}]` : `\\u{${c.codePointAt(0).toString(16)}}`) + `${SPELLINGS.marks}*`;
  };
  const start = (word) => (/^\p{Nd}/u.test(word) ? "(?<!\\p{Nd})" : "");
  return words.map((word) => new RegExp(start(word) + Array.from(word, pattern).join(""), "iu"));
}

// The search as an id, which has to be whole. A short number is taken for a figure in the text.
const searchedId = () => (/^\d{0,6}$/.test(searched()) ? undefined : searched());

// Mark the search's words in the page's main part, without touching its elements.
function highlight() {
  const terms = searchTerms().map(({ source }) => source);
  const longer = searchWords().filter((word) => !/^[a-z]$/.test(word)); // one letter would mark the whole page
  const alone = searchTerms(longer).map(({ source }) => source);
  const pattern = new RegExp([terms.join("\\s+"), ...alone].join("|"), "giu");
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const ranges = [];
  while (terms.length > 0 && ranges.length < MOST_MARKS && walker.nextNode()) {
    if (walker.currentNode.parentElement.closest("header, footer")) continue;
    for (const { index, 0: found } of walker.currentNode.data.matchAll(pattern)) {
      ranges.push(new Range());
      ranges.at(-1).setStart(walker.currentNode, index);
      ranges.at(-1).setEnd(walker.currentNode, index + found.length);
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges.slice(0, MOST_MARKS)));
  return ranges;
}

// The first of the search's finds in `container`, as a range.
const firstFind = (container) =>
  [...CSS.highlights?.get("found") ?? []].find(({ startContainer }) => container?.contains(startContainer));

// Scroll no further than it takes to show an element, or a range. A range has no scrollIntoView,
// so its element's margins are drawn in until only the range is left.
function reveal(target) {
  if (!(target instanceof Range)) return target?.scrollIntoView({ block: "nearest", inline: "nearest" });
  const holder = target.startContainer.parentElement;
  const [inner, outer] = [target, holder].map((each) => each.getBoundingClientRect());
  holder.style.scrollMarginTop = `${outer.top - inner.top + AROUND_A_FIND}px`;
  holder.style.scrollMarginBottom = `${inner.bottom - outer.bottom + AROUND_A_FIND}px`;
  reveal(holder);
  holder.style.scrollMargin = "";
}

// Keep the reader's place in `pane` when the window's width changes, as when a phone is turned.
// The topmost `selector` stays at the top, and what `chosen()` gives stays in sight if it was.
function keepPlace(pane, selector, chosen) {
  let width = innerWidth;
  let topmost, inSight;

  function note() {
    if (width !== innerWidth) return; // the text has already moved
    const box = pane.getBoundingClientRect();
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    const scrolled = scrollY > 0 || pane.scrollTop > 0;
    topmost = undefined;
    for (let y = top; scrolled && !topmost && y < bottom; y += 8) {
      const found = document.elementFromPoint(box.left + box.width / 2, y)?.closest(selector);
      if (pane.contains(found ?? null) && getComputedStyle(found).position !== "sticky") topmost = found;
    }
    const target = chosen();
    const place = target?.getBoundingClientRect();
    inSight = place?.bottom > top && place.top < bottom ? target : undefined;
  }

  const noteSoon = () => requestAnimationFrame(note); // once the page has answered the event
  for (const name of ["load", "scroll", "focusin", "input", "click", "keydown"]) addEventListener(name, noteSoon, true);
  addEventListener("resize", () => {
    if (width === innerWidth) return; // a phone's keyboard and bars change only the height
    width = innerWidth;
    topmost?.scrollIntoView({ inline: "nearest" });
    reveal(inSight);
  });
}

// What a page needs that shows one item at a time: on a phone, a button that opens the list, and
// on paper, a note of what is left out.
function oneAtATime() {
  const button = Object.assign(element("button", "", "List"), { id: "open-list" });
  const note = Object.assign(element("p", "quiet"), { id: "printed" });
  const openList = (open) => {
    button.setAttribute("aria-expanded", open);
    if (open) byId("list").querySelector("[aria-current]")?.scrollIntoView({ block: "center" });
  };
  button.onclick = () => openList(button.getAttribute("aria-expanded") === "false");
  openList(false);
  document.body.classList.add("single");
  byId("search").before(button);
  byId("search").placeholder = "Search"; // a phone has no room for more
  document.querySelector("main").prepend(element("header", "on-paper", note));
  return { openList, note };
}

// Run the list. `textOf(item)` is searched, `idsOf(item)` may stand in an address, `preview(item)`
// gives the elements of its entry, and `show(item, number, id)` fills the rest of the page.
// A page that holds all its items at once also gives `narrow(indices)`, which hears what a search
// has left, and `focus()`, which moves the focus to the item shown. It calls the function that is
// returned with the index of an item that the reader has reached without the list.
// A page with settings gives `view`, and its address then carries them and the search: `view.get()`
// has those that the reader changed, and `view.set(parameters)` takes them from an address. It
// calls the returned function, with no index, when they change.
// `show` may return the element to scroll to, which is otherwise the search's first find.
function browse(items, { idsOf, textOf, preview, show, narrow, focus, view }) {
  const list = byId("list");
  const single = !narrow && oneAtATime();
  const texts = [];
  let matches, query;
  let at = 0;
  let chosen = 0; // the reader's own place, to which clearing a search returns

  function entry(place, children, act = open) {
    const button = element("button", "", ...children);
    button.tabIndex = place === at ? 0 : -1;
    if (place === at) button.setAttribute("aria-current", "true");
    button.onclick = () => act(place);
    return button;
  }

  function drawList() {
    const hadFocus = list.contains(document.activeElement);
    const first = at - (at % LIST_LENGTH);
    const last = first + LIST_LENGTH;
    const block = matches.slice(first, last);
    fill(list, block.map((index, offset) => entry(first + offset, preview(items[index]))));
    if (first > 0) list.prepend(entry(first - 1, ["↑ Earlier"], single ? go : open));
    if (last < matches.length) list.append(entry(last, ["↓ Later"], single ? go : open));
    const current = list.querySelector("[aria-current]");
    current?.scrollIntoView({ block: "nearest" });
    if (hadFocus) current?.focus();
  }

  let address; // as it was when we last set or followed it
  const addressNow = () => `${location.hash} ${history.state?.query ?? ""}`;

  // `how` is "pushState" for a step that Back should undo, "replaceState" for one that it shouldn't.
  function select(place, how) {
    at = Math.max(0, Math.min(Math.trunc(place) || 0, matches.length - 1));
    drawList();
    const found = matches.length > 0;
    byId("position").value = found ? at + 1 : 0;
    byId("total").textContent = matches.length.toLocaleString("en");
    byId("previous").disabled = at === 0;
    byId("next").disabled = at >= matches.length - 1;
    byId("nothing").hidden = found;
    document.querySelector("main").hidden = !found;
    if (how) remember(how);
    address = addressNow();
  }

  // The address is a link to this item, as the reader sees it.
  function remember(how) {
    const settings = new URLSearchParams(view && { ...view.get(), ...(query && { search: query }) });
    const link = [`#${matches[at] + 1}`, `${settings}`].filter((part) => part).join("&");
    history[how]({ query }, "", matches.length > 0 ? link : undefined);
    address = addressNow();
  }

  function display(place, how, id) {
    byId("lost").hidden = true;
    select(place, how);
    if (matches.length === 0) return;
    if (single) scrollTo(0, 0);
    const wanted = show(items[matches[at]], matches[at] + 1, id);
    const finds = highlight();
    if (!single) return;
    single.note.textContent = `This print holds only number ${matches[at] + 1} of the ` +
      `${items.length.toLocaleString("en")} on the page${query && `, found by a search for “${query}”`}.`;
    single.note.hidden = items.length === 1;
    reveal(wanted);
    reveal(wanted ? firstFind(wanted) : finds[0]);
  }

  function go(place, how = "pushState", id = undefined) {
    display(place, how, id);
    chosen = matches[at] ?? chosen;
  }

  function open(place) {
    if (single) single.openList(false);
    go(place);
    focus?.();
  }

  function search() {
    if (searched() === query) return;
    query = searched();
    const [terms, id] = [searchTerms(), searchedId()];
    matches = [...items.keys()].filter((index) =>
      terms.every((term) => term.test(texts[index] ??= textOf(items[index]))) || idsOf(items[index]).includes(id));
    narrow?.(matches);
  }

  // #12 is the twelfth item. #id=12, or any other text, is the item that holds that id.
  // Settings follow it, as in #12&search=flood.
  function followAddress() {
    const parameters = new URLSearchParams(`id=${location.hash.replace(/^#(id=)?/, "")}`);
    const wanted = parameters.get("id");
    const isNumber = /^#[1-9]\d*(&|$)/.test(location.hash) && wanted <= items.length;
    const index = isNumber ? wanted - 1 : items.findIndex((item) => idsOf(item).includes(wanted));
    view?.set(parameters);
    byId("search").value = history.state?.query ?? parameters.get("search") ?? "";
    search();
    if (view && index >= 0 && !matches.includes(index)) { // the item counts for more than the search
      byId("search").value = "";
      search();
    }
    go(matches.indexOf(index), null, isNumber ? undefined : wanted);
    if (index >= 0) focus?.();
    byId("lost").hidden = index >= 0 || !wanted;
    byId("lost").textContent = `Nothing here has the number or id “${wanted}”, so this is the first.`;
    if (!byId("lost").hidden) scrollTo(0, 0);
  }

  const [previous, next] = [() => go(at - 1), () => go(at + 1)];
  byId("previous").onclick = previous;
  byId("next").onclick = next;
  byId("position").onchange = ({ target }) => go(target.value - 1);
  byId("search").oninput = () => {
    const how = query ? "replaceState" : "pushState"; // Back leaves a search in one step
    search();
    display(query ? 0 : chosen, how, searchedId());
  };
  byId("search").onkeydown = (event) => {
    if (event.key !== "Enter" || matches.length === 0) return;
    event.preventDefault(); // or it would also press what gets the focus
    list.querySelector("[aria-current]").focus();
    chosen = matches[at];
    if (document.activeElement === byId("search")) byId("search").blur(); // a phone hides the list
    focus?.();
  };
  onKeys(document, { k: () => open(at - 1), j: () => open(at + 1), "/": () => byId("search").focus() });
  onKeys(list, { ArrowUp: previous, ArrowDown: next, Home: () => go(0), End: () => go(Infinity) });
  onhashchange = onpopstate = () => addressNow() === address || followAddress();
  new MutationObserver(highlight).observe(document.querySelector("main"), { childList: true, subtree: true });
  followAddress();
  return (index) => {
    if (index === undefined) return remember("replaceState");
    chosen = index;
    if (index !== matches[at]) select(matches.indexOf(index), "replaceState");
  };
}
