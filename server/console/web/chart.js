// A rate over a task's episodes, with the versions marked above it.

import { show, svg } from "./dom.js";
import { count, percent, plural, when } from "./format.js";

// The smallest round number that is at least `least`.
export function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
}

export const rule = (kind, x1, y1, x2, y2) =>
  svg("line", { class: kind, x1, y1, x2, y2 });

export const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

function axes({ x, y, em, top, last, width }, stretches) {
  const step = roundUp(Math.max(1, (last * 6 * em) / width));
  const ticks = Array.from({ length: Math.floor(last / step) }, (_, i) => (i + 1) * step);
  const arrival = (episode) => stretches.findLast(({ first }) => first <= episode + 1).arrived;
  return [
    [0, top / 2, top].map((share) => [
      rule("rule", x(0), y(share), x(last), y(share)),
      label(x(0) - em / 2, y(share) + em / 4, "end", `${+(100 * share).toFixed(1)}%`),
    ]),
    label(x(0) - em / 2, y(0) + 1.25 * em, "end", "ep."),
    ticks.map((episode) => [
      label(x(episode), y(0) + 1.25 * em, "middle", count(episode)),
      label(x(episode), y(0) + 2.2 * em, "middle", when(arrival(episode))),
    ]),
  ];
}

function versionMarks({ x, y, em, top }, marks) {
  let taken = Infinity; // from the right, so that the newest has its label
  return marks.toReversed().map(({ episode, version }) => {
    const at = x(episode - 0.5);
    const named = at < taken - 3.5 * em;
    if (named) taken = at;
    return [
      rule("mark", at, y(top) - (named ? 0.75 : 0.5) * em, at, y(top) - em / 4),
      named && rule("rule", at, y(top), at, y(0)),
      named && label(at, y(top) - em, "middle", `v${version}`),
    ];
  });
}

function series({ x, y, em }, stretches, kind, { valueOf, describe, intervals }) {
  const points = stretches
    .filter((stretch) => stretch[kind].episodes > 0)
    .map((stretch) => {
      return { ...stretch, at: x((stretch.first - 1 + stretch.last) / 2), rate: stretch[kind] };
    });
  const trace = (of) => points.map(({ at, rate }) => `${at},${y(of(rate))}`);
  const dots = points.map(({ at, rate, first, last, arrived }) =>
    svg(
      "circle",
      { class: kind, cx: at, cy: y(valueOf(rate)), r: em / 4.5 },
      svg("title", {}, `Episodes ${first}–${last}, from ${when(arrived)}: ${describe(rate)}`),
    ),
  );
  if (kind !== "learned") return dots;
  const band = [...trace((rate) => rate.low), ...trace((rate) => rate.high).reverse()].join(" ");
  return [
    intervals && svg("polygon", { class: points.length > 1 ? "band" : "whisker", points: band }),
    svg("polyline", { class: "line", points: trace(valueOf).join(" ") }),
    dots,
  ];
}

// `plot` has `name`, `valueOf(rate)` and `describe(rate)`, and may have `intervals` and a `goal`.
// Without a goal the scale fits the data.
export function showChart(box, { stretches, marks }, plot) {
  const { clientWidth: width, clientHeight: height } = box;
  const em = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const rates = stretches.flatMap(({ other, learned }) => [other, learned]);
  const values = rates.filter((rate) => rate.episodes > 0).map(plot.valueOf);
  const last = stretches.at(-1)?.last ?? 0;
  if (values.length === 0) {
    const text = label(width / 2, height / 2, "middle", "No finished episodes yet");
    return show(box, svg("svg", {}, text));
  }
  const top = plot.goal ? 1 : Math.min(1, roundUp(Math.max(0.1, ...values)));
  const x = (episode) => +(2.75 * em + (episode / last) * (width - 4.25 * em)).toFixed(1);
  const y = (share) => +(height - 2.6 * em - (share / top) * (height - 4.6 * em)).toFixed(1);
  const frame = { x, y, em, top, last, width };
  const summary =
    `${plot.name} over ${plural(last, "episode")}: ` +
    `${percent(values[0])} at the start, ${percent(values.at(-1))} at the end`;
  const layers = [
    axes(frame, stretches),
    versionMarks(frame, marks),
    plot.goal && [
      rule("goal", x(0), y(plot.goal), x(last), y(plot.goal)),
      label(x(last), y(plot.goal) + em, "end", "goal"),
    ],
    series(frame, stretches, "learned", plot),
    series(frame, stretches, "other", plot),
  ];
  const groups = layers.map((layer) => svg("g", {}, layer));
  show(box, svg("svg", { role: "img", "aria-label": summary }, groups));
}
