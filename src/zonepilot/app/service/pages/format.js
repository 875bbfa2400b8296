// Figures and times in words. The API is in °C, and the page in the site's units and on the site's clock.

const SCALES = {
  si: { symbol: "°C", change: "K", perK: 1, atZeroC: 0 },
  ip: { symbol: "°F", change: "°F", perK: 1.8, atZeroC: 32 },
};
const DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const FORMATS = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
export const UNKNOWN = "–";
export const HOUR_MS = 3_600_000;
export let scale = SCALES.si;

export function useUnits(units) {
  scale = SCALES[units];
}

export const shown = (tempC) => tempC * scale.perK + scale.atZeroC;
export const toC = (typed) => +((Number(typed) - scale.atZeroC) / scale.perK).toFixed(4);
export const typed = (tempC) => (tempC == null ? "" : String(+shown(tempC).toFixed(1)));

export const figure = (value, digits = 1, unit = "") =>
  value == null ? UNKNOWN : `${FORMATS[digits].format(+value.toFixed(digits) + 0)} ${unit}`.trim();
export const degrees = (tempC) => (tempC == null ? UNKNOWN : figure(shown(tempC)));
export const temperature = (tempC) => (tempC == null ? UNKNOWN : `${degrees(tempC)} ${scale.symbol}`);
export const range = (lowC, highC) =>
  lowC == null && highC == null ? UNKNOWN : `${degrees(lowC)} to ${degrees(highC)} ${scale.symbol}`;
export const difference = (kelvins) => figure(kelvins * scale.perK, 1, scale.change);
export const moved = (offsetK) =>
  `${figure(Math.abs(offsetK) * scale.perK, 1, scale.symbol)} ${offsetK > 0 ? "warmer" : "cooler"}`;

export const count = (number, thing) => `${figure(number, 0)} ${thing}${number === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// The site's wall clock is read as if it were UTC, so the browser's own time zone never comes into it.
export const wallMs = (iso) => Date.parse(`${iso.slice(0, 10)}T${iso.slice(11, 16) || "00:00"}Z`);
export const offsetOf = (iso) => iso.slice(16).match(/Z|[+-]\d\d:\d\d/)?.[0] ?? "";
export const instantMs = (iso) => Date.parse(`${iso.slice(0, 16)}${offsetOf(iso) || "Z"}`);
export const addDays = (iso, days) => new Date(wallMs(iso) + days * 24 * HOUR_MS).toISOString().slice(0, 10);

export const clock = (iso) => iso.slice(11, 16);
export const dayAndMonth = (iso) => `${+iso.slice(8, 10)} ${MONTHS[iso.slice(5, 7) - 1]}`;
export const weekday = (iso) => DAYS[new Date(wallMs(iso)).getUTCDay()];
export const day = (iso) => `${weekday(iso)} ${dayAndMonth(iso)} ${iso.slice(0, 4)}`;
export const soon = (iso) => `${weekday(iso)} ${clock(iso)}`;
export const moment = (iso) => `${day(iso)} ${clock(iso)}`;
