// Lays out and draws one frame of the timeline.

import { offset } from "./format.js";
import { looks, Pen } from "./marks.js";

const axisHeight = 24;
const flagRow = 22; // above each tracker's lanes, for its name and flags
const trackerGap = 8;
const lanesHeight = 440; // what all lanes share, within the limits below
const [minLane, maxLane] = [4, 26];
const maxArrows = 40; // more would hide the bars
const tickStepsMs = [
  ...[10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * 1000, n * 60_000]),
  ...[1, 2, 6, 12, 24].map((n) => n * 3_600_000),
].sort((a, b) => a - b);

export class Chart {
  rows = []; // {y, attempts} for each lane, from the top
  #bands = []; // {tracker, top, bottom}
  #rowOf = new Map();

  // The chart shows the story between the times from and to.
  constructor(story, width, from, to) {
    Object.assign(this, { story, width, from, to, left: width < 600 ? 66 : 104, right: width - 2 });
    const lanes = story.trackers.reduce((total, tracker) => total + tracker.lanes.length, 0);
    this.lane = Math.max(minLane, Math.min(maxLane, Math.floor(lanesHeight / lanes)));
    this.barHeight = this.lane - Math.ceil(this.lane / 8);
    let y = axisHeight + (story.flags.length ? flagRow : 0);
    for (const tracker of story.trackers) {
      const top = y;
      y += flagRow;
      for (const lane of tracker.lanes) {
        const row = { ...lane, y };
        this.rows.push(row);
        for (const attempt of lane.attempts) this.#rowOf.set(attempt, row);
        y += this.lane;
      }
      y += trackerGap;
      this.#bands.push({ tracker, top, bottom: y });
    }
    this.height = Math.max(y, 3 * axisHeight);
  }

  x(time) {
    return this.left + ((time - this.from) / (this.to - this.from)) * (this.right - this.left);
  }

  time(x) {
    return this.from + ((x - this.left) / (this.right - this.left)) * (this.to - this.from);
  }

  rowOf(attempt) {
    return this.#rowOf.get(attempt);
  }

  // attemptAt returns the attempt whose bar is at a point, or very near it.
  attemptAt(x, y) {
    const distance = (attempt) => Math.max(this.x(attempt.started) - x, x - this.x(attempt.ended || this.story.end));
    const row = this.rows.find((row) => row.y <= y && y < row.y + this.lane);
    const nearest = row?.attempts.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return x >= this.left && nearest && distance(nearest) < 4 ? nearest : undefined;
  }

  draw(canvas, chosen) {
    const pen = new Pen(canvas, this.width, this.height);
    this.#drawAxis(pen);
    this.#drawNames(pen);
    pen.ctx.beginPath();
    pen.ctx.rect(this.left, axisHeight, this.width, this.height);
    pen.ctx.clip();
    const visible = this.story.attempts.filter((a) => a.started <= this.to && (a.ended || Infinity) >= this.from);
    for (const band of this.#bands) this.#drawAbsences(pen, band);
    const arrows = this.#arrows(visible, chosen);
    for (const arrow of arrows) this.#drawShaft(pen, arrow);
    // Trouble is drawn last, so that crowded bars cannot cover it.
    const { calm = [], trouble = [] } = Object.groupBy(visible, (a) => (a.look === "succeeded" ? "calm" : "trouble"));
    for (const attempt of [...calm, ...trouble]) pen.bar(attempt.look, ...this.#box(attempt));
    for (const arrow of arrows) this.#drawTip(pen, arrow);
    this.#drawLabels(pen, visible);
    for (const band of this.#bands) this.#drawFlags(pen, band.tracker.flags, band.top + 3, band.bottom);
    this.#drawFlags(pen, this.story.flags, axisHeight + 2, this.height, "text");
    if (chosen) this.#drawChoice(pen, chosen);
  }

  // box returns the x, y, width and height of a bar, cut to just past the view.
  #box(attempt) {
    const x = Math.max(this.x(attempt.started), this.left - 20);
    const width = Math.min(this.x(attempt.ended || this.story.end), this.width + 20) - x;
    return [x, this.rowOf(attempt).y, Math.max(width > 8 ? width - 1 : width, 1), this.barHeight];
  }

  #drawAxis(pen) {
    const wanted = ((this.to - this.from) * 64) / (this.right - this.left);
    const longest = tickStepsMs.at(-1);
    const step = tickStepsMs.find((ms) => ms >= wanted) ?? Math.ceil(wanted / longest) * longest;
    const origin = this.story.job.submittedMs;
    pen.font(11);
    for (let ms = Math.ceil((this.from - origin) / step) * step; origin + ms <= this.to; ms += step) {
      const x = Math.round(this.x(origin + ms));
      pen.rect("line", x, axisHeight - 5, 1, this.height, 0.6);
      pen.text("faint", offset(ms), x, axisHeight / 2 - 2, x > this.right - 20 ? "right" : "center");
    }
  }

  #drawNames(pen) {
    for (const { tracker, top } of this.#bands) {
      pen.rect("line", 0, top, this.width, 1);
      // The end of a long name is kept, since that is where trackers differ.
      let name = tracker.name;
      while (pen.font(this.left < 100 ? 11 : 13, 600, name) > this.left - 4) name = `…${name.slice(2)}`;
      pen.text("text", name, 0, top + flagRow / 2 + 2);
    }
    pen.font(11);
    for (const { kind, y } of this.lane >= 12 ? this.rows : []) pen.text("faint", kind, this.left - 8, y + this.barHeight / 2, "right");
  }

