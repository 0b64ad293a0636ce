// Offers the overrides that could still change something, each with a reason.

import { choose } from "../lib/address.js";
import { html, note } from "../lib/dom.js";
import { ofDesk } from "../lib/server.js";

const ALWAYS =
  "Both decisions stay on record, and limits and halts still apply. " +
  "A bot learns of the new decision when it asks again or follows events.";
const FILLED = " No fill is taken back, and an allowed size includes what has been filled.";

/** Gives `show(story, scene)`. Each answer keeps its own button, so none changes under a click. */
export function overrideForm(place) {
  const reason = html("input", { maxlength: 500 });
  const [allow, refuse] = [true, false].map((allows) =>
    html(
      allows ? "button.primary" : "button.danger",
      { onclick: () => send(allows) },
      allows ? "Allow" : "Refuse",
    ),
  );
  const [trouble, remark] = [html("p.loss", { role: "alert" }), note()];
  const controls = html(
    "div.controls",
    html("label", "Reason for an override", reason),
    allow,
    refuse,
  );
  place.append(controls, trouble, remark);
  let shown, isSending;

  async function send(allows) {
    if (isSending) return;
    if (!reason.value.trim()) {
      trouble.textContent = "Say why: the reason stays on record.";
      return reason.focus();
    }
    isSending = true;
    try {
      const body = { signal: shown.id, allow: allows, reason: reason.value.trim() };
      await ofDesk(shown.desk, "override", { body });
      reason.value = trouble.textContent = "";
    } catch (failure) {
      trouble.textContent = failure.message;
    }
    isSending = false;
    choose({});
  }

  return function show(story, scene) {
    if (story?.id !== shown?.id) reason.value = trouble.textContent = "";
    place.hidden = !story?.override;
    shown = story && { id: story.id, desk: scene.desk };
    if (place.hidden) return;
    const { override: choices, decision } = story;
    const whyNot = scene.at
      ? "The past cannot be overridden. Go to the latest time."
      : choices.why_not;
    controls.hidden = Boolean(whyNot);
    remark.textContent = whyNot ?? ALWAYS + (choices.filled ? FILLED : "");
    allow.textContent = decision?.allowed && choices.allow ? "Allow in full" : "Allow";
    allow.disabled = !choices.allow;
    refuse.disabled = !choices.refuse;
  };
}
