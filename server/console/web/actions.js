// What the buttons do. Each action gets its button's data and what the page showed at the click.

import { post } from "./api.js";
import { $, html, show } from "./dom.js";
import { linkTo } from "./format.js";

const NOTICE_MS = 8000;

let noticeTimer;

export function notify(text, tone = "") {
  $("#notice").className = tone;
  show($("#notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => show($("#notice")), NOTICE_MS);
}

// Opens a dialog and resolves to the result of `submit` on its fields, or to nothing if it was
// cancelled. If the server refuses, the dialog stays open with the reason and the user's input.
function ask(dialog, prepare, submit) {
  const form = $("form", dialog);
  const send = $(".primary", form);
  form.reset();
  show($(".error", form));
  prepare(form.elements);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve();
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (send.ariaDisabled) return;
      send.ariaDisabled = "true";
      try {
        resolve(await submit(Object.fromEntries(new FormData(form))));
        dialog.close();
      } catch (failure) {
        show($(".error", form), failure.message);
      }
      send.ariaDisabled = null;
    };
  });
}

function start(policies, existing) {
  const prepare = ({ task, policy, instruction }) => {
    show(policy, policies.map((name) => html("option", { value: name }, name)));
    task.value = existing?.task ?? "";
    instruction.value = existing?.instruction ?? "";
    task.readOnly = instruction.readOnly = Boolean(existing);
  };
  return ask($("#start-dialog"), prepare, async (fields) => {
    await post("start", fields);
    location.hash = linkTo(fields.task);
    return "The session has started.";
  });
}

function evaluate(task) {
  return ask($("#evaluate-dialog"), () => {}, async (fields) => {
    const versions = fields.versions.match(/\d+/g)?.map(Number);
    await post("evaluate", { task, versions, episodes: Number(fields.episodes) });
    return "The evaluation has started.";
  });
}

function relabel(task, { episode, number, outcome }) {
  const prepare = (fields) => {
    show($("#label-title"), `Relabel episode ${number}`);
    if (outcome !== "open") fields.outcome.value = outcome;
  };
  return ask($("#label-dialog"), prepare, async (fields) => {
    await post("label", { task, episode, ...fields });
    return `Episode ${number} is labelled ${fields.outcome}.`;
  });
}

async function download(task, version) {
  notify("Fetching the actor…");
  const { headers, body } = await post("pull", { task, version: version && Number(version) });
  const file = headers.get("Content-Disposition").split("filename=")[1];
  const href = URL.createObjectURL(body);
  html("a", { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  return `Downloaded ${file}: ${headers.get("Nudge-Reason")}.`;
}

const done = (name, fields, words) => post(name, fields).then(() => words);

// Each action resolves to its confirmation message.
export const ACTIONS = {
  "new-task": (_, { policies }) => start(policies),
  start: (_, { status }) => start([status.policy], status),
  stop: (_, { task }) => done("stop", { task }, "The session has stopped."),
  evaluate: (_, { task }) => evaluate(task),
  "end-evaluation": (_, { task }) =>
    done("evaluate", { task, episodes: 0 }, "The evaluation has ended."),
  pin: ({ version }, { task }) =>
    done("pin", { task, version: Number(version) }, `Robots will run version ${version}.`),
  unpin: (_, { task }) => done("pin", { task }, "No version is pinned."),
  download: ({ version }, { task }) => download(task, version),
  relabel: (data, { task }) => relabel(task, data),
  discard: ({ episode, number }, { task }) =>
    done("label", { task, episode, discarded: true }, `Episode ${number} is discarded.`),
  restore: ({ episode, number }, { task }) =>
    done("label", { task, episode, discarded: false }, `Episode ${number} is restored.`),
};
