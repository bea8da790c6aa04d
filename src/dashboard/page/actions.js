// The changes that a person can make. Each asks first, in a dialog that live updates leave alone.

/** @import { Need } from "./api.js" */

import { byId, h } from "./dom.js";
import { capital } from "./format.js";
import { button, prose } from "./parts.js";
import { request } from "./token.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
let toastTimer = 0;

/** @type {(run: string, name: string) => void} */
export function disarm(run, name) {
  ask({
    title: `Disarm ${name}?`,
    body: [h("p", null, "The run ends now, with a summary. Its files stay as they are.")],
    verb: "Disarm",
    submit: () => send({ action: "disarm", run }),
  });
}

/** @param {Need} need */
export function answer({ repo, task, title, question }) {
  const field = document.createElement("textarea");
  Object.assign(field, { rows: 4, required: true, autofocus: true });
  field.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
  };
  ask({
    title: `Answer ${task} in ${repo.name}`,
    body: [
      h("p.muted", null, title),
      h("blockquote", null, prose(question)),
      h("label", null, "Your answer", field),
    ],
    verb: "Send the answer",
    look: "primary",
    submit: () => send({ action: "answer", repo: repo.name, task, answer: field.value }),
  });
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

/** @param {string} repo */
export function removePlan(repo) {
  const effect =
    "loophook forgets its tasks and deletes their worktrees. Your files, the plan's " +
    "documents and its branches stay.";
  ask({
    title: `Remove the plan of ${repo}?`,
    body: [h("p", null, effect)],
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
  byId("toast").replaceChildren(...prose(line));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 6000);
}
