// The dialog that shows an attempt and its log. The address's fragment names
// the attempt, so a plain link opens it and can be passed on.

import { badge, byId, el, fill, note, rememberFocus, terms } from "./dom.js";
import { bytes, duration, moment, place } from "./format.js";
import { poll } from "./poll.js";
import { attemptName } from "./story.js";

const dialog = document.querySelector("dialog");
let visit = new AbortController();
let restoreFocus;

const namedAttempt = () => location.hash.match(/^#(attempt_\w+)$/)?.[1];

// An attempt that is opened from the job's page is one step in the history, which
// closing it takes back. One that a link from elsewhere opened has no such step.
export function followFragment(story) {
  const markStep = (overJobPage) => history.state || history.replaceState({ overJobPage }, "");
  addEventListener("hashchange", ({ oldURL }) => {
    markStep(!new URL(oldURL).hash);
    openAttempt(story);
  });
  byId("close").onclick = () => dialog.close();
  dialog.onclose = () => {
    if (dialog.open) return; // for another attempt already
    visit.abort();
    restoreFocus();
    if (!namedAttempt()) return; // Back has closed it
    if (history.state.overJobPage) history.back();
    else history.replaceState(history.state, "", location.pathname);
  };
  markStep(false);
  openAttempt(story);
}

export const attemptLink = (id, text) => el("a", { href: `#${id}` }, text);

// failureTerms lists what is known of why an attempt failed.
export const failureTerms = ({ input, record, nextSteps }) => [
  ["Input", input.join("\n")],
  ["Fails on", record && [place(record), el("pre", record.text)]],
  ["Next step", nextSteps.join("\n")],
];

// showAttemptName gives only the task of an attempt that the story lacks.
export function showAttemptName(story) {
  const id = namedAttempt();
  if (id) fill(byId("attempt-name"), story.attempt(id)?.name ?? attemptName(id).task);
}

function openAttempt(story) {
  const id = namedAttempt();
  visit.abort();
  if (!id) return dialog.close();
  const { signal } = (visit = new AbortController());
  showAttemptName(story);
  fill(byId("attempt"));
  fill(byId("log"), note("Loading…"));
  if (!dialog.open) {
    restoreFocus = rememberFocus();
    dialog.showModal();
  }

  let latest;
  poll({
    url: () => `/api/attempts/${id}`,
    signal,
    show(detail) {
      const attempt = { ...detail, ...detail.attempt };
      if (!latest) followLog(id, () => latest, signal);
      latest = attempt;
      fill(byId("attempt"), attemptFacts(attempt));
      return !attempt.ended;
    },
    fail: ({ text }) => fill(byId("attempt"), latest && attemptFacts(latest), el("p.warning", text)),
  });
}

function attemptFacts({ progress, ...attempt }) {
  return el("dl.facts", terms([
    ["State", [badge(attempt.outcome), attempt.backup && " as a backup"]],
    ["Reason", attempt.reason],
    ["Progress", progress && [
      `${progress.phase}, ${Math.round(100 * progress.fraction)}% of its input taken`,
      progress.status && `: ${progress.status}`,
    ]],
    ["Tracker", attempt.tracker + (attempt.dataLocal ? ", whose host stores the input" : "")],
    ["Time", `${duration((attempt.ended || attempt.now) - attempt.started)} from ${moment(attempt.started)}`],
    ["Fetched", attempt.shuffled && bytes(attempt.shuffled)],
    ...failureTerms(attempt),
    ["Id", attempt.id],
  ]));
}

// followLog reads the log until it has done so once after the attempt's end.
function followLog(id, latest, signal) {
  let ended;
  let lastRead = "";
  poll({
    url() {
      ended = latest()?.ended;
      return `/api/attempts/${id}/log`;
    },
    signal,
    everyMs: 2000,
    show({ text, omitted }) {
      lastRead = text;
      showLog(omitted && note(`mrmini job logs ${id} also gives the ${bytes(omitted)} before this.`), text);
      return !ended;
    },
    fail({ text }) {
      const { logTail } = latest();
      if (lastRead) showLog(el("p.warning", `${text}. This is the log as it was last read.`), lastRead, logTail);
      else if (logTail) showLog(el("p.warning", `${text}. This is the end of it.`), logTail);
      else fill(byId("log"), el("p.warning", text));
      return !ended; // an attempt that has just started has no log yet
    },
  });
}

// showLog stays at the end of the log, unless the reader has scrolled away. The
// pane keeps its place among its siblings, and so its focus. tail is an end of the
// log that text may lack.
function showLog(remark, text, tail) {
  const pane = () => byId("log").querySelector("pre");
  const atEnd = !pane() || pane().scrollHeight - pane().scrollTop - pane().clientHeight < 8;
  fill(byId("log"),
    el("div", remark),
    text ? el("pre", { tabindex: 0 }, text) : note("The log is empty."),
    tail && !text.endsWith(tail) && [
      el("h3", "Its end, as the failure reported it"),
      el("pre", { tabindex: 0 }, tail),
    ]);
  if (atEnd) pane()?.scrollTo(0, pane().scrollHeight);
}
