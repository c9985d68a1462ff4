// Follows the masters, and moves the page to another when its own is gone. The
// reasons for each step are in masters.go.

import { byId, el, fill } from "./dom.js";
import { ask, poll } from "./poll.js";

// An answer takes up to 5 s while some other master is frozen.
const goneAfterMs = 7000;
const proofTimeoutMs = 2000;

export function followMasters(show) {
  let known;
  let moving = false;
  async function leave() {
    const exit = await Promise.any(known.exits.map(proven)).catch(() => undefined);
    if (moving) return;
    moving = Boolean(exit);
    if (exit) moveTo(exit);
    else fill(byId("elsewhere"), known.elsewhere);
  }
  poll({
    url: () => "/api/masters",
    timeoutMs: goneAfterMs,
    show(view) {
      known = view;
      fill(byId("elsewhere"));
      show?.(view);
      return view.masters.length > 0;
    },
    fail() {
      if (known) leave();
      return !moving;
    },
  });
}

async function proven(exit) {
  const { value } = await ask(`http://${exit.address}/api/proof?challenge=${exit.challenge}`, proofTimeoutMs);
  if (value !== exit.proof) throw new Error(`${exit.address} is not the master that it was`);
  return exit;
}

// moveTo posts the ticket, since an address would stay in the history and in a proxy's log.
function moveTo({ address, ticket }) {
  const form = el("form", { method: "post", action: `http://${address}${location.pathname}${location.hash}` },
    el("input", { type: "hidden", name: "token", value: ticket }));
  document.body.append(form);
  form.submit();
}
