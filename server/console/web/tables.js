// The tables of robots, versions and episodes, and the small parts that they are made of.

import { html, svg } from "./dom.js";
import { count, linkTo, percent, plural, range, when } from "./format.js";

const ORIGINS = {
  prior: "frozen",
  sft: "SFT",
  "q-learning": "Q-learning",
  "zero-noise": "zero noise",
};
const CONTROLS = {
  policy: ["accent", "policy"],
  human: ["human", "human"],
  neither: ["wary", "holding"],
  idle: ["plain", "no episode"],
};

export const tag = (tone, text, title) => html("span", { class: `tag ${tone}`, title }, text);

// Isolated, so that right-to-left text cannot reorder its neighbours.
export const name = (text) => html("bdi", { class: "name", title: text }, text);

// actions.js defines what each button does. A button that is `off` stays focusable, so that
// keyboard users do not lose their place.
export function button(text, action, { off, about, primary, ...data } = {}) {
  const attributes = {
    class: primary && "primary",
    "aria-disabled": off && "true",
    "aria-label": about && `${text} ${about}`,
    "data-action": action,
  };
  for (const [key, value] of Object.entries(data)) attributes[`data-${key}`] = value;
  return html("button", attributes, text);
}

const faint = (text) => html("span", { class: "faint" }, text);

const row = (attributes, ...cells) =>
  html("tr", attributes, cells.map((cell) => html("td", {}, cell)));

function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return html("p", { class: "faint" }, whenEmpty);
  const head = html("tr", {}, headings.map((text) => html("th", { scope: "col" }, text)));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
}

function robotRow(robot) {
  const live = robot.link === "connected";
  return row(
    { "data-key": robot.name },
    name(robot.name),
    live ? tag(...CONTROLS[robot.control]) : faint("unknown"),
    live
      ? tag("good", "connected")
      : tag(robot.link === "lost" ? "bad" : "wary", `${robot.link}, ${robot.silent_seconds} s`),
    robot.version < 0 ? "–" : `v${robot.version}`,
    robot.control === "idle"
      ? "–"
      : [
          plural(robot.ticks, "tick"),
          robot.missing_ticks > 0 && [" ", tag("wary", `${count(robot.missing_ticks)} missing`)],
        ],
  );
}

export const robotTable = (robots) =>
  table(
    ["Robot", "Control", "Link", "Version", "Episode"],
    robots.map(robotRow),
    "No robot is connected.",
  );

function evidence({ episodes, successes, success_low: low, success_high: high }) {
  if (episodes === 0) return faint("not tried");
  const along = (share) => `${100 * share}%`;
  const bar = (kind, from, to) =>
    svg("rect", { class: kind, x: along(from), width: along(to - from), y: 2, height: 6 });
  const dot = svg("circle", { cx: along(successes / episodes), cy: 5, r: 4 });
  const parts = [bar("track", 0, 1), bar("range", low, high), dot];
  return [
    svg("svg", { class: "interval", "aria-hidden": "true" }, parts),
    `${count(successes)}/${count(episodes)} `,
    faint(range(low, high)),
  ];
}

function versionRow(version, { chosen, stop }) {
  const { number, pinned, pruned } = version;
  const subject = { about: `version ${number}`, version: number, off: pruned };
  const uses = [
    pinned && tag("wary", "pinned"),
    version.running && tag("accent", "running", "Robots adopt it at their next episode"),
    number === chosen && !pinned && tag("plain", "deployed", "Robots run it outside a session"),
    number === stop.version && tag("good", "at goal"),
    pruned && tag("plain", "no weights"),
  ];
  return row(
    { "data-key": number },
    [html("strong", {}, `v${number} `), faint(ORIGINS[version.origin] ?? version.origin)],
    html("span", { class: "uses" }, uses),
    evidence(version),
    version.episodes > 0 ? percent(version.autonomy) : "–",
    [
      pinned ? button("Unpin", "unpin", { ...subject, off: false }) : button("Pin", "pin", subject),
      button("Download", "download", subject),
    ],
  );
}

export const versionTable = (versions, view) =>
  table(
    ["Version", "Use", "Unaided, 95% interval", "Autonomy", ""],
    versions.map((version) => versionRow(version, view)),
    "No version can be read.",
  );

export function outcomeTag({ outcome, human_ticks }) {
  if (outcome === "success") return human_ticks ? tag("wary", "helped") : tag("good", "success");
  return tag(outcome === "failure" || outcome === "timeout" ? "bad" : "plain", outcome);
}

export function labelButtons({ id, number, outcome, discarded }) {
  const subject = { about: `episode ${number}`, episode: id, number };
  return [
    button("Relabel", "relabel", { ...subject, outcome }),
    discarded ? button("Restore", "restore", subject) : button("Discard", "discard", subject),
  ];
}

export const episodeLink = (task, number, text = number) =>
  html("a", { href: linkTo(task, number), "aria-label": `Watch episode ${number}` }, text);

function episodeRow(task, episode) {
  const { id, number, discarded } = episode;
  return row(
    { "data-key": id, "data-href": linkTo(task, number), class: discarded && "discarded" },
    [html("strong", { title: id }, episodeLink(task, number)), " ", faint(when(episode.arrived))],
    name(episode.robot),
    episode.version < 0 ? "–" : `v${episode.version}`,
    outcomeTag(episode),
    `${count(episode.human_ticks)}/${count(episode.ticks)}`,
    labelButtons(episode),
  );
}

export const episodeTable = (task, episodes) =>
  table(
    ["Episode", "Robot", "Version", "Outcome", "Takeover ticks", ""],
    episodes.map((episode) => episodeRow(task, episode)),
    "No episode has arrived yet.",
  );
