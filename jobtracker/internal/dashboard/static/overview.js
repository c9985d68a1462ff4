// The page of the whole cluster.

import { badge, bar, byId, el, fill, note, table, taskBar, terms } from "./dom.js";
import { bytes, duration, moment, number, plural } from "./format.js";
import { follow, poll } from "./poll.js";

const maxSlotsDrawn = 16;
const maxNamed = 5;
// The other ended jobs come last on the page, below the trackers and the store.
const recentJobs = 3;

const outOf = (part, whole) => `${number(part)} of ${number(whole)}`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function showOverview({ now, jobs, olderJobs, trackers }) {
  const working = trackers.filter(({ state }) => state === "healthy" || state === "graylisted");
  const busy = (kind) => outOf(sum(working, (t) => t[kind].busy), sum(working, (t) => t[kind].total));
  const running = jobs.filter(({ state }) => state === "running").length;
  fill(byId("tracker-problems"), problems("#trackers", [
    !working.length && "No tracker can take work.",
    ...unwell("Trackers", trackers, "healthy"),
    named("Trackers with a failed disk", trackers.filter(({ disks }) => disks.some(({ problem }) => problem))),
  ]));
  fill(byId("totals"), terms([
    ["Jobs running", number(running)],
    ["Trackers healthy", outOf(trackers.filter(({ state }) => state === "healthy").length, trackers.length)],
    ["Map slots busy", busy("maps")],
    ["Reduce slots busy", busy("reduces")],
  ]));
  const [latest, earlier] = [jobs.slice(0, running + recentJobs), jobs.slice(running + recentJobs)];
  fill(byId("jobs"), jobs.length
    ? jobTable(latest, now)
    : note("No job yet. Try: mrmini run wordcount --input README.md --output out"));
  fill(byId("earlier-jobs"), earlier.length && [
    el("h2", "Earlier jobs"),
    jobTable(earlier, now),
    olderJobs && note(`mrmini job list also shows ${plural(olderJobs, "older job")}.`),
  ]);
  fill(byId("trackers"), trackers.length
    ? table(["Tracker", "State", "Map slots", "Reduce slots", "Disks"], trackers.map(trackerRow))
    : note("No tracker has registered."));
  return true;
}

// problems makes the alarms at the top of the page, which lead to their section.
const problems = (href, lines) => lines.filter(Boolean).map((line) => el("p.problem", el("a", { href }, line)));

// unwell gives a line for each state that some nodes are in, other than the good one.
function unwell(kind, nodes, goodState) {
  const byState = Map.groupBy(nodes.filter(({ state }) => state !== goodState), ({ state }) => state);
  return [...byState].map(([state, members]) => named(`${kind} ${state}`, members));
}

function named(heading, nodes) {
  const names = nodes.slice(0, maxNamed).map(({ name }) => name).join(", ");
  const more = nodes.length > maxNamed ? ` and ${number(nodes.length - maxNamed)} more` : "";
  return nodes.length && `${heading}: ${names}${more}`;
}

const jobTable = (jobs, now) =>
  table(["Job", "State", "Maps", "Reduces", "Time", "Submitted"], jobs.map((job) => jobRow(job, now)));

function jobRow(job, now) {
  const cause = job.error || job.waiting;
  const progress = (tasks, label) =>
    (tasks.total ? [taskBar(tasks, label), note(outOf(tasks.done, tasks.total))] : note("none"));
  return [
    [el("a.name", { href: `/jobs/${job.id}` }, job.name || job.id), note(job.id)],
    [badge(job.state), cause && el("p.note.cause", cause)],
    progress(job.maps, "Maps"),
    progress(job.reduces, "Reduces"),
    duration((job.ended || now) - job.submitted),
    moment(job.submitted),
  ];
}

function trackerRow(tracker) {
  return [
    [el("span.name", tracker.name), note(tracker.host)],
    [badge(tracker.state), note(tracker.reason)],
    slots(tracker.maps),
    slots(tracker.reduces),
    tracker.disks.map(({ path, free, problem }) => [problem ? [badge("failed"), " ", problem] : `${bytes(free)} free`, note(path)]),
  ];
}

function slots({ busy, total }) {
  if (total > maxSlotsDrawn) return [bar(busy / total, "Busy slots"), note(outOf(busy, total))];
  return [Array.from({ length: total }, (_, i) => el(i < busy ? "span.slot.busy" : "span.slot")), note(outOf(busy, total))];
}

function showStore(report) {
  if (!report) return false; // the cluster has no hdfsmini
  const hurt = (count) => el(count ? "strong.hurt" : "span", number(count));
  const anyLive = report.datanodes.some(({ state }) => state === "live");
  fill(byId("store-problems"), problems("#hdfsmini", [
    !anyLive && "No datanode is live: hdfsmini can neither read nor write.",
    ...unwell("Datanodes", report.datanodes, "live"),
    report.safe_mode && "hdfsmini is in safe mode, and takes no changes.",
    report.missing && `Blocks missing: ${number(report.missing)}`,
    report.corrupt && `Blocks corrupt: ${number(report.corrupt)}`,
    report.under_replicated && `Blocks under-replicated: ${number(report.under_replicated)}`,
  ]));
  fill(byId("hdfsmini"),
    el("h2", "hdfsmini"),
    report.safe_mode && el("p.warning", `Safe mode: ${report.safe_mode}`),
    el("dl.figures", terms([
      ["Files", number(report.files)],
      ["Size", bytes(report.bytes)],
      ["Blocks", number(report.blocks)],
      ["Under-replicated", hurt(report.under_replicated)],
      ["Corrupt", hurt(report.corrupt)],
      ["Missing", hurt(report.missing)],
    ])),
    table(["Datanode", "State", "Replicas", "Used", "Free"], report.datanodes.map((node) => [
      [el("span.name", node.name), note(node.host)],
      [badge(node.state), note(node.reason)],
      number(node.replicas),
      bytes(node.used_bytes),
      bytes(node.free_bytes),
    ])));
  return true;
}

follow({ url: () => "/api/overview", show: showOverview });
poll({
  url: () => "/api/hdfsmini",
  everyMs: 2000,
  show: showStore,
  fail({ text }) {
    fill(byId("store-problems"), problems("#hdfsmini", [`No report of hdfsmini: ${text}`]));
    fill(byId("hdfsmini"), el("h2", "hdfsmini"), el("p.warning", `No report: ${text}`));
  },
});
