// How well each learned version fits the corrections.

import { label, roundUp, rule } from "./chart.js";
import { $, html, show, svg } from "./dom.js";

// Each line is [name, tone, valueOf], and a value may be null.
const ERRORS = [
  ["learned version", "accent", (fit) => (fit.held_out > 0 ? fit.error : null)],
  ["frozen policy with zero noise", "plain", (fit) => (fit.held_out > 0 ? fit.frozen_error : null)],
];
const OBSTACLES = [
  ["unreachable share", "wary", (fit) => fit.unreachable],
  ["contradicted share", "human", (fit) => fit.contradicted],
  ["critics' loss (1 is no better than a constant)", "accent", (fit) => fit.critic_loss],
];

export const legend = (lines) =>
  lines.map(([name, tone]) => html("span", { class: `key ${tone}` }, name));

function showLines(card, fits, lines) {
  const box = $(".chart", card);
  const { clientWidth: width, clientHeight: height } = box;
  const em = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const values = lines.flatMap(([, , valueOf]) => fits.map(valueOf)).filter((v) => v !== null);
  show($(".legend", card), legend(lines));
  if (values.length === 0) {
    return show(box, svg("svg", {}, label(width / 2, height / 2, "middle", "Not measured yet")));
  }
  const top = roundUp(Math.max(...values) || 1);
  const [first, last] = [fits[0].version, fits.at(-1).version];
  const x = (version) => 3 * em + ((version - first) / (last - first || 1)) * (width - 4 * em);
  const y = (value) => height - 1.5 * em - (value / top) * (height - 2.25 * em);
  const axes = [
    [0, top / 2, top].map((value) => [
      rule("rule", x(first), y(value), width - em, y(value)),
      label(x(first) - em / 2, y(value) + em / 4, "end", `${+value.toPrecision(2)}`),
    ]),
    [...new Set([first, last])].map((at) => label(x(at), height - em / 4, "middle", `v${at}`)),
  ];
  const traces = lines.map(([, tone, valueOf]) => {
    const known = fits.filter((fit) => valueOf(fit) !== null);
    const points = known.map((fit) => `${x(fit.version).toFixed(1)},${y(valueOf(fit)).toFixed(1)}`);
    // With its last point twice, a line of one point is a dot.
    const trace = [...points, ...points.slice(-1)].join(" ");
    return svg("polyline", { class: `line ${tone}`, points: trace });
  });
  const summary = `${$("h2", card).textContent}, for versions ${first} to ${last}`;
  show(box, svg("svg", { role: "img", "aria-label": summary }, axes, traces));
}

export function showFits(fits) {
  showLines($("#errors"), fits, ERRORS);
  showLines($("#obstacles"), fits, OBSTACLES);
}
