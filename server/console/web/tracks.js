// An episode's timeline and its plots of actions, which all have the ticks as their x axis.

import { html, svg } from "./dom.js";
import { name } from "./tables.js";

const CONTROLS = {
  policy: ["accent", "policy"],
  human: ["human", "operator"],
  neither: ["plain", "holding"],
  missing: ["bad", "never arrived"],
};
const REASONS = {
  idle: ["plain", "a pause or a tap"],
  unreachable: ["wary", "unreachable, so the closest reachable action is learned"],
  unusable: ["bad", "a camera or a device failed"],
  "policy-failed": ["bad", "the policy failed on the frame"],
  "wrong-rate": ["bad", "the tick rate was too far from the policy's"],
  discarded: ["plain", "the episode is discarded"],
  waiting: ["plain", "not processed yet"],
};
const LANES = [
  ["Control", "control", (what) => CONTROLS[what]],
  ["Not taught", "untaught", (what) => REASONS[what]],
  ["Version", "versions", (what) => ["plain", `v${what}`]],
];

const holds = (tick) => (range) => tick >= range.first && tick < range.first + range.ticks;

export function lengthOf({ control }) {
  return control.length > 0 ? control.at(-1).first + control.at(-1).ticks : 1;
}

const lane = (title, ...content) =>
  html("div", { class: "lane" }, html("span", {}, title), html("div", { class: "track" }, content));

export function timeline(detail) {
  const share = (tick) => `${(100 * tick) / lengthOf(detail)}%`;
  const bars = LANES.map(([title, key, describe]) => {
    const bar = ({ first, ticks, what }) => {
      const [tone, text] = describe(what);
      return svg(
        "svg",
        { class: `bar ${tone}`, x: share(first), width: share(ticks) },
        svg("title", {}, `Ticks ${first} to ${first + ticks - 1}: ${text}`),
        svg("rect", { width: "100%", height: "100%" }),
        svg("text", { x: 5, y: "72%" }, text),
      );
    };
    return lane(title, svg("svg", { class: key }, detail[key].map(bar)));
  });
  const mark = (tick) => svg("line", { x1: share(tick), x2: share(tick), y1: "20%", y2: "80%" });
  return [bars, lane("Replans", svg("svg", { class: "replans" }, detail.replans.map(mark)))];
}

// What the timeline says of one tick.
export function describeTick(detail, tick) {
  return LANES.flatMap(([title, key, describe]) => {
    const range = detail[key].find(holds(tick));
    return range ? `${title}: ${describe(range.what)[1]}` : [];
  });
}

// Each value lasts for its tick, and the line breaks where a tick is absent or not `shown`.
function trace(kind, ticks, values, shown = () => true) {
  let next, path = "";
  ticks.forEach((tick, i) => {
    if (!shown(tick)) return;
    path += `${tick === next ? "L" : "M"}${tick} ${-values[i].toPrecision(5)}h1`;
    next = tick + 1;
  });
  return svg("path", { class: kind, d: path });
}

// `planned` has the `ticks`, `frozen` and `adapted` that have been compared so far.
export function plots(detail, planned) {
  const takeovers = detail.control.filter(({ what }) => what === "human");
  const corrected = (tick) => takeovers.some(holds(tick));
  return detail.actions.map((action, i) => {
    const [frozen, adapted] = [planned.frozen, planned.adapted].map((all) => all[i] ?? []);
    const values = [...action.values, ...frozen, ...adapted];
    const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
    const margin = 0.1 * (high - low) || 1;
    const box = [0, -high - margin, lengthOf(detail), high - low + 2 * margin];
    const shade = ({ first, ticks }) =>
      svg("rect", { x: first, width: ticks, y: box[1], height: box[3] });
    const extent = html("small", {}, `${+low.toPrecision(3)} to ${+high.toPrecision(3)}`);
    return lane(
      [name(action.name), extent],
      svg(
        "svg",
        { viewBox: box.join(" "), preserveAspectRatio: "none" },
        takeovers.map(shade),
        trace("sent plain", detail.ticks, action.values, (tick) => !corrected(tick)),
        trace("person human", detail.ticks, action.values, corrected),
        trace("frozen wary", planned.ticks, frozen),
        trace("adapted accent", planned.ticks, adapted),
      ),
    );
  });
}
