// The changes that a person can make. They ask first, in a dialog that live updates leave alone.

/** @import { Run, Task } from "./api.js" */

import { byId, h, markFocus } from "./dom.js";
import { capital } from "./format.js";
import { button, prose } from "./parts.js";
import { request } from "./token.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
let toastTimer = 0;
let restoreFocus = () => {};

dialog.onclose = () => dialog.open || restoreFocus();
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

/** @param {Run} run */
export function approve({ id, task, findings }) {
  const open = findings.filter(({ standing }) => standing === "needs-review");
  const effect = task
    ? "The task counts as reviewed, and its work is merged if it has not been."
    : "The check runs once more on the files as they are. If it is green, the run has passed.";
  ask({
    title: "Approve this work?",
    body: [...open.map(({ message }) => quote(capital(message))), h("p", null, effect)],
    verb: "Approve",
    look: "primary",
    submit: () => send({ action: "approve", run: id }),
  });
}

/** @param {Task} task */
export function reject({ repo, id, text }) {
  const field = textField();
  const effect =
    "Its commit is taken off the plan's branch, and the task is done again with your reason. " +
    "Work that was built on it is checked again.";
  ask({
    title: `Reject ${id} in ${repo}?`,
    body: [
      h("p.muted", null, text),
      h("p", null, effect),
      h("label", null, "What is wrong with it", field),
    ],
    verb: "Reject",
    submit: () => send({ action: "reject", repo, task: id, reason: field.value }),
  });
}

/** @type {(repo: string, task: string, title: string, question: string) => void} */
export function answer(repo, task, title, question) {
  const field = textField();
  ask({
    title: `Answer ${task} in ${repo}`,
    body: [h("p.muted", null, title), quote(question), h("label", null, "Your answer", field)],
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
  send({ action, run }).catch((error) => toast(capital(error.message)));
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
    submit: async () => confirmRemoval(repo),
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
      await send({ action: "remove-plan", repo, confirm: field.value });
      location.hash = "#/";
    },
  });
}

/**
 * A failure is shown in the dialog, so what was typed is not lost.
 * @param {{ title: string, body: HTMLElement[], verb: string, look?: string, submit: () => Promise<void> }} question
 */
function ask({ title, body, verb, look = "danger", submit }) {
  const failure = h("p.failure", { role: "alert" });
  const confirm = h(`button.${look}`, { type: "submit" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  const heading = h("h2", { id: "dialog-title" }, title);
  const form = h("form", null, heading, body, failure, h("footer", null, cancel, confirm));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    await submit().catch((error) => failure.replaceChildren(...prose(capital(error.message))));
    confirm.ariaBusy = null;
  };
  if (!dialog.open) restoreFocus = markFocus();
  dialog.close();
  dialog.replaceChildren(form);
  dialog.showModal();
}

/** @param {Record<string, string | null>} action */
async function send(action) {
  const response = await request("/api/actions", action).catch(() => {
    throw new Error("The dashboard is not running. Start it with `loophook dashboard`.");
  });
  if (response.status === 401) {
    throw new Error(
      "This browser lacks the token. Run `loophook dashboard`, open the address that it " +
        "prints in another tab, and try again here.",
    );
  }
  const line = await response.text();
  if (!response.ok) throw new Error(line);
  dialog.close();
  toast(line);
}

/** @param {string} line */
function toast(line) {
  byId("toast").replaceChildren(...prose(line));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 6000);
}