  #drawAbsences(pen, { tracker, top, bottom }) {
    for (const { from, to } of tracker.absences) {
      const x = this.x(Math.max(from, this.from));
      pen.rect("absent", x, top + 1, Math.max(0, this.x(Math.min(to, this.story.end, this.to)) - x), bottom - top - 1);
    }
  }

  #drawLabels(pen, attempts) {
    const digitWidth = pen.font(11, 500, "0");
    for (const attempt of attempts) {
      const [x, y, width, height] = this.#box(attempt);
      const [start, middle, { wash, strokes }] = [Math.max(x, this.left), y + height / 2, looks[attempt.look]];
      if (attempt.backup) pen.backup(x, middle);
      const label = String(attempt.index);
      const [centre, room] = [(start + x + width) / 2, label.length * digitWidth + 4];
      if (height < 13 || x + width - start < room + (attempt.backup ? 12 : 1)) continue;
      if (strokes) pen.rect(`${attempt.look}-wash`, centre - room / 2, middle - 6, room, 12);
      pen.text(wash ? "text" : `on-${attempt.look}`, label, centre, middle + 0.5, "center");
    }
  }

  #arrows(visible, chosen) {
    const recoveries = visible.filter((a) => a.previous && (a.recovers || a.backup));
    const shown = recoveries.length > maxArrows ? recoveries.filter((a) => a.task === chosen?.task) : recoveries;
    return shown.map((a) => this.#arrow(a));
  }

  // An arrow joins an attempt to the one before it. Its shaft runs along the old
  // lane, behind the bars, and its tip crosses lanes in front of them.
  #arrow(attempt) {
    const [x, y, width] = this.#box(attempt);
    const [oldX, oldY] = this.#box(attempt.previous);
    const [down, fromY] = [Math.sign(y - oldY), Math.round(oldY + this.barHeight / 2)];
    const colour = attempt.recovers ? "redone" : "faint";
    return { colour, fromX: oldX, fromY, toX: Math.round(x + Math.min(10, width / 2)), toY: down > 0 ? y : y + this.barHeight, down };
  }

  #drawShaft(pen, { colour, fromX, fromY, toX }) {
    pen.rect(colour, fromX + 2, fromY, Math.max(0, toX - fromX - 2), 1);
  }

  #drawTip(pen, { colour, fromY, toX, toY, down }) {
    if (!down) return;
    const [x, back] = [toX + 0.5, toY - 7 * down];
    pen.rect(colour, toX, fromY, 1, back - fromY);
    pen.dot(colour, x, fromY + 0.5);
    pen.polygon(colour, [x, toY], [x - 4, back], [x + 4, back]);
  }

  // A flag flies to the right of its pole, or to the left if only that is free.
  #drawFlags(pen, flags, top, bottom, colour) {
    let taken = this.left;
    flags.forEach(({ time, label, good }, i) => {
      const x = Math.round(this.x(time));
      if (x < this.left || x > this.right) return;
      const ink = colour ?? (good ? "good" : "bad");
      const width = pen.font(11, 600, label) + 12;
      const nextPole = this.x(flags[i + 1]?.time ?? Infinity);
      const next = nextPole > this.right ? this.right : Math.min(nextPole, this.right - 2 * width);
      const start = x + width > next && x - width >= taken ? x - width + 1 : Math.max(x - 1, taken);
      pen.rect(ink, x - 1, top, 2, bottom - top);
      if (start > x + width || start + width > this.width) return;
      pen.rect(ink, start, top, width, 16);
      pen.text("surface", label, start + 6, top + 8.5);
      taken = start + width + 1;
    });
  }

  // drawChoice outlines an attempt, and more thinly the others of its task.
  #drawChoice(pen, chosen) {
    for (const attempt of this.story.attempts.filter(({ task }) => task === chosen.task)) {
      const [x, y, width, height] = this.#box(attempt);
      Object.assign(pen.ctx, { strokeStyle: pen.colour("text"), lineWidth: attempt === chosen ? 2 : 1 });
      pen.ctx.strokeRect(x - 1, y - 1, width + 2, height + 2);
    }
  }
}
