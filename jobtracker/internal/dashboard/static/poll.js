// Keeps a page up to date.

import { byId, rememberFocus } from "./dom.js";

const answerTimeoutMs = 35_000; // a little more than the server's own
const stallMs = 2000;
const maxPauseMs = 10_000;

// poll asks for url() and hands the answer to show, for as long as show returns
// true. A failure goes to fail, and is tried again unless it is final and fail
// does not return true. stall is called when an answer is overdue.
export async function poll({ url, show, fail, stall, everyMs = 1000, timeoutMs = answerTimeoutMs, signal }) {
  for (;;) {
    const began = performance.now();
    const watchdog = stall && setTimeout(stall, stallMs);
    const { value, problem } = await ask(url(), timeoutMs);
    clearTimeout(watchdog);
    if (signal?.aborted) return;
    const restoreFocus = rememberFocus();
    const again = problem ? fail(problem) || !problem.final : show(value);
    restoreFocus();
    if (!again) return;
    // A JobTracker that is slow to answer is asked less often.
    const pauseMs = Math.min(Math.max(everyMs, 2 * (performance.now() - began)), maxPauseMs);
    await new Promise((resume) => setTimeout(resume, pauseMs));
    await new Promise(requestAnimationFrame); // a hidden tab has no frames
  }
}

// ask sends the cookie only to the page's own address.
export async function ask(url, timeoutMs) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(timeoutMs) });
    if (response.ok) return { value: await response.json() };
    return { problem: { text: (await response.text()).trim(), final: response.status < 500 } };
  } catch {
    return { problem: { text: "the JobTracker does not answer", final: false } };
  }
}

// follow is poll for a page's main content. It shows the state of the
// connection in the page's header.
export function follow({ url, show, everyMs }) {
  const say = (state, text) => {
    document.body.dataset.connection = state;
    if (byId("connection").textContent !== text) byId("connection").textContent = text;
  };
  return poll({
    url,
    everyMs,
    show(value) {
      document.querySelector("main").hidden = false;
      const more = show(value);
      say(more ? "live" : "ended", more ? "Live" : "");
      return more;
    },
    stall: () => say("broken", "Waiting: the JobTracker does not answer"),
    fail: ({ text, final }) => say("broken", final ? text : `Reconnecting: ${text}`),
  });
}
