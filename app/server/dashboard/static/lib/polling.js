// Keeps a page in step with the server and the reader's choices, and says when it cannot.

import { askForToken, isRefusal } from "../session.js";
import { onChoice } from "./address.js";
import { prose } from "./commands.js";
import { byId, draw } from "./dom.js";
import { Failure, hasToken } from "./server.js";

function tell(trouble) {
  draw(byId("trouble"), prose, trouble);
  byId("trouble").hidden = !trouble;
  document.body.classList.toggle("stale", Boolean(trouble));
}

/** Hands what `load(signal)` gives to `show`, again and again. `forget()` follows a bad token. */
export async function poll(pauseMs, { load, show, forget }) {
  let wanted = new AbortController(); // The next choice aborts it, and so the server's work.
  let wake = () => {};

  async function refresh(signal) {
    try {
      const scene = await load(signal);
      if (signal.aborted) return;
      show(scene);
      tell("");
    } catch (failure) {
      if (signal.aborted) return;
      if (!(failure instanceof Failure)) reportError(failure);
      if (isRefusal(failure)) {
        forget();
        tell("");
        askForToken(failure);
      } else if (failure.status === 0)
        tell("Lost the server. What you see may be out of date. Trying again…");
      else tell(`The page cannot be brought up to date: ${failure.message}`);
    }
  }

  onChoice(() => {
    wanted.abort();
    wanted = new AbortController();
    wake();
  });
  document.addEventListener("visibilitychange", () => wake());
  for (;;) {
    const { signal } = wanted;
    if (hasToken() && !document.hidden) await refresh(signal);
    if (signal.aborted) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, pauseMs);
    });
  }
}
