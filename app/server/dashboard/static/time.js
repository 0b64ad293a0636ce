// Runs the slider, and the field in which a time can be typed.

import { choose, chosen, firstPages } from "./lib/address.js";
import { byId } from "./lib/dom.js";
import { second } from "./lib/words.js";

const DRAGGING_MS = 120;
const TYPED = /^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d:\d\d)(:\d\d(?:\.\d+)?)?)? *(Z|UTC|[+-]\d\d:\d\d)?$/i;
const [slider, clock] = [byId("slider"), byId("clock")];
let start, end, dragging, isTyping;

/** Reads a time as UTC unless it has an offset, and gives NaN for one that no calendar has. */
function parse(text) {
  const [, day, minutes = "00:00", seconds = ":00", zone = "Z"] = TYPED.exec(text.trim()) ?? [];
  const isDay = Date.parse(day) >= 0 && second(day).startsWith(day);
  return isDay ? Date.parse(`${day}T${minutes}${seconds}${/^[+-]/.test(zone) ? zone : "Z"}`) : NaN;
}

const iso = (time) => new Date(time).toISOString().replace(".000", "");
const goTo = (time) => choose({ ...firstPages(), at: time < end ? iso(time) : null });

/** Gives the time in the address, or null for the latest. */
export function chosenTime() {
  const time = parse(chosen("at") ?? "");
  return Number.isNaN(time) ? null : iso(time);
}

export function showTime(at, first, last) {
  [start, end] = [Date.parse(first), Date.parse(last)];
  byId("time").hidden = !last;
  byId("latest").setAttribute("aria-pressed", !at);
  document.body.classList.toggle("past", Boolean(at));
  if (!last || dragging) return;
  const time = at ? Date.parse(at) : end;
  slider.value = at ? (slider.max * (time - start)) / (end - start || 1) : slider.max;
  slider.setAttribute("aria-valuetext", `${second(time)} UTC`);
  if (!isTyping) clock.value = second(time);
}

function stopTyping() {
  isTyping = false;
  clock.setCustomValidity("");
}

slider.addEventListener("input", () => {
  // Rounded up to a second, so that the time shown is the time asked for.
  const time = Math.ceil((start + ((end - start) * slider.value) / slider.max) / 1000) * 1000;
  stopTyping();
  clock.value = second(Math.min(time, end));
  clearTimeout(dragging);
  dragging = setTimeout(() => {
    dragging = null;
    goTo(time);
  }, DRAGGING_MS);
});

for (const type of ["focus", "input"]) {
  clock.addEventListener(type, () => {
    isTyping = true;
    clock.setCustomValidity("");
  });
}
clock.addEventListener("blur", stopTyping);
clock.addEventListener("change", () => {
  const time = parse(clock.value);
  if (Number.isNaN(time)) {
    clock.setCustomValidity("Write the time like 2024-05-01 12:00, in UTC.");
    clock.reportValidity();
  } else {
    stopTyping();
    goTo(time);
  }
});
byId("latest").addEventListener("click", () => goTo(end));
