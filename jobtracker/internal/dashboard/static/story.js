// What is known of a job, gathered from updates and arranged for drawing.

// The events that are flagged on a tracker's lanes. Each begins or ends an
// absence of its sort: a tracker can be barred and silent at once.
const trackerEvents = {
  "tracker-suspect": { label: "suspect", sort: "silent" },
  "tracker-lost": { label: "lost", sort: "silent" },
  "tracker-back": { label: "back", sort: "silent", ends: true },
  "tracker-excluded": { label: "excluded", sort: "barred" },
  "tracker-draining": { label: "draining", sort: "barred" },
  "tracker-blacklisted": { label: "blacklisted", sort: "barred" },
  "tracker-cleared": { label: "cleared", sort: "barred", ends: true },
};

// The labels of the other events that are flagged: on the lanes of their tracker if it
// has any, and otherwise across all. The text of a daemon's event begins with its name.
const subject = ({ tracker, text }) => tracker || text.split(" ")[0];
const incidents = {
  "jobtracker-restarted": () => "JobTracker restarted",
  "jobtracker-resumed": () => "JobTracker resumed",
  "jobtracker-elected": () => "leader elected",
  "daemon-restarted": (event) => `${subject(event)} restarted`,
  "daemon-failing": (event) => `${subject(event)} keeps failing`,
  "host-trouble": (event) => `no ssh to ${subject(event)}`,
};

const byName = new Intl.Collator("en", { numeric: true }).compare;

// attemptName reads an id such as attempt_1700000000000000_0001_m_000007_0.
export function attemptName(id) {
  const [, , , letter, index, number] = id.split("_");
  const kind = letter === "m" ? "map" : "reduce";
  return { kind, index: Number(index), number: Number(number), task: `${kind} ${Number(index)}` };
}

export class Story {
  job; // the status, with the rest of the latest update
  events = [];
  attempts = []; // in order of their start
  trackers = []; // in name order: {name, lanes: [{kind, attempts}], flags, absences}
  flags = []; // {time, label}, across all trackers
  #byId = new Map();

  get end() {
    return this.job.endedMs || this.job.now;
  }

  attempt(id) {
    return this.#byId.get(id);
  }

  add(update) {
    this.job = { ...update.job, now: update.now, next: update.next, tooLarge: update.tooLarge };
    if (!update.events.length && !update.attempts.length) return;
    this.events = this.events.concat(update.events);
    for (const attempt of update.attempts) {
      // Objects are kept, so that the timeline's choice outlasts an update.
      const known = this.#byId.get(attempt.id) ?? attemptName(attempt.id);
      this.#byId.set(attempt.id, Object.assign(known, { reason: "" }, attempt));
    }
    this.attempts = [...this.#byId.values()].sort((a, b) => a.started - b.started || a.number - b.number || a.index - b.index);
    linkAttempts(this.attempts.toSorted((a, b) => a.number - b.number));
    this.trackers = [...Map.groupBy(this.attempts, (a) => a.tracker)]
      .sort(([a], [b]) => byName(a, b))
      .map(([name, attempts]) => ({ name, lanes: [...lanes("map", attempts), ...lanes("reduce", attempts)] }));
    const eventsOf = Map.groupBy(this.events.filter((e) => e.kind in trackerEvents), (e) => e.tracker);
    for (const tracker of this.trackers) Object.assign(tracker, absences(eventsOf.get(tracker.name) ?? []));
    this.flags = [];
    for (const event of this.events.filter(({ kind }) => kind in incidents)) {
      const { flags } = this.trackers.find(({ name }) => name === event.tracker) ?? this;
      flags.push({ time: event.timeMs, label: incidents[event.kind](event) });
    }
    for (const { flags } of this.trackers) flags.sort((a, b) => a.time - b.time);
  }
}

// linkAttempts gives each attempt the one before it in its task, its name, and its
// look: its outcome, unless it is part of a recovery. A name counts the task's attempts,
// since the numbers in ids jump when a JobTracker starts.
function linkAttempts(attempts) {
  const latest = new Map();
  for (const attempt of attempts) {
    const previous = (attempt.previous = latest.get(attempt.task));
    latest.set(attempt.task, attempt);
    attempt.ordinal = previous ? previous.ordinal + 1 : 0;
    attempt.name = `${attempt.task}, attempt ${attempt.ordinal}`;
    attempt.look = attempt.outcome;
    // A map stays its task's winner while it is being made again.
    const remaking = attempt.outcome === "running" && previous?.outcome === "succeeded" && previous.ended <= attempt.started;
    if (remaking) previous.look = "output-lost";
    attempt.recovers = previous?.look === "lost" || previous?.look === "output-lost";
    if (attempt.recovers) attempt.look = { running: "redoing", succeeded: "redone" }[attempt.outcome] ?? attempt.outcome;
  }
}

// lanes deals a tracker's attempts of one kind onto as few lanes as hold them,
// which is the number of its slots that the job used at once.
function lanes(kind, attempts) {
  const dealt = [];
  for (const attempt of attempts.filter((a) => a.kind === kind)) {
    const free = dealt.find((lane) => (lane.attempts.at(-1).ended || Infinity) <= attempt.started);
    if (free) free.attempts.push(attempt);
    else dealt.push({ kind, attempts: [attempt] });
  }
  return dealt;
}

function absences(events) {
  const found = { flags: [], absences: [] };
  const open = {};
  for (const { kind, timeMs: time } of events) {
    const { label, sort, ends } = trackerEvents[kind];
    if (ends && !open[sort]) continue; // such as a reconnection to a restarted JobTracker
    found.flags.push({ time, label, good: ends });
    if (ends) {
      open[sort].to = time;
      delete open[sort];
    } else if (!open[sort]) {
      open[sort] = { from: time, to: Infinity };
      found.absences.push(open[sort]);
    }
  }
  return found;
}
