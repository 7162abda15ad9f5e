// What both pages share: making elements, colours, and the list that moves through the items.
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

// Run the list. `textOf(item)` is searched, `preview(item)` gives the elements of its entry, and
// `show(item, number)` fills the rest of the page.
function browse(items, { textOf, preview, show }) {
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

  function go(place) {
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
    show(items[matches[at]], matches[at] + 1);
    location.replace(`#${matches[at] + 1}`); // the address is a link to this item
  }

  function search(query) {
    const holds = (item) => `${item.id ?? ""} ${textOf(item)}`.toLowerCase().includes(query);
    matches = [...items.keys()].filter((index) => holds(items[index]));
  }

  function followAddress() {
    byId("search").value = "";
    matches = [...items.keys()];
    go(location.hash.slice(1) - 1);
  }

  const [previous, next] = [() => go(at - 1), () => go(at + 1)];
  byId("previous").onclick = previous;
  byId("next").onclick = next;
  byId("position").onchange = ({ target }) => go(target.value - 1);
  byId("search").oninput = ({ target }) => {
    search(target.value.trim().toLowerCase());
    go(0);
  };
  byId("search").onkeydown = ({ key }) => {
    if (key === "Enter") list.querySelector("[aria-current]")?.focus();
  };
  onKeys(document, { k: previous, j: next, "/": () => byId("search").focus() });
  onKeys(list, { ArrowUp: previous, ArrowDown: next, Home: () => go(0), End: () => go(Infinity) });
  onhashchange = () => location.hash === `#${matches[at] + 1}` || followAddress();
  followAddress();
}
