// What the pages share: making elements, colours, and the list that moves through the items.
// Users' text only ever enters the page as a text node or an attribute's value, never as markup.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);
const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const HUES = [255, 150, 25, 315, 85, 200, 115, 285];
const LIST_LENGTH = 100; // the list holds one block of items at a time, so any number is quick

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

// Users' text, which runs in the direction of its own script.
function words(className, text) {
  return Object.assign(element("span", className, text), { dir: "auto" });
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

// Mark the search's words in the page's main part, without touching its elements.
function highlight() {
  const query = byId("search").value.trim();
  const pattern = new RegExp(query.replace(/[^\p{L}\p{N}\s]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`), "giu");
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const ranges = [];
  while (query && walker.nextNode()) {
    if (walker.currentNode.parentElement.closest("header, footer")) continue;
    for (const { index, 0: found } of walker.currentNode.data.matchAll(pattern)) {
      ranges.push(new Range());
      ranges.at(-1).setStart(walker.currentNode, index);
      ranges.at(-1).setEnd(walker.currentNode, index + found.length);
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges.slice(0, 5000)));
  return ranges;
}

// Run the list. `textOf(item)` is searched, `idsOf(item)` may stand in an address, `preview(item)`
// gives the elements of its entry, `show(item, number, id)` fills the rest of the page, and
// `narrow(indices)` hears which items a search has left.
function browse(items, { idsOf, textOf, preview, show, narrow }) {
  const list = byId("list");
  let matches = [...items.keys()];
  let at = 0;

  function entry(place, children) {
    const button = element("button", "", ...children);
    button.tabIndex = place === at ? 0 : -1;
    if (place === at) button.setAttribute("aria-current", "true");
    button.onclick = () => go(place);
    return button;
  }

  function drawList() {
    const hadFocus = list.contains(document.activeElement);
    const first = at - (at % LIST_LENGTH);
    const last = first + LIST_LENGTH;
    const block = matches.slice(first, last);
    fill(list, block.map((index, offset) => entry(first + offset, preview(items[index]))));
    if (first > 0) list.prepend(entry(first - 1, ["↑ Earlier"]));
    if (last < matches.length) list.append(entry(last, ["↓ Later"]));
    const current = list.querySelector("[aria-current]");
    current?.scrollIntoView({ block: "nearest" });
    if (hadFocus) current?.focus();
  }

  let address; // as it was when we last set or followed it

  // `how` is "assign" for a step that Back should undo, "replace" for one that it shouldn't.
  function go(place, how = "assign", id = undefined) {
    byId("lost").hidden = true;
    narrow?.(new Set(matches));
    at = Math.max(0, Math.min(Math.trunc(place) || 0, matches.length - 1));
    drawList();
    const found = matches.length > 0;
    byId("position").value = found ? at + 1 : 0;
    byId("total").textContent = matches.length.toLocaleString("en");
    byId("previous").disabled = at === 0;
    byId("next").disabled = at >= matches.length - 1;
    byId("nothing").hidden = found;
    document.querySelector("main").hidden = !found;
    if (!found) return;
    show(items[matches[at]], matches[at] + 1, id);
    const [first] = highlight();
    if (innerWidth > 800) first?.startContainer.parentElement.scrollIntoView({ block: "nearest" });
    if (how) location[how](`#${matches[at] + 1}`); // the address is a link to this item
    address = location.hash;
  }

  function search(query) {
    const holds = (item) => `${idsOf(item).join(" ")} ${textOf(item)}`.toLowerCase().includes(query);
    matches = [...items.keys()].filter((index) => holds(items[index]));
  }

  // #12 is the twelfth item. #id=12, or any other text, is the item that holds that id.
  function followAddress() {
    byId("search").value = "";
    matches = [...items.keys()];
    const wanted = new URLSearchParams(`id=${location.hash.replace(/^#(id=)?/, "")}`).get("id");
    const isNumber = /^#[1-9]\d*$/.test(location.hash) && wanted <= items.length;
    const place = isNumber ? wanted - 1 : items.findIndex((item) => idsOf(item).includes(wanted));
    go(place, null, isNumber ? undefined : wanted);
    byId("lost").hidden = place >= 0 || !wanted;
    byId("lost").textContent = `Nothing here has the number or id “${wanted}”, so this is the first.`;
  }

  const [previous, next] = [() => go(at - 1), () => go(at + 1)];
  byId("previous").onclick = previous;
  byId("next").onclick = next;
  byId("position").onchange = ({ target }) => go(target.value - 1);
  byId("search").oninput = ({ target }) => {
    search(target.value.trim().toLowerCase());
    go(0, "replace");
  };
  byId("search").onkeydown = ({ key }) => {
    if (key === "Enter") list.querySelector("[aria-current]")?.focus();
  };
  onKeys(document, { k: previous, j: next, "/": () => byId("search").focus() });
  onKeys(list, { ArrowUp: previous, ArrowDown: next, Home: () => go(0), End: () => go(Infinity) });
  onhashchange = () => location.hash === address || followAddress();
  new MutationObserver(highlight).observe(document.querySelector("main"), { childList: true, subtree: true });
  followAddress();
}
