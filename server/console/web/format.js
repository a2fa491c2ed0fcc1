// Links, numbers, times and the server's messages as the page writes them.

// Replaces Unicode direction marks. In a quoted name they would reverse the rest of the message.
export const defused = (message) => message.replace(/\p{Bidi_Control}/gu, "\ufffd");

export const linkTo = (task, episode) =>
  `#${new URLSearchParams(episode ? { task, episode } : { task })}`;

export const count = (number) => number.toLocaleString("en");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// Only an exact 0 or 1 is shown as 0% or 100%.
export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  if (share > 0.99 && share < 1) return ">99%";
  return `${Math.round(100 * share)}%`;
}

// Rounded outwards, like the verdict's.
export const range = (low, high) => `${Math.floor(100 * low)}–${Math.ceil(100 * high - 1e-9)}%`;

export const successOf = (rate) => rate.successes / rate.episodes;

export const helpOf = (rate) => rate.human_ticks / Math.max(1, rate.ticks);

// The time of day, or the date if it is not today.
export function when(unixSeconds) {
  const date = new Date(1000 * unixSeconds);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" })
    : date.toLocaleDateString([], { month: "short", day: "numeric" });
}
