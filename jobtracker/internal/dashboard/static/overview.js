// The page of the whole cluster.

import { badge, bar, byId, el, fill, note, table, taskBar, terms } from "./dom.js";
import { bytes, duration, filesAsTasks, moment, number, outOf, plural, skippedText } from "./format.js";
import { followMasters } from "./masters.js";
import { follow, poll } from "./poll.js";

const maxSlotsDrawn = 16;
const maxNamed = 5;
// The other ended jobs come last on the page, below the trackers and the store.
const recentJobs = 3;

const isRetiring = ({ state }) => state === "draining" || state === "drained";
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function showOverview({ now, jobs, olderJobs, trackers }) {
  const serving = trackers.filter((tracker) => !isRetiring(tracker));
  const working = trackers.filter(({ state }) => state === "healthy" || state === "graylisted");
  const share = (busy, total) => outOf(sum(working, (t) => t[busy]), sum(working, (t) => t[total]));
  const running = jobs.filter(({ state }) => state === "running").length;
  fill(byId("tracker-problems"), problems("#trackers", [
    !working.length && "No tracker can take work.",
    ...unwell("Trackers", serving, "healthy"),
    named("Trackers with a failed disk", trackers.filter(({ dirs }) => dirs.some(({ problem }) => problem))),
  ]));
  fill(byId("totals"), terms([
    ["Jobs running", number(running)],
    ["Trackers healthy", outOf(trackers.filter(({ state }) => state === "healthy").length, serving.length)],
    ["Map slots busy", share("runningMaps", "mapSlots")],
    ["Reduce slots busy", share("runningReduces", "reduceSlots")],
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

// unwell gives a line for each state that some nodes are in, other than the good ones.
function unwell(kind, nodes, ...goodStates) {
  const byState = Map.groupBy(nodes.filter(({ state }) => !goodStates.includes(state)), ({ state }) => state);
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
  const skipped = skippedText(job.leftOut);
  const lacks = [skipped && `skipped ${skipped}`, job.leftOut.tasks && `dropped ${plural(job.leftOut.tasks, "task")}`];
  const progress = (tasks, label, unit = "") =>
    (tasks.total ? [taskBar(tasks, label), note(outOf(tasks.done, tasks.total) + unit)] : note("none"));
  return [
    [
      el("a.name", { href: `/jobs/${job.id}` }, job.name || job.id),
      note(job.id),
      job.priority !== "normal" && note(job.priority && `priority ${job.priority}`),
    ],
    [badge(job.state), lacks.map((text) => text && el("p.note.lack", text)), cause && el("p.note.cause", cause)],
    job.files ? progress(filesAsTasks(job.files), "Files", " files") : progress(job.maps, "Maps"),
    progress(job.reduces, "Reduces"),
    duration((job.endedMs || now) - job.submittedMs),
    moment(job.submittedMs),
  ];
}

function trackerRow(tracker) {
  return [
    [el("span.name", tracker.name), note(tracker.host)],
    [badge(tracker.state), note(tracker.reason)],
    slots(tracker.runningMaps, tracker.mapSlots),
    slots(tracker.runningReduces, tracker.reduceSlots),
    tracker.dirs.map(({ path, freeBytes, problem }) => [problem ? [badge("failed"), " ", problem] : `${bytes(freeBytes)} free`, note(path)]),
  ];
}

function slots(busy, total) {
  if (total > maxSlotsDrawn) return [bar(busy / total, "Busy slots"), note(outOf(busy, total))];
  return [Array.from({ length: total }, (_, i) => el(i < busy ? "span.slot.busy" : "span.slot")), note(outOf(busy, total))];
}

function showMasters({ masters, problems: noLeader }) {
  if (!masters.length) return;
  document.querySelector("main").hidden = false; // without a leader, this is all there is to show
  fill(byId("master-problems"), problems("#masters", [...noLeader, ...unwell("Masters", masters, "leader", "standby")]));
  fill(byId("masters"),
    el("h2", "Masters"),
    table(["Master", "Role", "Lag", "Address"], masters.map(({ name, state, lag, address, here }) => [
      [el("span.name", name), here && note("serves this page")],
      badge(state),
      lag ? plural(lag, "change") : state === "standby" && "none",
      address,
    ])));
}

function showHosts({ hosts, store, noStore }) {
  fill(byId("hosts"), hosts?.length && [
    el("h2", "Hosts"),
    table(["Host", "State", "Version", "Daemons"], hosts.map(({ host, state, reason, version, daemons }) =>
      [el("span.name", host), [badge(state), note(reason)], version, daemons.join(", ")])),
  ]);
  if (store) showStore(store, hosts);
  if (noStore) {
    fill(byId("store-problems"), problems("#hdfsmini", [`No report of hdfsmini: ${noStore}`]));
    fill(byId("hdfsmini"), el("h2", "hdfsmini"), el("p.warning", `No report: ${noStore}`));
  }
  return true;
}

// withHostState gives a datanode the state of a host that is being retired, unless it is
// absent while that host may still be needed.
function withHostState(node, hosts) {
  const { state } = hosts.find(({ host }) => host === node.host) ?? {};
  const follows = state === "drained" || (state === "draining" && node.state === "live");
  return follows ? { ...node, state, reason: node.reason && "it has stopped" } : node;
}

function showStore(report, hosts) {
  const datanodes = report.datanodes.map((node) => withHostState(node, hosts));
  const hurt = (count) => el(count ? "strong.hurt" : "span", number(count));
  const anyLive = report.datanodes.some(({ state }) => state === "live");
  fill(byId("store-problems"), problems("#hdfsmini", [
    !anyLive && "No datanode is live: hdfsmini can neither read nor write.",
    ...unwell("Datanodes", datanodes, "live", "draining", "drained"),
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
    table(["Datanode", "State", "Replicas", "Used", "Free"], datanodes.map((node) => [
      [el("span.name", node.name), note(node.host)],
      [badge(node.state), note(node.reason)],
      number(node.replicas),
      bytes(node.used_bytes),
      bytes(node.free_bytes),
    ])));
}

follow({ url: () => "/api/overview", show: showOverview });
followMasters(showMasters);
poll({ url: () => "/api/hosts", everyMs: 2000, show: showHosts, fail: () => true }); // the header tells of a failure
