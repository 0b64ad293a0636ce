// Spells commands so that they reach this server's folder, its log and this desk from any terminal.

import { html, link } from "./dom.js";

let line = { program: "hotstove", flags: "" };

export function keepCommandLine(given) {
  line = given;
}

export const command = (words) => `${line.program} ${words} ${line.flags}`.trim();

/** Sets the commands that stand in backticks as code, with their flags. */
export const prose = (text) =>
  text
    .split(/`hotstove ([^`]+)`/)
    .map((piece, index) => (index % 2 ? html("code", command(piece)) : piece));

/** Offers a command behind a link, since its flags make it long. */
export function suggestion(label, words) {
  const code = html("code", { hidden: "" }, command(words));
  return [link(`command ${words}`, () => code.toggleAttribute("hidden"), `${label}…`), " ", code];
}
