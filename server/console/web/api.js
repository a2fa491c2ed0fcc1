// Calls to the server. The token goes in a header, and is kept only as long as the tab.

import { defused } from "./format.js";

const READ_PATIENCE_MS = 5000;
const ACT_PATIENCE_MS = 60000; // for actions, and for reads that need the policy

// `status` is HTTP's, or 0 if the server did not answer.
export class Failure extends Error {
  constructor(status, message) {
    super(defused(message));
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

async function call(path, options, patience) {
  const headers = { ...options.headers };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  let response, body;
  try {
    response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(patience) });
    body = await response.blob();
  } catch {
    throw new Failure(0, "the server does not answer");
  }
  if (response.ok) return { headers: response.headers, body };
  throw new Failure(response.status, (await body.text()).trim() || response.statusText);
}

function get(name, parameters, patience) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return call(`api/${name}?${new URLSearchParams(given)}`, {}, patience);
}

// Set `slow` for a request that runs the policy, since robots' requests go ahead of it.
export async function read(name, parameters = {}, slow = false) {
  const { body } = await get(name, parameters, slow ? ACT_PATIENCE_MS : READ_PATIENCE_MS);
  return JSON.parse(await body.text());
}

export async function readPicture(parameters) {
  return createImageBitmap((await get("picture", parameters, READ_PATIENCE_MS)).body);
}

export function post(name, fields) {
  const headers = { "Content-Type": "application/json" };
  const options = { method: "POST", headers, body: JSON.stringify(fields) };
  return call(`api/${name}`, options, ACT_PATIENCE_MS);
}
