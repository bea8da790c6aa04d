// Routing, and keeping the page live: every server-sent event fetches the view again.

import { byId, h, markFocus, patch } from "./dom.js";
import { forgetFolds } from "./folds.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";
import { revealMark } from "./marks.js";
import { overviewPage } from "./overview.js";
import { crumbs, prose, status } from "./parts.js";
import { repoPage } from "./repo.js";
import { forgetRun, runPage } from "./run.js";
import { forgetTexts, retryTexts } from "./texts.js";
import { request, takeToken, token } from "./token.js";
import { updates } from "./updates.js";

const view = byId("view");

/** What was last fetched, to draw from. */
let shown = { url: "", status: 200, body: "" };
let isFetching = false;
let isStale = false;
/** @type {EventSource | undefined} */
let stream;

function route() {
  const [, kind, id, tab] =
    /^#\/(run|repo)\/([\w-]+)(?:\/(review|timeline|diff|summary))?$/.exec(location.hash) ?? [];
  if (kind === "repo") return { url: `/api/repos/${id}`, page: repoPage, tab };
  if (kind === "run") return { url: `/api/runs/${id}`, page: runPage, tab };
  return { url: "/api/overview", page: overviewPage, tab };
}

function draw() {
  const { url, page, tab } = route();
  if (url !== shown.url) return;
  const content = shown.status === 200 ? page(JSON.parse(shown.body), tab) : missing(shown.body);
  const restoreFocus = markFocus();
  patch(view, h("main", null, content));
  restoreFocus();
  revealMark();
  document.title = `${view.querySelector("h1")?.textContent} · loophook`;
}

/** @param {string} reason */
function missing(reason) {
  const text = h(
    "div",
    null,
    h("h1", null, shown.status === 401 ? "Locked" : "Not found"),
    h("p.muted", null, prose(sentence(reason))),
  );
  return h("div.page", null, h("header.heading", null, crumbs(), text));
}

/** One request at a time, so that an old answer never replaces a newer one. */
async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  try {
    while (isStale) {
      isStale = false;
      await load(route().url);
    }
  } finally {
    isFetching = false;
  }
}

/** @param {string} url */
async function load(url) {
  const previous = shown.url;
  try {
    const response = await request(url);
    shown = { url, status: response.status, body: await response.text() };
  } catch {
    // The stream has failed too, and says so. Its return brings us here again.
    return;
  }
  const hasMoved = previous !== "" && previous !== url;
  if (hasMoved) {
    forgetTexts();
    forgetFolds();
    forgetRun();
  }
  draw();
  if (hasMoved) {
    scrollTo(0, 0);
    view.focus({ preventScroll: true });
  }
}

/** A browser allows a host six connections, so only a tab that is visible holds one. */
function listen() {
  stream?.close();
  if (document.hidden) return;
  const source = new EventSource(`/api/events?token=${token()}`);
  stream = source;
  source.onmessage = () => {
    showConnection(true);
    retryTexts();
    void refresh();
  };
  source.onerror = () => {
    showConnection(false);
    // The browser gives up for good if something else has answered on this port.
    if (source.readyState === EventSource.CLOSED) setTimeout(listen, 1000);
  };
}

/** @param {boolean} isLive */
function showConnection(isLive) {
  const word = isLive ? status("passed", "Live") : status("dead", "Offline, so this may be old");
  patch(byId("connection"), h("span", null, word));
  document.body.classList.toggle("offline", !isLive);
}

/** The system's theme holds until it is switched, and again once it is switched back. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem("theme") === other) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

function navigate() {
  takeToken();
  draw();
  void refresh();
}

byId("theme").append(icon("theme"));
byId("theme").onclick = switchTheme;
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", listen);
addEventListener("resize", draw);
updates.addEventListener("redraw", draw);
updates.addEventListener("refetch", refresh);
applyTheme();
navigate();
listen();
