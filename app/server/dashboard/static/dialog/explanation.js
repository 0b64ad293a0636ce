// Runs the dialog that explains the id in the address, and keeps it up to date while it is open.

import { choose, chosen } from "../lib/address.js";
import { statusAt } from "../lib/claims.js";
import { draw, html, keyed, note } from "../lib/dom.js";
import { source } from "../lib/source.js";
import { claimView } from "./claim.js";
import { decisionView } from "./decision.js";
import { voidsPart } from "./lines.js";
import { tradeView } from "./trade.js";

export const explain = (id) => choose({ open: id });

function view(story, at) {
  if (!story) return null;
  if (story.claim) return claimView({ ...story, status: statusAt(at, story.status) });
  if (story.positions) return tradeView(story);
  if (story.overrides) return decisionView(story, explain);
  return [html("h2", story.id), note("Only a void is on record for it."), voidsPart(story.voids)];
}

/** `showActions(story, scene)` fills the dialog's foot. A page that only reads passes none. */
export function explanationDialog(dialog, showActions = () => {}) {
  const body = dialog.querySelector(".explained");
  const show = (story, scene) => {
    draw(body, view, story, scene?.at);
    showActions(story, scene);
  };
  let openId, openerKey;
  let opening = 0; // It makes each opening a new question, though the id be the same.
  const ask = source(dialog, "explanation", (story, scene) => openId && show(story, scene));

  dialog.addEventListener("click", ({ clientX: x, clientY: y, target }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  });
  dialog.addEventListener("close", () => {
    openId = null;
    explain(null);
    // The browser would return the focus itself, but a live list may have redrawn the opener.
    if (openerKey) keyed(openerKey)?.focus({ preventScroll: true });
  });

  return {
    update(scene) {
      const id = chosen("open");
      if (!id) return;
      if (id !== openId) {
        if (!dialog.open) openerKey = document.activeElement.dataset.key;
        openId = id;
        opening += 1;
        show(null);
        dialog.showModal();
      }
      ask(scene, { id, opening });
    },
  };
}
