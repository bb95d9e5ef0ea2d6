// Figures for people, as the command line gives them.

export const NOTHING = "–";
const four = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });
const given = (write) => (value) => (value == null ? NOTHING : write(value));

export const whole = given((value) => Math.round(value).toLocaleString("en"));
export const plural = (n, noun, many = `${noun}s`) => `${whole(n)} ${n === 1 ? noun : many}`;
export const percent = given((share) => `${+(share * 100).toFixed(1)}%`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const size = given((bytes) => {
  const power = Math.min(5, Math.floor(Math.log2(bytes || 1) / 10));
  return `${four(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
});

export const time = given((us) => {
  if (us === 0) return "0";
  for (const [unit, scale] of [["ns", 1e-3], ["µs", 1], ["ms", 1e3]])
    if (us < 1000 * scale) return `${four(us / scale)} ${unit}`;
  if (us < 59.995e6) return `${four(us / 1e6)} s`;
  const s = Math.round(us / 1e6);
  const amounts = [s / 86400, (s / 3600) % 24, (s / 60) % 60, s % 60].map(Math.floor);
  const first = amounts.findIndex(Boolean);
  return amounts.map((n, i) => (n && i <= first + 1 ? n + "dhms"[i] : "")).join("");
});

export const seconds = given((s) => time(Number((s * 1e6).toPrecision(s < 60 ? 3 : 9))));

// An estimate, roughly.
export function wait(s) {
  const [unit, scale] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, seconds]) => s >= 1.5 * seconds) ?? ["s", 1];
  return `${whole(Math.max(s / scale, 1))} ${unit}`;
}

export const moment = given((text) => {
  const date = new Date(text);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return date.toLocaleString("en-GB", parts);
});

export const day = (text) => new Date(text).toLocaleDateString("en-GB", { year: "numeric", month: "short", day: "numeric" });
export const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;

export const clock = (text) => new Date(text).toLocaleTimeString("en-GB");
