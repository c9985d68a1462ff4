// The page of one job.

import { attemptLink, failureTerms, followFragment, showAttemptName } from "./attempt.js";
import { badge, bar, byId, el, fill, note, table, taskBar, terms } from "./dom.js";
import { bytes, duration, filesAsTasks, moment, number, outOf, place, plural, skippedText } from "./format.js";
import { looks } from "./marks.js";
import { followMasters } from "./masters.js";
import { follow, poll } from "./poll.js";
import { attemptName, Story } from "./story.js";
import { Timeline } from "./timeline.js";

const eventsShown = 200;
const attemptsShown = 100;
const partitionsShown = 12;

const api = `/api${location.pathname}`;
const story = new Story();
const timeline = new Timeline(story);

function showJob(update) {
  story.add(update);
  const { job } = story;
  timeline.redraw();
  showHeading(job);
  showFailure(job);
  showDropped(job);
  showSkipped(job);
  showEvents(job);
  showPartitions(job);
  showCounters(job);
  showAttempts();
  showAttemptName(story);
  return job.state === "running";
}

function showHeading(job) {
  const phase = (tasks, label) => tasks.total && [
    outOf(tasks.done, tasks.total),
    tasks.running && el("small", ` ${number(tasks.running)} running`),
    taskBar(tasks, label),
  ];
  const { files, replacedBy } = job;
  document.title = `${job.name || job.id}: ${job.state} · mrmini`;
  fill(byId("heading"),
    el("div.title", el("h1", job.name || job.id), badge(job.state)),
    el("p.note",
      `${job.id} · submitted ${moment(job.submittedMs)}`,
      job.priority && ` · priority ${job.priority}`,
      ` · output ${job.output}`,
      replacedBy && [", since replaced by ", el("a", { href: `/jobs/${replacedBy}` }, replacedBy)]),
    el("dl.figures", terms([
      ["Files", files && [
        phase(filesAsTasks(files), "Files"),
        el("small", `${number(files.done)} done, ${number(files.kept)} kept, ${number(files.skipped)} skipped`),
      ]],
      ["Maps", phase(job.maps, "Maps")],
      ["Reduces", phase(job.reduces, "Reduces")],
      ["Time", duration(story.end - job.submittedMs)],
      ["Attempts", !job.tooLarge && number(story.attempts.length)],
    ])),
    job.waiting && el("p.warning", `Waiting: ${job.waiting}`));
}

function showFailure({ id, state, error, failedAttempt }) {
  if (state === "running" || !error) return;
  const show = (...more) => fill(byId("failure"), el("h2", state === "killed" ? "Why it was killed" : "Why it failed"), el("p.reason", error), more);
  show(state === "failed" && el("dl.facts", terms([["Next step", `See what happened: mrmini job events ${id}`]])));
  if (!failedAttempt) return;
  poll({
    url: () => `/api/attempts/${failedAttempt}`,
    show: ({ attempt, ...detail }) => show(el("dl.facts", terms([
      ["Attempt", [attemptLink(attempt.id, attempt.id), ` on ${attempt.tracker}`]],
      ...failureTerms(detail),
      ["End of its log", detail.logTail && el("pre", { tabindex: 0 }, detail.logTail)],
    ]))),
    fail: ({ text }) => show(note(text)),
  });
}

function showDropped({ dropped, leftOut: { tasks: droppedTotal } }) {
  if (!droppedTotal) return;
  fill(byId("dropped"),
    el("h2", "Dropped tasks"),
    el("p.warning", `The job tolerates the failure of ${plural(droppedTotal, "task")}, whose records are not in the output.`),
    table(["Task", "Input", "Reason"],
      dropped.map(({ id, input, reason }) => [id, input.map((range) => el("p", range)), reason])),
    droppedTotal > dropped.length && note(`These are the first ${dropped.length}.`));
}

function showSkipped({ state, skipped, leftOut, output, replacedBy }) {
  const total = leftOut.records + leftOut.groups + leftOut.files;
  if (!total && !skipped.length) return fill(byId("skipped"));
  const lead = state === "failed" && skipped.length
    ? "These are the first bad ones that the job found."
    : `The job skipped ${skippedText(leftOut)}.`;
  const report = replacedBy
    ? `The whole report is gone, since ${replacedBy} has replaced the output.`
    : `The job wrote the whole report to ${output}/_skipped.`;
  fill(byId("skipped"), el("h2", "Skipped records"), el("p.warning", lead),
    skipped.length > 0 && table(["Place", "Text", "Error"], skipped.map((entry) => [place(entry), entry.text, entry.error])),
    skipped.length < total && note(`This list has only ${outOf(skipped.length, total)}.`),
    state === "succeeded" && note(report));
}

