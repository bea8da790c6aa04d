//! The addresses that the server answers. No part of one is ever used as a path: files of the
//! page are embedded, and a log is found through its run's journal.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use tokio::sync::oneshot;

use super::actions::Action;
use super::diffs::{self, Tree};
use super::gate::{self, Gate};
use super::overview::Repo;
use super::watcher::{Snapshot, Snapshots};
use super::{detail, logs};
use crate::store::runs::{self, Run};

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const PAGE: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/base.css", CSS, include_str!("page/base.css")),
    ("/overview.css", CSS, include_str!("page/overview.css")),
    ("/run.css", CSS, include_str!("page/run.css")),
    ("/review.css", CSS, include_str!("page/review.css")),
    ("/actions.js", SCRIPT, include_str!("page/actions.js")),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/chart.js", SCRIPT, include_str!("page/chart.js")),
    ("/code.js", SCRIPT, include_str!("page/code.js")),
    ("/diff.js", SCRIPT, include_str!("page/diff.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/folds.js", SCRIPT, include_str!("page/folds.js")),
    ("/format.js", SCRIPT, include_str!("page/format.js")),
    ("/icons.js", SCRIPT, include_str!("page/icons.js")),
    ("/marks.js", SCRIPT, include_str!("page/marks.js")),
    ("/overview.js", SCRIPT, include_str!("page/overview.js")),
    ("/parts.js", SCRIPT, include_str!("page/parts.js")),
    ("/repo.js", SCRIPT, include_str!("page/repo.js")),
    ("/review.js", SCRIPT, include_str!("page/review.js")),
    ("/run.js", SCRIPT, include_str!("page/run.js")),
    ("/texts.js", SCRIPT, include_str!("page/texts.js")),
    ("/timeline.js", SCRIPT, include_str!("page/timeline.js")),
    ("/token.js", SCRIPT, include_str!("page/token.js")),
    ("/updates.js", SCRIPT, include_str!("page/updates.js")),
];

/// How soon a page that has lost the server tries again.
const RETRY: Duration = Duration::from_millis(500);

pub fn router(snapshots: Snapshots, gate: Gate) -> Router {
    let page = PAGE.iter().fold(Router::new(), |router, &(path, kind, content)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind)], content)))
    });
    page.route("/api/events", get(events))
        .route("/api/overview", get(overview))
        .route("/api/repos/{key}", get(repo))
        .route("/api/runs/{id}", get(run))
        .route("/api/runs/{id}/log/{pass}/{check}", get(log))
        .route("/api/runs/{id}/approval-log/{entry}/{check}", get(approval_log))
        .route("/api/runs/{id}/diff/{from}/{to}", get(diff))
        .route("/api/runs/{id}/files/{from}/{to}", get(files))
        .route("/api/runs/{id}/files/{from}/{to}/{index}", get(file))
        .route("/api/actions", post(act))
        .layer(middleware::from_fn_with_state(gate, gate::admit))
        .with_state(snapshots)
}

/// An event on connecting, and one for each new snapshot.
async fn events(State(snapshots): State<Snapshots>) -> impl IntoResponse {
    let mut changes = snapshots.subscribe();
    changes.mark_changed();
    let stream = futures_util::stream::unfold(changes, async |mut changes| {
        changes.changed().await.ok()?;
        Some((Ok::<_, Infallible>(Event::default().retry(RETRY).data("changed")), changes))
    });
    Sse::new(stream).keep_alive(KeepAlive::default())
}

async fn overview(State(snapshots): State<Snapshots>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], latest(&snapshots).overview.clone())
}

async fn repo(State(snapshots): State<Snapshots>, Path(key): Path<String>) -> Response {
    look_up(move || {
        let snapshot = latest(&snapshots);
        let repo = Repo::all(&snapshot.facts).into_iter().find(|repo| repo.place.key == key);
        Ok(Json(repo.context("this repository has no plan and no runs")?.page()).into_response())
    })
    .await
}

async fn run(State(snapshots): State<Snapshots>, Path(id): Path<String>) -> Response {
    look_up(move || {
        let (snapshot, run) = (latest(&snapshots), open(&id)?);
        let repo = Repo::all(&snapshot.facts).into_iter().find(|repo| repo.run(&id).is_some());
        Ok(Json(detail::of(&run, repo.as_ref())).into_response())
    })
    .await
}

async fn log(Path((id, pass, check)): Path<(String, usize, usize)>) -> Response {
    look_up(move || {
        let run = open(&id)?;
        logs::read(&run, logs::pass_at(&run, pass)?, check)
    })
    .await
}

async fn approval_log(Path((id, entry, check)): Path<(String, usize, usize)>) -> Response {
    look_up(move || {
        let run = open(&id)?;
        logs::read(&run, logs::approval_at(&run, entry)?, check)
    })
    .await
}

async fn diff(Path((id, from, to)): Path<(String, usize, usize)>) -> Response {
    look_up(move || diffs::between_passes(&open(&id)?, from, to)).await
}

async fn files(Path((id, from, to)): Path<(String, String, String)>) -> Response {
    look_up(move || {
        diffs::files(&open(&id)?, &Tree::try_from(from)?, &Tree::try_from(to)?).map(Json)
    })
    .await
}

async fn file(Path((id, from, to, index)): Path<(String, String, String, usize)>) -> Response {
    look_up(move || diffs::file(&open(&id)?, &Tree::try_from(from)?, &Tree::try_from(to)?, index))
        .await
}

/// The dialog's Cancel closes the connection. The server then drops this future, and with it `_waiting`.
async fn act(Json(action): Json<Action>) -> Response {
    let (answered, _waiting) = oneshot::channel::<()>();
    blocking(StatusCode::CONFLICT, move || action.perform(&|| answered.is_closed())).await
}

fn latest(snapshots: &Snapshots) -> Arc<Snapshot> {
    snapshots.borrow().clone()
}

fn open(id: &str) -> anyhow::Result<Run> {
    let is_known = runs::ids()?.iter().any(|known| known == id);
    ensure!(is_known, "there is no run {id}; old runs are deleted in time");
    Run::open(id).with_context(|| format!("cannot read run {id}"))
}

async fn look_up<T: IntoResponse>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Response {
    blocking(StatusCode::NOT_FOUND, work).await
}

/// Keeps files, locks and git off the runtime's one thread.
async fn blocking<T: IntoResponse>(
    on_error: StatusCode,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Response {
    let answer = move || work().map_err(|error| (on_error, format!("{error:#}"))).into_response();
    let answered = tokio::task::spawn_blocking(answer).await;
    answered.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
