// Puts what the server said on the page.

import { showChart } from "./chart.js";
import { $, html, show } from "./dom.js";
import { showFits } from "./fits.js";
import { count, defused, helpOf, linkTo, percent, plural, range, successOf } from "./format.js";
import { button, episodeLink, episodeTable, name, robotTable, tag, versionTable } from "./tables.js";

const PAGE_ROWS = 10;
const TONES = {
  better: "good",
  yes: "good",
  slipping: "wary",
  evaluate: "wary",
  worse: "bad",
  evaluating: "accent",
  succeeding: "good",
  improving: "accent",
  "needs-unaided": "wary",
  contradictory: "wary",
  unreachable: "wary",
  "levelled-off": "wary",
};
const UNTAUGHT = [
  ["idle", "Idle", false],
  ["unusable", "Unusable frame", true],
  ["wrong_rate", "Wrong rate", true],
  ["discarded", "Discarded", false],
  ["lost", "Lost", true],
  ["waiting", "Waiting", false],
];
const PHASES = { sft: "learning: SFT", "q-learning": "learning: Q-learning" };

// One of the elements of <main>.
export function showScreen(id) {
  for (const screen of $("main").children) screen.hidden = screen.id !== id;
  if (id !== "task" && id !== "viewer") document.title = "nudge";
}

export function showBanner(banner, text) {
  banner.hidden = !text;
  show(banner, text);
}

export function showEmpty(title, text) {
  show($("#empty h1"), title);
  show($("#empty p"), text);
  showScreen("empty");
}

export function showTasks(tasks, current) {
  const link = ({ task, phase, robots, problem }) => {
    const attributes = {
      "data-key": task,
      href: linkTo(task),
      class: problem ? "bad" : phase === "stopped" ? "plain" : "good",
      "aria-current": task === current && "page",
      "aria-label": `${task}: ${problem ? "has a problem" : phase}, ${plural(robots, "robot")}`,
    };
    return html("a", attributes, name(task));
  };
  const before = $("#tasks [aria-current]");
  show($("#tasks"), tasks.map(link));
  const now = $("#tasks [aria-current]");
  if (now !== before) now?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showHeading({ task, phase, policy, instruction, evaluation_episodes }) {
  const stopped = phase === "stopped";
  const quoted = instruction && [" · ", html("q", { dir: "auto" }, instruction)];
  const title = [
    html("h1", {}, html("bdi", {}, task)),
    tag(stopped ? "plain" : "good", PHASES[phase] ?? phase),
    html("p", { class: "faint" }, "policy ", name(policy), quoted),
  ];
  const buttons = [
    button("Download actor", "download"),
    evaluation_episodes > 0
      ? button("End evaluation", "end-evaluation")
      : button("Evaluate", "evaluate"),
    stopped ? button("Start session", "start", { primary: true }) : button("Stop session", "stop"),
  ];
  show($("#heading"), html("div", {}, title), html("div", { class: "buttons" }, buttons));
}

function showAnswer(card, { state, headline, reason }) {
  card.className = `card answer ${TONES[state] ?? "plain"}`;
  show($(".headline", card), headline);
  show($(".reason", card), reason);
}

// The server's messages put commands between backticks.
const withCommands = (text) =>
  text.split("`").map((part, i) => (i % 2 === 1 ? html("code", {}, part) : part));

function showDiagnosis({ task, diagnosis: { kind, finding, advice, episodes } }) {
  $("#diagnosis").className = `card answer ${TONES[kind] ?? "plain"}`;
  const links = episodes.map((number) => [" ", episodeLink(task, number, `Watch ${number}`)]);
  show($("#diagnosis .advice"), withCommands(advice));
  show($("#diagnosis .reason"), finding, links);
}

function showPlots({ curve, recent, frozen }, goal) {
  const [rate, whose] = recent.episodes > 0 ? [recent, "last"] : [frozen, "frozen policy,"];
  const figure = (card, valueOf, doubt) => {
    const caption = `${doubt}${whose} ${plural(rate.episodes, "episode")}`;
    const parts = rate.episodes > 0 && [html("strong", {}, percent(valueOf(rate))), caption];
    show($(`${card} .figure`), parts);
  };
  figure("#success", successOf, `${range(rate.low, rate.high)} · `);
  figure("#help", helpOf, "");
  showChart($("#success .chart"), curve, {
    name: "Unaided success",
    valueOf: successOf,
    describe: ({ successes, episodes, low, high }) =>
      `${successes} of ${episodes} unaided (${range(low, high)})`,
    intervals: true,
    goal,
  });
  showChart($("#help .chart"), curve, {
    name: "Intervention rate",
    valueOf: helpOf,
    describe: ({ human_ticks, ticks }) => `${count(human_ticks)} of ${plural(ticks, "tick")}`,
  });
}

function showCounts({ pending, pedal, human_ticks, ticks, missing_ticks }) {
  const item = (term, number, note, wary) => {
    const value = html("dd", {}, html("strong", {}, count(number)), html("small", {}, note));
    return html("div", { class: wary && "wary" }, html("dt", {}, term), value);
  };
  const share = (term, number, wary) =>
    item(term, number, `${percent(number / Math.max(1, human_ticks))} of takeover ticks`, wary);
  show(
    $("#counts"),
    item("Takeover ticks", human_ticks, `of ${count(ticks)}`),
    item("Backlog", pending, pending > 0 ? "to invert and learn" : "up to date"),
    share("Taught", pedal.taught),
    share("Unreachable", pedal.unreachable, pedal.unreachable > 0),
    UNTAUGHT.map(([key, term, wary]) => pedal[key] > 0 && share(term, pedal[key], wary)),
    missing_ticks > 0 && item("Missing ticks", missing_ticks, "never arrived", true),
  );
}

// `rows` are newest first, and numbered from `first` to `last` over all pages.
function showPager(list, rows, first, last) {
  const top = rows[0]?.number ?? last;
  const turn = (text, to, off) => button(text, "turn", { list, to, off, about: list });
  show(
    $(`#${list} .pager`),
    turn("Newest", undefined, top >= last),
    turn("Newer", top + PAGE_ROWS < last ? top + PAGE_ROWS : undefined, top >= last),
    turn("Older", top - PAGE_ROWS, top - PAGE_ROWS < first),
  );
}

export function showTask(view, goal) {
  const { status } = view;
  showScreen("task");
  document.title = `${defused(status.task)} · ${view.trend.headline} · nudge`;
  showHeading(status);
  showBanner($("#problem"), defused(status.problem));
  showAnswer($("#trend"), view.trend);
  showAnswer($("#stop"), view.stop);
  showDiagnosis(status);
  showPlots(view, goal);
  showFits(view.fits);
  showCounts(status);
  show($("#robots"), robotTable(view.robots));
  show($("#versions .key"), versionTable(view.key_versions, view));
  show($("#versions summary"), `All versions (${count(view.version_count)})`);
  show($("#versions .rows"), versionTable(view.versions, view));
  showPager("versions", view.versions, 0, view.version_count - 1);
  show($("#episodes h2"), `Episodes (${count(status.episodes)})`);
  show($("#episodes .rows"), episodeTable(status.task, view.episodes));
  showPager("episodes", view.episodes, 1, status.episodes);
}
