// The changes that a person can make. They ask first, in a dialog that live updates leave alone.

/** @import { Changed, Run, Task } from "./api.js" */

import { byId, h, markFocus } from "./dom.js";
import { sentence } from "./format.js";
import { button, prose } from "./parts.js";
import { request } from "./token.js";
import { refetch } from "./updates.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
let toastTimer = 0;
let restoreFocus = () => {};

/** Calls off what the open dialog has sent, if that can be called off. */
let cancelRequest = () => {};

dialog.onclose = () => {
  if (dialog.open) return;
  cancelRequest();
  dialog.replaceChildren();
  restoreFocus();
};
// A browser's own handling of Esc can be used up by the dialog before this one.
addEventListener("keydown", (event) => event.key === "Escape" && dialog.close());

/** @type {(run: string, name: string) => void} */
export function disarm(run, name) {
  ask({
    title: `Disarm ${name}?`,
    body: [h("p", null, "The run ends now, with a summary. Its files stay as they are.")],
    verb: "Disarm",
    submit: () => send({ action: "disarm", run }),
  });
}

/**
 * @param {Run} run
 * @param {Changed | null} changed What has changed since the verdict, if the page shows it.
 */
export function approve({ id, task, review, findings }, changed) {
  const tree = changed?.tree ?? review.files.trees?.to ?? null;
  const open = findings.filter(({ standing }) => standing === "needs-review");
  const effect = task
    ? "Its check runs again if later work may have broken it. If that is green, the task has passed, and its work is merged if it has not been."
    : "The check runs once more on the files that this page shows. If it is green, the run has passed.";
  const later =
    changed && `This covers what has changed since the verdict: ${changed.paths.join(", ")}.`;
  ask({
    title: "Approve this work?",
    body: [
      ...open.map(({ message }) => quote(sentence(message))),
      h("p.slot", null, later),
      h("p", null, effect),
    ],
    verb: "Approve",
    look: "primary",
    canCancel: true,
    submit: (signal) => send({ action: "approve", run: id, tree }, signal),
  });
}

/**
 * @param {Task} task
 * @param {boolean} comesOff Its commit is on the plan's branch, and the user has not merged that.
 */
export function reject({ repo, id, text, run }, comesOff) {
  const field = textField();
  const fate = comesOff
    ? "Its commit is taken off the plan's branch."
    : "The work stays in your checkout, for the agent to change.";
  const effect = `${fate} The task is done again with your reason, and work that was built on it is checked again.`;
  ask({
    title: `Reject ${id} in ${repo}?`,
    body: [
      h("p.muted", null, text),
      h("p", null, effect),
      h("label", null, "What is wrong with it", field),
    ],
    verb: "Reject",
    canCancel: true,
    submit: (signal) =>
      send({ action: "reject", repo, task: id, run, reason: field.value }, signal),
  });
}

/** @type {(repo: string, task: string, title: string, question: string) => void} */
export function answer(repo, task, title, question) {
  const field = textField();
  ask({
    title: `Answer ${task} in ${repo}`,
    body: [
      h("p.muted", null, title),
      quote(question),
      h("label", null, "Your answer, with which the task goes on", field),
    ],
    verb: "Send the answer",
    look: "primary",
    submit: () => send({ action: "answer", repo, task, answer: field.value }),
  });
}

/** @param {string} text */
const quote = (text) => h("blockquote", null, prose(text));

function textField() {
  const field = document.createElement("textarea");
  Object.assign(field, { rows: 4, required: true, autofocus: true });
  field.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
  };
  return field;
}

/**
 * It loses nothing, so it does not ask.
 * @param {string | null} run `null` for the supervisor.
 */
export function dismiss(run) {
  const action = run ? "dismiss" : "dismiss-supervisor";
  send({ action, run }).then(toast, (error) => toast(sentence(error.message)));
}

export function stopSupervisor() {
  const effect = "Every agent that it started is ended. `loophook up` carries on with their tasks.";
  ask({
    title: "Stop the supervisor?",
    body: [h("p", null, prose(effect))],
    verb: "Stop",
    submit: () => send({ action: "stop-supervisor" }),
  });
}

/** @type {(repo: string, dependants: string[]) => void} */
export function removePlan(repo, dependants) {
  const effect =
    "loophook forgets its tasks and deletes their worktrees. Your files, the plan's " +
    "documents and its branches stay.";
  const stranded = `These tasks depend on it, and cannot start without it: ${dependants.join(", ")}.`;
  ask({
    title: `Remove the plan of ${repo}?`,
    body: [h("p", null, effect), h("p.failure", null, dependants.length > 0 && stranded)],
    verb: "Continue",
    async submit() {
      confirmRemoval(repo);
      return "";
    },
  });
}

/** @param {string} repo */
function confirmRemoval(repo) {
  const field = document.createElement("input");
  Object.assign(field, { required: true, autofocus: true, autocomplete: "off", spellcheck: false });
  ask({
    title: "This cannot be undone",
    body: [h("label", null, h("span", null, "Type ", h("code", null, repo), " to confirm"), field)],
    verb: "Remove the plan",
    async submit() {
      const line = await send({ action: "remove-plan", repo, confirm: field.value });
      location.hash = "#/";
      return line;
    },
  });
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {HTMLElement[]} body
 * @property {string} verb
 * @property {string} [look]
 * @property {boolean} [canCancel] The server stops, and changes nothing, if the request is dropped.
 * @property {(signal: AbortSignal) => Promise<string>} submit It gives a line to show.
 */

/**
 * A failure is shown in the dialog, so what was typed is not lost. A reply that comes when the
 * dialog has been closed becomes a toast, and leaves any later dialog alone.
 * @param {Question} question
 */
function ask({ title, body, verb, look = "danger", canCancel = false, submit }) {
  const failure = h("p.failure", { role: "alert" });
  const confirm = h(`button.${look}`, { type: "submit" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  const heading = h("h2", { id: "dialog-title" }, title);
  const form = h("form", null, heading, body, failure, h("footer", null, cancel, confirm));
  const controller = new AbortController();
  const isOpen = () => dialog.open && form.isConnected;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    failure.replaceChildren();
    if (!canCancel) cancel.textContent = "Close";
    try {
      toast(await submit(controller.signal));
      if (isOpen()) dialog.close();
    } catch (error) {
      if (controller.signal.aborted) return;
      const message = sentence(/** @type {Error} */ (error).message);
      if (isOpen()) failure.replaceChildren(...prose(message));
      else toast(message);
      failure.scrollIntoView({ block: "nearest" });
    }
    confirm.ariaBusy = null;
    cancel.textContent = "Cancel";
  };
  if (!dialog.open) restoreFocus = markFocus();
  cancelRequest();
  cancelRequest = () => canCancel && controller.abort();
  dialog.close();
  dialog.replaceChildren(form);
  dialog.showModal();
}

/** @type {(action: Record<string, string | null>, signal?: AbortSignal) => Promise<string>} */
async function send(action, signal) {
  const response = await request("/api/actions", action, signal).catch(() => {
    throw new Error("The dashboard is not running. Start it with `loophook dashboard`.");
  });
  // A refusal may mean that the page is out of date.
  refetch();
  if (response.status === 401) {
    throw new Error(
      "This browser lacks the token. Run `loophook dashboard`, open the address that it " +
        "prints in another tab, and try again here.",
    );
  }
  const line = await response.text();
  if (!response.ok) throw new Error(line);
  return line;
}

/** @param {string} line */
function toast(line) {
  byId("toast").replaceChildren(...prose(line));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 6000);
}
