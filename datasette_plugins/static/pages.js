// What every page shares: folds that stay as they were left, copying, and hits that open.
"use strict";

function isSelecting(element) {
  const selection = getSelection();
  return !selection.isCollapsed && element.contains(selection.anchorNode);
}

// Kept with the entry in the browser's history, so that Back and a reload find them.
const folds = document.querySelectorAll("details[id]");
if (history.state?.open) {
  for (const fold of folds) fold.open = history.state.open.includes(fold.id);
}
for (const fold of folds) {
  fold.addEventListener("toggle", () => {
    history.replaceState({ ...history.state, open: [...folds].filter((f) => f.open).map((f) => f.id) }, "");
  });
}

// After Back, a browser would put what was typed later above this page's results.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector("form[role=search]")?.reset();
});

// On a phone, the filters would push the answer off the screen.
if (matchMedia("(max-width: 46rem)").matches) {
  document.querySelector(".filter-fold")?.removeAttribute("open");
}

// The words that a search matched, in the line that it opened.
function markWords(line, words) {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((each) => !each.parentElement.closest(".byline"))) {
    const parts = node.data.split(new RegExp(`(${escaped.join("|")})`));
    const marked = (text) => Object.assign(document.createElement("mark"), { textContent: text });
    node.replaceWith(...parts.map((text, at) => (at % 2 ? marked(text) : text)));
  }
}

const asked = new URLSearchParams(location.search);
const opened = document.getElementById(`L${asked.get("line")}`);
const words = asked.get("mark")?.split("|").filter(Boolean);
if (opened && words?.length) markWords(opened, words);

async function copy(button) {
  const address = button.dataset.copyFrom;
  try {
    const response = address && (await fetch(address));
    if (address && !response.ok) throw new Error(response.statusText);
    await navigator.clipboard.writeText(address ? await response.text() : button.dataset.copy);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not copied";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// The view that is not shown waits in the turn's <template>.
function switchView(button) {
  const template = button.closest(".turn").querySelector("template");
  const shown = template.previousElementSibling;
  shown.replaceWith(template.content.firstElementChild);
  template.content.append(shown);
  button.setAttribute("aria-pressed", shown.matches(".markdown"));
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.matches("[data-copy], [data-copy-from]")) return copy(button);
  if (button?.matches("[data-switch]")) return switchView(button);
  const summary = event.target.closest("summary");
  if (summary && event.detail === 1 && isSelecting(summary)) event.preventDefault();
  const hit = event.target.closest(".hit");
  if (hit && !event.target.closest("a, form") && !isSelecting(hit)) {
    const address = hit.querySelector(".permalink").href;
    if (event.ctrlKey || event.metaKey) open(address);
    else location.assign(address);
  }
});
