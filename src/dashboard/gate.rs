//! Who may ask what. Every request passes here, and every response gets its policy here.
//!
//! The `Host` must be a name of loopback, which defeats DNS rebinding. An `Origin` must be that
//! same host, which shuts out other pages. All but the page itself needs the token, which shuts
//! out this machine's other users.

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::sys::files;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub struct Gate {
    /// Digests are compared, so the time that a comparison takes says nothing of the token.
    token_digest: String,
}

impl Gate {
    pub fn new(token: &str) -> Self {
        Self { token_digest: files::sha256(token) }
    }

    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let read =
            |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let Some(host) = read(header::HOST).filter(|host| is_loopback(host)) else {
            return Some((StatusCode::FORBIDDEN, "the Host must be 127.0.0.1 or localhost"));
        };
        if read(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Some((StatusCode::FORBIDDEN, "the Origin must be the dashboard's own"));
        }
        let token = read(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        let path = request.uri().path();
        // A browser's `EventSource` can send no header.
        let query = if path == "/api/events" { request.uri().query() } else { None };
        let token = token.or(query.and_then(|query| query.strip_prefix("token=")));
        let has_token = token.is_some_and(|token| files::sha256(token) == self.token_digest);
        (path.starts_with("/api") && !has_token).then_some((
            StatusCode::UNAUTHORIZED,
            "this needs the token in the address that `loophook dashboard` prints",
        ))
    }
}

/// On any port, since an SSH tunnel changes it.
fn is_loopback(host: &str) -> bool {
    let is_ours = |name: &str| name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost");
    !host.contains('@') && host.parse().is_ok_and(|host: Authority| is_ours(host.host()))
}

pub async fn admit(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    let mut response = match gate.refusal(&request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