function showEvents(job) {
  const row = ({ timeMs, kind, text, attempt }) =>
    el("li", { "data-kind": kind }, el("time", duration(timeMs - job.submittedMs)), el("span", attempt ? attemptLink(attempt, text) : text));
  const earlier = story.events.length - eventsShown;
  fill(byId("events"), el("div",
    earlier > 0 && note(`mrmini job events ${job.id} also gives the ${number(earlier)} before these.`),
    el("ol.events", story.events.slice(-eventsShown).map(row))));
}

function showPartitions(job) {
  const winners = story.attempts.filter(({ kind, outcome }) => kind === "reduce" && outcome === "succeeded");
  if (!winners.length) return fill(byId("partitions"));
  const sizes = winners.map(({ id, index, shuffled = 0 }) => ({ id, index, shuffled })).sort((a, b) => b.shuffled - a.shuffled);
  const [largest, median] = [sizes[0].shuffled, sizes[sizes.length >> 1].shuffled];
  const shown = sizes.length > partitionsShown ? sizes.slice(0, partitionsShown) : sizes.sort((a, b) => a.index - b.index);
  fill(byId("partitions"),
    el("h2", "Bytes per partition"),
    el("ol.partitions", shown.map(({ id, index, shuffled }) =>
      el("li", attemptLink(id, attemptName(id).task), bar(shuffled / (largest || 1), `Partition ${index}`), el("span", bytes(shuffled))))),
    note([
      shown.length < sizes.length && `These are the largest ${shown.length} of ${number(sizes.length)}.`,
      sizes.length > 1 && median && `The largest is ${(largest / median).toFixed(1)} times the median.`,
      sizes.length < job.reduces.total && "Only the reduces that have finished are here.",
    ].filter(Boolean).join(" ")));
}

function showCounters({ counters }) {
  const groups = [...Map.groupBy(counters, ({ group }) => group)];
  fill(byId("counters"), groups.length
    ? groups.map(([group, members]) => el("div", el("h3", group), el("dl.counters", terms(members.map(({ name, value }) => [name, number(BigInt(value))])))))
    : note("None yet."));
}

// attemptCells gives the text of an attempt's row.
const attemptCells = (a) => ({
  name: a.name,
  state: looks[a.look].label + (a.backup ? " backup" : ""),
  tracker: a.tracker,
  start: duration(a.started - story.job.submittedMs),
  time: duration((a.ended || story.end) - a.started),
  reason: a.reason,
});

// searchable makes case, commas and the kind of white space not matter. It
// brackets each number, so that 7 is no part of 70.
const searchable = (text) => text.toLowerCase().replace(/[\s,]+/g, " ").replace(/\d+/g, "[$&]").trim();

// showAttempts lists first the attempts that did not simply succeed.
function showAttempts() {
  const wanted = searchable(byId("filter").value);
  const matches = (a) => {
    const row = Object.values(attemptCells(a)).join(" ");
    return [row, `${a.task} ${a.tracker}`, a.id].some((text) => searchable(text).includes(wanted));
  };
  const found = wanted ? story.attempts.filter(matches) : story.attempts;
  const { calm = [], notable = [] } = Object.groupBy(found, ({ look }) => (look === "succeeded" ? "calm" : "notable"));
  const row = (a) => {
    const { name, tracker, start, time, reason } = attemptCells(a);
    return [attemptLink(a.id, name), [badge(a.look), a.backup && " backup"], tracker, start, time, reason];
  };
  fill(byId("attempts"),
    found.length
      ? table(["Attempt", "State", "Tracker", "Start", "Time", "Reason"], notable.concat(calm).slice(0, attemptsShown).map(row))
      : note("None to show."),
    found.length > attemptsShown && note(`These are ${attemptsShown} of ${number(found.length)}. The filter finds the others.`));
}

byId("filter").oninput = showAttempts;
followFragment(story);
followMasters();
follow({ url: () => `${api}?from=${story.job?.next ?? 0}`, show: showJob, everyMs: 500 });
