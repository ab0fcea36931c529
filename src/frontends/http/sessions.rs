//! Lasting sessions: each a shell with a `/tmp` of its own, known by a random id, until it is ended or expires.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bstr::ByteSlice;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::wire::{Failure, Json, header_text};
use super::{App, streaming};
use crate::frontends::cli::Cli;
use crate::frontends::serve::off_thread;
use crate::providers::random_id;
use crate::session::{Call, Reply, Session};
use crate::stream::Cancel;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(open_session))
        .routes(routes!(end_session))
        .routes(routes!(call))
        .routes(routes!(cancel))
}

pub struct Sessions {
    table: Mutex<HashMap<String, Arc<Lasting>>>,
    most: u64,
    idle_time: Duration,
}

pub struct Lasting {
    pub session: Session,
    /// Calls wait here in the order that they came, and hold no thread meanwhile.
    pub queue: tokio::sync::Mutex<()>,
    running: Mutex<Option<Cancel>>,
    last_used: Mutex<Instant>,
}

impl Sessions {
    pub fn new(cli: &Cli) -> Sessions {
        Sessions { table: Mutex::default(), most: cli.max_sessions, idle_time: Duration::from_secs(cli.session_idle) }
    }

    /// Ends idle sessions, for ever.
    pub async fn expire(&self) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.end(|_, lasting| {
                Arc::strong_count(lasting) == 1 && lasting.last_used.lock().elapsed() > self.idle_time
            })
            .await;
        }
    }

    pub async fn end_all(&self) {
        self.end(|_, _| true).await;
    }

    async fn end(&self, is_over: impl Fn(&str, &Arc<Lasting>) -> bool) {
        let ended: Vec<_> = self.table.lock().extract_if(|id, lasting| is_over(id, lasting)).collect();
        if !ended.is_empty() {
            ended.iter().for_each(|(_, lasting)| lasting.cancel());
            // Stopping their jobs takes a moment. With no thread to be had, it happens here all the same.
            let _ = tokio::task::spawn_blocking(move || drop(ended)).await;
        }
    }
}

/// The failure for one session too many.
pub fn too_many(most: u64) -> Failure {
    Failure::new(StatusCode::TOO_MANY_REQUESTS, format!("past the limit of {most} sessions (--max-sessions raises it)"))
}

impl Lasting {
    /// Runs a call when its turn comes. Dropping the future cancels it.
    pub async fn call(&self, call: Call) -> Reply {
        let _turn = self.queue.lock().await;
        *self.running.lock() = Some(call.cancel.clone());
        let reply = self.session.call_async(call).await;
        *self.running.lock() = None;
        reply
    }

    fn cancel(&self) {
        self.running.lock().iter().for_each(Cancel::cancel);
    }
}

/// The session that a route names. It can't expire while this is held.
pub struct InUse(pub Arc<Lasting>);

impl FromRequestParts<App> for InUse {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<InUse, Failure> {
        let id = Path::<String>::from_request_parts(parts, app).await.ok();
        let found = id.and_then(|Path(id)| app.sessions.table.lock().get(&id).cloned());
        found.map(InUse).ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "no such session; it may have expired"))
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        *self.0.last_used.lock() = Instant::now();
    }
}

/// A session's id.
#[derive(Serialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Id {
    id: String,
}

#[derive(Serialize, ToSchema)]
struct Opened {
    #[serde(flatten)]
    id: Id,
    cwd: String,
}

/// Open a session
#[utoipa::path(post, path = "/api/sessions", responses((status = CREATED, body = Opened), (status = "default", body = Failure)))]
async fn open_session(State(app): State<App>) -> Result<(StatusCode, Json<Opened>), Failure> {
    let (id, shared) = (random_id(16)?, app.clone());
    let session = off_thread(move |_| shared.session()).await?;
    let cwd = session.with_shell(|shell| shell.fs().cwd().as_bstr().to_string());
    let mut table = app.sessions.table.lock();
    if table.len() as u64 >= app.sessions.most {
        return Err(too_many(app.sessions.most));
    }
    let lasting =
        Lasting { session, queue: Default::default(), running: Mutex::default(), last_used: Instant::now().into() };
    table.insert(id.clone(), Arc::new(lasting));
    Ok((StatusCode::CREATED, Json(Opened { id: Id { id }, cwd })))
}

/// End a session, with its call and its jobs
#[utoipa::path(delete, path = "/api/sessions/{id}", params(Id), responses((status = NO_CONTENT), (status = "default", body = Failure)))]
async fn end_session(State(app): State<App>, Path(id): Path<String>, known: InUse) -> StatusCode {
    drop(known);
    app.sessions.end(|other, _| other == id).await;
    StatusCode::NO_CONTENT
}

/// Run a script in a session
///
/// With `Accept: application/x-ndjson` the output comes as it is written, in lines of `{"stdout"}` or `{"stderr"}`,
/// and the last line has `exit_code`, `cwd` and `errors`. Closing the connection cancels the call.
#[utoipa::path(post, path = "/api/sessions/{id}/exec", params(Id), request_body = Call,
    responses((status = OK, content((Reply = "application/json"), ("application/x-ndjson"))), (status = "default", body = Failure)))]
async fn call(lasting: InUse, headers: HeaderMap, Json(call): Json<Call>) -> Response {
    if header_text(&headers, header::ACCEPT).contains(streaming::MEDIA_TYPE) {
        return streaming::respond(lasting, call);
    }
    Json(lasting.0.call(call).await).into_response()
}

/// Stop the call that is running, with status 130
#[utoipa::path(post, path = "/api/sessions/{id}/cancel", params(Id), responses((status = NO_CONTENT), (status = "default", body = Failure)))]
async fn cancel(lasting: InUse) -> StatusCode {
    lasting.0.cancel();
    StatusCode::NO_CONTENT
}

// These two have serializers of their own, so their schemas can't be derived.
impl ToSchema for Call {}
impl ToSchema for Reply {}

impl PartialSchema for Call {
    fn schema() -> RefOr<Schema> {
        object(
            &["command"],
            &[("command", "string"), ("stdin", "string"), ("timeout_ms", "integer"), ("max_output", "integer")],
        )
    }
}

impl PartialSchema for Reply {
    fn schema() -> RefOr<Schema> {
        let texts = ["stdout", "stderr", "cwd", "stdout_base64", "stderr_base64", "full_output", "full_stderr"];
        let others = [("exit_code", "integer"), ("truncated", "boolean"), ("errors", "array")];
        let fields = [&texts.map(|name| (name, "string"))[..], &others].concat();
        object(&["stdout", "stderr", "exit_code", "cwd", "truncated", "errors"], &fields)
    }
}

fn object(required: &[&str], fields: &[(&str, &str)]) -> RefOr<Schema> {
    let properties: serde_json::Map<_, _> =
        fields.iter().map(|&(name, kind)| (name.into(), json!({"type": kind}))).collect();
    let schema = json!({"type": "object", "required": required, "properties": properties});
    RefOr::T(serde_json::from_value(schema).unwrap_or_default())
}
