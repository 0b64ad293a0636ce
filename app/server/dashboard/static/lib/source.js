// Keeps one panel in step with its route, so that a slow panel holds up no other.

import { html } from "./dom.js";
import { prose } from "./commands.js";
import { Failure } from "./server.js";

/**
 * Gives `update(scene, choice, more)`, which calls `scene.ask` and hands the answer to `show`.
 * A new `choice` cancels the request under way. A new `scene.version` waits its turn, or a busy
 * desk would never get an answer. `more` holds parameters that call for no request of their own.
 */
export function source(panel, route, show) {
  const trouble = html("p.loss", { role: "alert", hidden: "" });
  panel.append(trouble);
  let choiceKey, answered, underWay;

  return async function update(scene, choice = {}, more = {}) {
    const key = JSON.stringify([scene.at, choice]);
    if (key !== choiceKey) {
      underWay?.abort();
      [choiceKey, answered, underWay] = [key, null, null];
      panel.setAttribute("aria-busy", true);
    }
    if (underWay || answered === scene.version) return;
    const { signal } = (underWay = new AbortController());
    try {
      const answer = await scene.ask(route, { query: { ...choice, ...more }, signal });
      if (signal.aborted) return;
      if (answer.ready !== false) answered = scene.version;
      show(answer, scene);
      trouble.hidden = true;
      panel.setAttribute("aria-busy", false);
    } catch (failure) {
      if (signal.aborted) return;
      if (!(failure instanceof Failure)) reportError(failure);
      trouble.replaceChildren(...prose(failure.message));
      trouble.hidden = failure.status === 0; // The page's banner tells of that.
    }
    underWay = null;
  };
}
