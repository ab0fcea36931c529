//! What every request must pass: its `Host`, its `Origin`, the token, and the bound on its body.
//!
//! The first two keep other web pages out even under `--no-auth`. A page can point a name of its own at this address,
//! which shows in `Host`, or send a request across sites, which shows in `Origin` or `Sec-Fetch-Site`.

use std::net::IpAddr;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::wire::{Failure, header_text};
use super::{App, Web, afs, pages};
use crate::frontends::serve::Token;

/// How long a client may pause in the middle of a body.
const BODY_PATIENCE: Duration = Duration::from_secs(30);
const SIGNATURE: &str = "&signature=";
const EXPIRES: &str = "&expires=";

pub async fn admit(State(app): State<App>, request: Request, next: Next) -> Response {
    let speaks_afs = request.uri().path() == afs::ROUTE;
    let (most, declared) = (app.service.cli.max_body, request.body().size_hint().exact());
    let admitted = match check_sender(&app, &request).and_then(|()| check_token(&app, &request)) {
        Ok(()) => receive(request, most).await,
        Err(failure) => Err(failure),
    };
    let mut response = match admitted {
        Ok(request) => next.run(request).await,
        Err(failure) if speaks_afs => {
            let is_large = failure.status == StatusCode::PAYLOAD_TOO_LARGE;
            afs::refusal(failure, if is_large { json!({"maxSize": most, "actualSize": declared}) } else { Value::Null })
        }
        Err(failure) => failure.into_response(),
    };
    let is_unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    let mut set = |name: HeaderName, value| drop(response.headers_mut().insert(name, HeaderValue::from_static(value)));
    set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    set(header::CACHE_CONTROL, "no-store");
    if is_unauthorized {
        set(header::WWW_AUTHENTICATE, "Bearer");
    }
    response
}

fn check_sender(app: &Web, request: &Request) -> Result<(), Failure> {
    let forbid = |reason| Err(Failure::new(StatusCode::FORBIDDEN, reason));
    let (headers, cli) = (request.headers(), &app.service.cli);
    let host = header_text(headers, header::HOST);
    let is_allowed = |name: &str| cli.allow_host.iter().any(|allowed| allowed.eq_ignore_ascii_case(name));
    let is_ours = |name: &str| {
        let listening_at = cli.http.as_ref().and_then(|address| address.rsplit_once(':')).map(|(host, _)| host);
        is_allowed(name)
            || name.eq_ignore_ascii_case("localhost")
            || listening_at == Some(name)
            || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || !app.is_loopback)
    };
    if !host.parse().is_ok_and(|host: Authority| is_ours(host.host())) {
        return forbid("the Host header does not name this server (--allow-host adds a name)");
    }
    let is_own_origin = |origin: Uri| {
        origin.scheme().and(origin.authority()).is_some_and(|origin| origin == host || is_allowed(origin.as_str()))
    };
    let is_foreign = match headers.get(header::ORIGIN) {
        Some(origin) => !Uri::try_from(origin.as_bytes()).is_ok_and(is_own_origin),
        None => matches!(header_text(headers, "sec-fetch-site"), "cross-site" | "same-site") && !is_public(request),
    };
    if is_foreign { forbid("requests from other web pages are refused") } else { Ok(()) }
}

/// Whether the answer holds nothing from the mounts.
fn is_public(request: &Request) -> bool {
    let path = request.uri().path();
    matches!(*request.method(), Method::GET | Method::HEAD)
        && !request.headers().contains_key(header::UPGRADE)
        && (matches!(path, "/health" | "/openapi.json") || pages::holds(path))
}

fn check_token(app: &Web, request: &Request) -> Result<(), Failure> {
    let Some(token) = &app.service.token else { return Ok(()) };
    let in_header =
        header_text(request.headers(), header::AUTHORIZATION).split_once(' ').is_some_and(|(scheme, offered)| {
            scheme.eq_ignore_ascii_case("bearer") && token.accepts(offered.trim().as_bytes())
        });
    // A browser can't add a header to a WebSocket's request.
    let in_query = || {
        let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        request.uri().path() == "/" && query.any(|(name, value)| name == "token" && token.accepts(value.as_bytes()))
    };
    if in_header || is_public(request) || in_query() || is_signed(token, request).is_some() {
        return Ok(());
    }
    Err(Failure::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong; send Authorization: Bearer TOKEN"))
}

/// Makes a path with a query good for `GET` without the token, for `seconds`.
pub fn sign(token: &Token, target: &str, seconds: u32) -> String {
    let target = format!("{target}{EXPIRES}{}", Timestamp::now().as_second() + i64::from(seconds));
    format!("{target}{SIGNATURE}{}", token.sign(&target))
}

fn is_signed(token: &Token, request: &Request) -> Option<()> {
    let (target, signature) = request.uri().path_and_query()?.as_str().rsplit_once(SIGNATURE)?;
    let expires: i64 = target.rsplit_once(EXPIRES)?.1.parse().ok()?;
    let is_current = Timestamp::now().as_second() < expires;
    (request.method() == Method::GET && is_current && token.has_signed(target, signature)).then_some(())
}

/// Takes in the whole body, so that no handler need bound its size or its pace.
async fn receive(request: Request, most: u64) -> Result<Request, Failure> {
    if request.body().is_end_stream() {
        return Ok(request);
    }
    let (parts, body) = request.into_parts();
    let (mut chunks, mut whole, mut size) = (body.into_data_stream(), Vec::new(), 0);
    let too_slow = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    // Reading on a little past the bound lets a client that is still sending get the answer.
    while size <= most.saturating_mul(2)
        && let Some(chunk) = tokio::time::timeout(BODY_PATIENCE, chunks.next()).await.map_err(too_slow)?
    {
        let chunk = chunk.map_err(|error| Failure::bad_request(error.to_string()))?;
        size += chunk.len() as u64;
        if size <= most {
            whole.extend_from_slice(&chunk);
        }
    }
    if size > most {
        let reason = format!("the body is past the limit of {most} bytes (--max-body raises it)");
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, reason));
    }
    Ok(Request::from_parts(parts, Body::from(whole)))
}
