//! AFS's protocol at `/rpc`: its envelope, and which method takes what.

mod entry;
mod read;
mod write;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::wire::{Failure, Json, header_text};
use crate::error::{Code, Error, Result};
use crate::vfs::{Fs, path};

pub const ROUTE: &str = "/rpc";

const NOT_FOUND: u8 = 1;
const PERMISSION_DENIED: u8 = 2;
const CONFLICT: u8 = 3;
const RUNTIME_ERROR: u8 = 5;
const UNAUTHORIZED: u8 = 6;

type Handler = fn(&Fs, &[u8], Params) -> Result<Value>;

/// Each method, with its parameters after the path in the order of `args`.
const METHODS: [(&str, &[&str], Handler); 9] = [
    ("read", &["options"], read::read),
    ("list", &["options"], read::list),
    ("stat", &["options"], read::stat),
    ("search", &["query", "options"], read::search),
    ("explain", &["options"], read::explain),
    ("write", &["content", "options"], write::write),
    ("delete", &["options"], write::delete),
    ("rename", &["newPath", "options"], write::rename),
    ("exec", &["args", "options"], write::exec),
];

pub fn routes() -> OpenApiRouter<App> {
    let (schemas, paths, router) = routes!(rpc);
    OpenApiRouter::new().routes((schemas, paths, router.fallback(rpc)))
}

/// A call, with either named or positional parameters.
#[derive(Deserialize, ToSchema)]
pub struct Rpc {
    /// `read`, `list`, `stat`, `search`, `explain`, `write`, `delete`, `rename` or `exec`.
    method: String,
    #[schema(value_type = Option<Object>)]
    params: Option<Map<String, Value>>,
    args: Option<Vec<Value>>,
}

/// A call's parameters, by name.
struct Params(Map<String, Value>);

impl Params {
    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let value = self.0.remove(name).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| Error::invalid(format!("bad {name}: {error}")))
    }

    fn optional<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        self.required::<Option<T>>(name).map(Option::unwrap_or_default)
    }
}

/// Call a method of the AFS protocol
#[utoipa::path(post, path = "/rpc", request_body = Rpc,
    responses((status = OK, description = "`{success: true, data}` or `{success: false, error: {code, message}}`", body = Object)))]
async fn rpc(State(app): State<App>, method: Method, headers: HeaderMap, body: Bytes) -> Response {
    let refuse = |failure| refusal(failure, Value::Null);
    if method != Method::POST {
        return refuse(Failure::new(StatusCode::METHOD_NOT_ALLOWED, "only POST is allowed"));
    }
    if !header_text(&headers, header::CONTENT_TYPE).to_ascii_lowercase().starts_with("application/json") {
        return refuse(Failure::bad_request("the content type must be application/json"));
    }
    let result = match serde_json::from_slice(&body) {
        Ok(Rpc { method, params, args }) => call(&app, &method, params, args).await,
        Err(error) => Err(Error::usage(format!("bad request body: {error}"))),
    };
    match result {
        Ok(data) => Json(Map::from_iter([("success".into(), true.into()), ("data".into(), data)])).into_response(),
        Err(error) if error.code() == Code::Usage => refuse(Failure::bad_request(error.to_string())),
        Err(error) => Json(json!({"success": false, "error": describe(&error)})).into_response(),
    }
}

/// Runs a method as one turn. A call that names no method or has no parameters is a [`Code::Usage`].
pub async fn call(
    app: &App,
    method: &str,
    params: Option<Map<String, Value>>,
    args: Option<Vec<Value>>,
) -> Result<Value> {
    let known = METHODS.iter().find(|(name, ..)| *name == method);
    let &(method, names, handler) = known.ok_or_else(|| Error::usage(format!("Unknown method: {method}")))?;
    let named = args.map(|args| ["path"].iter().chain(names).map(|&name| name.to_owned()).zip(args).collect());
    let mut params = Params(named.or(params).ok_or_else(|| Error::usage("the request needs params or args"))?);
    let given: String = params.required(if params.0.contains_key("oldPath") { "oldPath" } else { "path" })?;
    let (path, workshop) = (path::clean(b"/", given.as_bytes()), app.workshop.clone());
    let work = move |files: &Fs, path: &[u8]| {
        let is_output = || path.starts_with(b"/tmp/") && files.lstat(path).is_err() && workshop.lstat(path).is_ok();
        let files = if method == "exec" || method != "write" && is_output() { &workshop } else { files };
        let changes = matches!(method, "write" | "delete" | "rename");
        handler(&if changes { files.clone() } else { files.showing_actions() }, path, params)
    };
    app.with_files(format!("afs {method} {path}"), move |files| work(files, &path)).await
}

/// The answer to a request that was not dispatched.
pub fn refusal(failure: Failure, details: Value) -> Response {
    let code = match failure.status {
        StatusCode::UNAUTHORIZED => UNAUTHORIZED,
        StatusCode::FORBIDDEN => PERMISSION_DENIED,
        _ => RUNTIME_ERROR,
    };
    let mut error = json!({"code": code, "message": failure.error});
    if !details.is_null() {
        error["details"] = details;
    }
    (failure.status, Json(json!({"success": false, "error": error}))).into_response()
}

/// AFS has few codes, so the details say more to a client that is another grasp.
fn describe(error: &Error) -> Value {
    let code = match error.code() {
        Code::NotFound | Code::NotADirectory => NOT_FOUND,
        Code::PermissionDenied | Code::NotPermitted | Code::ReadOnly => PERMISSION_DENIED,
        Code::Exists | Code::Conflict => CONFLICT,
        _ => RUNTIME_ERROR,
    };
    let message = match error.path() {
        // AFS's client takes the path out of these very words.
        Some(path) if code == NOT_FOUND => format!("Path not found: {path}"),
        _ => error.to_string(),
    };
    json!({"code": code, "message": message, "details": {"kind": error.code().kind(), "errno": error.code().errno().raw_os_error()}})
}
