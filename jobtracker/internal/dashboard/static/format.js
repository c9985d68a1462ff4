const grouped = new Intl.NumberFormat("en-US");

export const number = (n) => grouped.format(n);

export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const outOf = (part, whole) => `${number(part)} of ${number(whole)}`;

// skippedText is empty for a job that has skipped nothing.
export function skippedText({ records, groups, files }) {
  const counts = [[records, "input record"], [groups, "reduce group"], [files, "file"]];
  return counts.filter(([n]) => n).map(([n, noun]) => plural(n, noun)).join(" and ");
}

// filesAsTasks gives the progress of an each job. A skipped file may be one of many in an archive.
export function filesAsTasks({ total, done, kept, skipped }) {
  const through = Math.min(total, done + kept + skipped);
  return { total, done: through, fraction: through / total };
}

// place says where a bad record, a reduce group or a whole file is.
export function place({ kind, file, line, offset }) {
  if (!file) return "a reduce group";
  if (kind === "file") return `all of ${file}`;
  return line ? `${file}, line ${line}` : `${file}, byte ${offset}`;
}

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.floor(Math.log2(Math.max(n, 1)) / 10);
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// offset writes a time since a job began: 2.5 s, 1:30 or 1:00:00.
export function offset(ms) {
  if (ms < 60_000) return `${Math.max(0, Math.round(ms)) / 1000} s`;
  const pad = (n) => (n < 10 ? `0${n}` : n);
  const [hours, minutes, seconds] = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000) % 60, (ms % 60_000) / 1000];
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds)}`;
}

export const moment = (ms) => new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
