// Tracks which task or episode is shown, and refreshes it.

import { ACTIONS, notify } from "./actions.js";
import { Failure, read, token } from "./api.js";
import { $, isInUse, show } from "./dom.js";
import { linkTo } from "./format.js";
import { showBanner, showEmpty, showScreen, showTask, showTasks } from "./view.js";
import { closeEpisode, forgetEpisode, showEpisode } from "./viewer.js";

const REFRESH_MS = 1000;
const REFRESHES_PER_LIST = 3; // the list of tasks costs more, and changes less

let list; // the server's tasks and policies
let view; // of the task on the page
let pages = {}; // for each list, the row that the user has turned to
let heard; // when the server last answered
let round = 0; // only the newest refresh may touch the page
let timer;

const wanted = (key) => new URLSearchParams(location.hash.slice(1)).get(key);
const wantedTask = () => wanted("task");
const goal = () => Number($("#goal").value);

// Rows do not move while the user is pointing at them, or a click could land on another episode's
// button.
function topOf(name) {
  if (pages[name] !== undefined) return pages[name];
  const held = view?.status.task === wantedTask() && isInUse($(`#${name} .rows`));
  return held ? view[name][0]?.number : undefined;
}

// Keeps the same rows in the table of key versions. One that is no longer a key version keeps its
// last figures but loses its "running" and "pinned" tags.
function holdKeyVersions(fresh) {
  const known = new Map([...fresh.key_versions, ...fresh.versions].map((row) => [row.number, row]));
  fresh.key_versions = view.key_versions.map(
    (old) => known.get(old.number) ?? { ...old, running: false, pinned: false },
  );
}

async function load(isNewest, withList) {
  if (withList || !list) {
    const fresh = await read("tasks");
    if (!isNewest()) return;
    list = fresh;
  }
  const usual = list.tasks.find(({ phase }) => phase !== "stopped") ?? list.tasks[0];
  if (!wantedTask() && usual) history.replaceState(null, "", linkTo(usual.task));
  const task = wantedTask();
  showTasks(list.tasks, task);
  $("#new-task").hidden = false;
  if (!task) return showEmpty("No tasks yet", "Start a session, then connect a robot to its task.");
  if (wanted("episode")) {
    const { episodes } = list.tasks.find((known) => known.task === task) ?? {};
    return showEpisode(task, wanted("episode"), episodes, isNewest);
  }
  const tops = { episode: topOf("episodes"), version: topOf("versions") };
  const fresh = await read("task", { task, goal: goal(), ...tops });
  if (!isNewest()) return;
  const tables = [$("#versions .key"), $("#versions .rows")];
  if (view?.status.task === task && tables.some(isInUse)) holdKeyVersions(fresh);
  view = fresh;
  showTask(view, goal());
}

function askForToken(reason) {
  show($("#sign-in .error"), token.get() && reason);
  token.forget();
  list = view = undefined;
  closeEpisode();
  showTasks([]);
  $("#new-task").hidden = true;
  $("dialog[open]")?.close();
  showScreen("sign-in");
  $("#sign-in").elements.file.focus();
}

async function refresh(withList = true) {
  clearTimeout(timer);
  const mine = ++round;
  const isNewest = () => mine === round;
  let failure;
  await load(isNewest, withList).catch((caught) => (failure = caught));
  if (!isNewest()) return;

  const { status, message } = failure ?? {};
  const strange = status === 401 || status === 403;
  const absent = status === 400 || status === 404;
  const stale = failure && !strange && !absent;
  if (!stale) heard = new Date();
  const cause = status === 0 ? "The server is unreachable" : `The page cannot update (${message})`;
  const age = heard ? ` What you see is from ${heard.toLocaleTimeString()}.` : "";
  showBanner($("#offline"), stale && `${cause}.${age} Trying again…`);
  if (stale) document.title = "Not live · nudge";
  if (absent) showEmpty(wanted("episode") ? "No such episode" : "No such task", message);
  if (strange) askForToken(message);
  $("#sign-out").hidden = !token.get();
  if (!strange) timer = setTimeout(() => refresh(round % REFRESHES_PER_LIST === 0), REFRESH_MS);
  if (failure && !(failure instanceof Failure)) throw failure;
}

function turn(name, to) {
  pages[name] = to;
  refresh(false);
}

function signIn(text) {
  const found = text.match(/nudge-token-[0-9a-f]+/);
  $("#sign-in").reset();
  if (!found) return show($("#sign-in .error"), "No token found. Tokens start with nudge-token-");
  token.set(found[0]);
  refresh();
}

const PAGE_ACTIONS = {
  turn: ({ list: name, to }) => turn(name, to),
  skip: () => $("main").focus(),
  cancel: () => $("dialog[open]").close(),
  "sign-out": () => {
    token.forget();
    location.reload();
  },
};

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-action]");
  const row = !event.target.closest("a, button") && event.target.closest("[data-href]");
  if (row && getSelection().isCollapsed) location.hash = row.dataset.href;
  if (!button || button.ariaDisabled) return;
  const data = { ...button.dataset };
  if (data.action in PAGE_ACTIONS) return PAGE_ACTIONS[data.action](data);
  if (event.detail > 1) return; // a double click would undo what its first half did
  const task = $("#viewer").hidden ? view?.status.task : wantedTask();
  const shown = { task, status: view?.status, policies: list.policies };
  try {
    const words = await ACTIONS[data.action](data, shown);
    if (words) notify(words);
  } catch (failure) {
    notify(failure.message, "bad");
  }
  forgetEpisode();
  refresh();
});

for (const name of ["episodes", "versions"]) {
  $(`#${name} .jump`).addEventListener("submit", (event) => {
    event.preventDefault();
    turn(name, $("input", event.target).valueAsNumber);
  });
}

$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(event.target.elements.token.value);
});
$("#sign-in").elements.file.addEventListener("change", async ({ target }) => {
  if (target.files[0]) signIn(await target.files[0].slice(0, 1 << 16).text());
});

$("#goal").value = localStorage.getItem("goal") ?? $("#goal").value;
$("#goal").addEventListener("change", () => {
  localStorage.setItem("goal", $("#goal").value);
  refresh(false);
});

addEventListener("hashchange", () => {
  closeEpisode();
  if (wantedTask() !== view?.status.task) pages = {};
  refresh();
});
addEventListener("resize", () => $("#task").hidden || showTask(view, goal()));
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && $("#sign-in").hidden) refresh();
});
refresh();
