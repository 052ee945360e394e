// Numbers and times, in words.

export const plural = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function cost(dollars) {
  if (dollars == null) return "cost unknown";
  if (dollars === 0) return "free";
  return dollars < 0.0001 ? "under $0.0001" : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`;
}

export function size(bytes) {
  const step = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${Number((bytes / 1024 ** step).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][step]}`;
}

export const duration = (seconds) =>
  seconds < 1 ? `${Math.max(Math.round(seconds * 1000), 1)} ms` : `${seconds.toFixed(1)} s`;

export function when(unixTime) {
  const minutes = Math.floor((Date.now() / 1000 - unixTime) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(unixTime * 1000).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** One line of at most this many characters. */
export function brief(text, most = 120) {
  const line = text
    .slice(0, 4 * most)
    .trim()
    .replace(/\s+/g, " ");
  return line.length > most ? `${line.slice(0, most - 1)}…` : line;
}
