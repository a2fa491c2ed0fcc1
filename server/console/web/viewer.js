// One episode: its cameras, its timeline, and what the policy would have done.

import { read } from "./api.js";
import { $, html, show } from "./dom.js";
import { legend } from "./fits.js";
import { defused, linkTo } from "./format.js";
import { Player } from "./player.js";
import { labelButtons, name, outcomeTag, tag } from "./tables.js";
import { describeTick, lengthOf, plots, timeline } from "./tracks.js";
import { showScreen } from "./view.js";

let open; // the episode on the page: its task, detail, player and comparison

const noComparison = () => ({ ticks: [], frozen: [], adapted: [] });

function showHeading({ task, detail: { episode }, episodes }) {
  const link = (id, text, number) => {
    const exists = number >= 1 && number <= episodes;
    return html("a", { id, href: exists && linkTo(task, number) }, text);
  };
  const title = [
    html("h1", {}, `Episode ${episode.number}`),
    outcomeTag(episode),
    episode.discarded && tag("plain", "discarded"),
    html("span", { class: "faint" }, "robot ", name(episode.robot)),
  ];
  const buttons = [
    html("a", { id: "back", href: linkTo(task) }, "Back to the task"),
    link("previous", "Previous", episode.number - 1),
    link("next", "Next", episode.number + 1),
    labelButtons(episode),
  ];
  const parts = [html("div", {}, title), html("div", { class: "buttons" }, buttons)];
  show($("#viewer .heading"), parts);
  document.title = `Episode ${episode.number} · ${defused(task)} · nudge`;
}

function showPlots({ detail, planned }) {
  const version = planned.version === undefined ? "a version" : `version ${planned.version}`;
  const lines = [
    ["what the operator did", "human"],
    ["what the robot did", "plain"],
    ["what the frozen policy would do with zero noise", "wary"],
    [`what ${version} does now`, "accent"],
  ];
  show($("#viewer .legend"), legend(lines));
  show($("#viewer .actions"), plots(detail, planned));
}

function showTick(tick, seconds) {
  $("#viewer").style.setProperty("--cursor", `${(100 * (tick + 0.5)) / lengthOf(open.detail)}%`);
  const facts = [`${seconds.toFixed(1)} s`, `tick ${tick}`, ...describeTick(open.detail, tick)];
  show($("#viewer .now"), facts.join(" · "));
}

// Fetches the comparison in parts, and redraws after each. The default version is the newest
// learned one.
async function compare(version) {
  const asked = { task: open.task, episode: open.detail.episode.id, version, first_tick: 0 };
  const planned = (open.planned = noComparison());
  const current = () => open?.planned === planned;
  show($("#viewer .error"));
  showPlots(open);
  try {
    do {
      const part = await read("compare", asked, true);
      if (!current()) return;
      if (asked.first_tick === 0) $("#compare input").value = part.version;
      planned.version = asked.version = part.version;
      planned.ticks.push(...part.ticks);
      for (const key of ["frozen", "adapted"]) {
        part[key].forEach(({ values }, i) => (planned[key][i] ??= []).push(...values));
      }
      asked.first_tick = part.next_tick;
      showPlots(open);
    } while (asked.first_tick > 0);
  } catch (failure) {
    if (current()) show($("#viewer .error"), `The actions cannot be compared: ${failure.message}`);
  }
}

export function closeEpisode() {
  open?.player.pause();
  open = undefined;
}

// After a label, the episode has to be read again.
export function forgetEpisode() {
  if (open) open.settled = false;
}

// Reads the episode unless it is on the page and can no longer change by itself.
export async function showEpisode(task, wanted, episodes, isNewest) {
  const same = () => open?.task === task && open.wanted === wanted;
  if (!same() || !open.settled) {
    const detail = await read("episode", { task, episode: wanted });
    if (!isNewest()) return;
    const before = same() ? open.detail : undefined;
    if (!before) {
      closeEpisode();
      open = { task, wanted, player: new Player(task, showTick), planned: noComparison() };
    }
    const running = detail.episode.outcome === "open";
    open.detail = detail;
    open.settled = !running && detail.untaught.every(({ what }) => what !== "waiting");
    show($("#viewer .timeline"), timeline(detail));
    open.player.load(detail);
    if (!before || (before.episode.outcome === "open" && !running)) compare(open.planned.version);
    else showPlots(open);
  }
  showScreen("viewer");
  showHeading({ ...open, episodes });
}

function seek(place) {
  open.player.pause();
  open.player.seek(place);
}

const click = (selector) => () => $(`#viewer ${selector}`).click();
const KEYS = {
  " ": click("#play"),
  ArrowLeft: () => seek(open.player.place - 1),
  ArrowRight: () => seek(open.player.place + 1),
  p: click("#previous"),
  n: click("#next"),
  r: click("[data-action=relabel]"),
  d: click(":is([data-action=discard], [data-action=restore])"),
  Escape: click("#back"),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = target.matches("input[type=number]") || (key === " " && target.matches("button"));
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  if (!open || !(key in KEYS) || typing || chord || $("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) KEYS[key]();
});
$("#play").addEventListener("click", () => open.player.toggle());
$("#position").addEventListener("input", ({ target }) => seek(target.valueAsNumber));
$("#viewer").addEventListener("click", ({ target, clientX }) => {
  const box = target.closest(".track")?.getBoundingClientRect();
  if (!box) return;
  const tick = ((clientX - box.left) / box.width) * lengthOf(open.detail);
  seek(open.detail.ticks.findLastIndex((known) => known <= tick));
});
$("#compare").addEventListener("submit", (event) => {
  event.preventDefault();
  compare($("#compare input").valueAsNumber);
  $("main").focus({ preventScroll: true });
});
