// The timeline's controls: pointing, choosing, zooming and panning.

import { Chart } from "./chart.js";
import { byId, el, fill } from "./dom.js";
import { duration, number } from "./format.js";
import { looks, Pen } from "./marks.js";

const minSpanMs = 100;
const minWidth = 200; // the axis needs room beside the trackers' names
const dragPixels = 4; // a shorter move is a click

export class Timeline {
  #canvas = document.querySelector("#timeline > canvas");
  #story;
  #chart;
  #zoomed; // [from, to], or undefined to show the whole job
  #chosen;
  #drag;
  #frame;

  constructor(story) {
    this.#story = story;
    const on = (type, listener) => this.#canvas.addEventListener(type, (event) => this.#chart && listener(event), { passive: false });
    on("pointerdown", (event) => (this.#drag = { x: event.offsetX, chart: this.#chart }));
    on("pointermove", (event) => this.#move(event));
    on("pointerleave", () => document.activeElement === this.#canvas || this.#choose());
    on("click", (event) => this.#drag?.moved || open(this.#chart.attemptAt(event.offsetX, event.offsetY)));
    on("wheel", (event) => this.#wheel(event));
    on("keydown", (event) => this.#key(event));
    byId("zoom-in").onclick = () => this.#zoom(0.5);
    byId("zoom-out").onclick = () => this.#zoom(2);
    byId("zoom-fit").onclick = () => this.#zoom(Infinity);
    addEventListener("resize", () => this.redraw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.redraw();
  }

  // redraw draws at the next frame, once however often it is called.
  redraw() {
    cancelAnimationFrame(this.#frame);
    if (this.#story.job) this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const width = Math.max(minWidth, this.#canvas.clientWidth);
    this.#chart = new Chart(this.#story, width, ...(this.#zoomed ?? this.#whole()));
    this.#chart.draw(this.#canvas, this.#chosen);
    drawLegend(this.#story.attempts);
    fill(byId("pointed"), this.#caption());
  }

  #caption() {
    const { job, attempts, end } = this.#story;
    if (job.tooLarge) return `This job has too many tasks to draw. mrmini job status ${job.id} --json lists its attempts.`;
    if (!attempts.length) return "No attempt has started.";
    if (!this.#chosen) return "Choose a bar to see its log. Arrows lead from an attempt to the one that took its place.";
    const { name, tracker, backup, look, started, ended, reason } = this.#chosen;
    const who = `${name}${backup ? ", a backup," : ""} on ${tracker}`;
    return `${who}: ${looks[look].label}, ${duration((ended || end) - started)}${reason && `; ${reason}`}`;
  }

  // whole leaves a running job some room to grow into.
  #whole() {
    const { job, end } = this.#story;
    const span = end - job.submittedMs;
    return [job.submittedMs, job.submittedMs + (job.endedMs ? Math.max(span, minSpanMs) : Math.max(1.04 * span, 5000))];
  }

  #view(from, span) {
    const [first, last] = this.#whole();
    from = Math.max(first, Math.min(from, last - span));
    this.#zoomed = span < last - first ? [from, from + span] : undefined;
    this.redraw();
  }

  // zoom keeps one time in its place: the given one, or that of the choice.
  #zoom(factor, fixed = this.#chosen?.started) {
    const [from, to] = this.#zoomed ?? this.#whole();
    if (!(from <= fixed && fixed <= to)) fixed = (from + to) / 2;
    const span = Math.max(minSpanMs, (to - from) * factor);
    this.#view(fixed - ((fixed - from) / (to - from)) * span, span);
  }

  #choose(attempt) {
    if (attempt === this.#chosen) return;
    this.#chosen = attempt;
    this.#canvas.classList.toggle("pointing", Boolean(attempt));
    this.redraw();
  }

  #move({ buttons, offsetX, offsetY }) {
    const drag = buttons && this.#drag;
    if (!drag) return this.#choose(this.#chart.attemptAt(offsetX, offsetY));
    const { chart, x } = drag;
    drag.moved ||= Math.abs(offsetX - x) > dragPixels;
    if (drag.moved) this.#view(chart.from + chart.time(x) - chart.time(offsetX), chart.to - chart.from);
  }

  // A pinch on a touchpad arrives as a wheel with Ctrl.
  #wheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.#zoom(Math.exp(event.deltaY / 200), this.#chart.time(event.offsetX));
  }

  #key(event) {
    const act = {
      ArrowLeft: () => this.#step(0, -1),
      ArrowRight: () => this.#step(0, 1),
      ArrowUp: () => this.#step(-1, 0),
      ArrowDown: () => this.#step(1, 0),
      Enter: () => open(this.#chosen),
      Escape: () => this.#choose(),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      0: () => this.#zoom(Infinity),
    }[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  }

  // step moves the choice across lanes or along one, and keeps it in view.
  #step(across, along) {
    const { rows, from, to } = this.#chart;
    const chosen = this.#chosen;
    const row = chosen ? rows[rows.indexOf(this.#chart.rowOf(chosen)) + across] : rows[0];
    if (!row) return;
    const gap = (attempt) => Math.abs(attempt.started - (chosen?.started ?? from));
    const next = chosen && along
      ? row.attempts[row.attempts.indexOf(chosen) + along] ?? chosen
      : row.attempts.reduce((a, b) => (gap(b) < gap(a) ? b : a));
    this.#choose(next);
    if (next.started < from || next.started > to) this.#view(next.started - (to - from) / 2, to - from);
  }
}

function open(attempt) {
  if (attempt) location.hash = attempt.id;
}

// drawLegend explains and counts the looks that are on the timeline.
function drawLegend(attempts) {
  const byLook = Map.groupBy(attempts, ({ look }) => look);
  const entries = [
    ...Object.entries(looks).map(([look, { label }]) => ({ label, count: byLook.get(look)?.length, draw: (pen) => pen.bar(look, 0, 0, 24, 14) })),
    { label: "backup", count: attempts.filter(({ backup }) => backup).length, draw: (pen) => pen.backup(17, 7) },
  ].filter(({ count }) => count);
  fill(byId("legend"), entries.map(({ label, count }) => el("li", el("canvas"), el("strong", number(count)), ` ${label}`)));
  byId("legend").querySelectorAll("canvas").forEach((swatch, i) => entries[i].draw(new Pen(swatch, 24, 14)));
}
