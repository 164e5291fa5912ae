// The calendar is one Tab stop. Arrow keys move within it, in the direction that they point.
"use strict";

const days = [...document.querySelectorAll(".heat .day")];
let current = days.findLast((day) => day.href) ?? days.at(-1);
for (const day of days) day.tabIndex = day === current ? 0 : -1;

document.querySelector(".heat")?.addEventListener("keydown", (event) => {
  const weeksAreRows = getComputedStyle(event.target.parentElement).flexDirection === "row";
  const [across, down] = weeksAreRows ? [1, 7] : [7, 1];
  const steps = { ArrowLeft: -across, ArrowRight: across, ArrowUp: -down, ArrowDown: down };
  if (!(event.key in steps)) return;
  event.preventDefault();
  const next = days[days.indexOf(event.target) + steps[event.key]];
  if (!next) return;
  current.tabIndex = -1;
  current = next;
  current.tabIndex = 0;
  current.focus();
});

// On a phone the calendar scrolls by itself, and a browser restores only the page's own place.
const scroller = document.querySelector(".heat-scroll");
if (scroller) {
  scroller.scrollTop = history.state?.calendar ?? scroller.scrollTop;
  scroller.addEventListener("click", () => {
    history.replaceState({ ...history.state, calendar: scroller.scrollTop }, "");
  });
}
