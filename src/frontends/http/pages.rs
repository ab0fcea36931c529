//! The pages that are built into the program: the playground, and the one that draws AUP trees.

use axum::Router;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Extension, State};
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::{App, aup};
use crate::frontends::serve::Slot;

/// No script, style or request but the server's own, and no way to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; \
media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$((concat!("/assets/", $name), include_str!(concat!("pages/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets![
    "playground.html",
    "playground.css",
    "playground.js",
    "terminal.js",
    "ansi.js",
    "panels.js",
    "aup.html",
    "aup.css",
    "aup.js",
    "socket.js",
    "primitives.js",
    "inputs.js",
    "data.js",
    "chart.js",
    "markdown.js",
    "base.css",
    "dom.js",
    "token.js",
    "icon.svg",
];

fn find(path: &str) -> Option<&'static (&'static str, &'static str)> {
    let path = match path {
        "/" => "/assets/playground.html",
        _ if path == "/ui" || path.starts_with("/live/") => "/assets/aup.html",
        _ => path,
    };
    ASSETS.iter().find(|(known, _)| *known == path)
}

/// Whether `path` is a page or a part of one.
pub fn holds(path: &str) -> bool {
    find(path).is_some()
}

pub fn routes() -> Router<App> {
    let paths = ["/ui", "/live/{channel}"].into_iter().chain(ASSETS.iter().map(|(path, _)| *path));
    paths.fold(Router::new().route("/", get(home)), |router, path| router.route(path, get(asset)))
}

/// AUP puts its WebSocket at `/` too.
async fn home(
    State(app): State<App>,
    Extension(slot): Extension<Slot>,
    uri: Uri,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    match upgrade {
        Ok(upgrade) => aup::accept(app, upgrade, slot),
        Err(_) => asset(uri).await,
    }
}

async fn asset(uri: Uri) -> Response {
    let (name, text) = find(uri.path()).copied().unwrap_or_default();
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, text).into_response()
}
