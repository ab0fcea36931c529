//! OpenFS's routes. Each stands alone: a command gets a new shell, and `adapter` names a mount.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use axum::extract::State;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::{BString, ByteSlice};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::wire::{Answer, Failure, Json, Query};
use crate::error::{Code, Error, Result};
use crate::frontends::serve::off_thread;
use crate::session::{Call, Reply};
use crate::stream::Limit;
use crate::vfs::{Fs, Kind, path};

const MAX_RESULTS: usize = 500;
/// The shell ends with the request, and its `/tmp` with it, so the reply is the only place for long output.
const MAX_OUTPUT: usize = 16 << 20;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(exec))
        .routes(routes!(read))
        .routes(routes!(readdir))
        .routes(routes!(exists))
        .routes(routes!(search))
        .routes(routes!(stats))
        .routes(routes!(ingest))
        .routes(routes!(health))
}

/// Where the mount that `adapter` names is: by its path, or else by its kind. With none, the whole tree.
pub fn root(files: &Fs, adapter: Option<&str>) -> Result<BString> {
    let Some(name) = adapter.filter(|name| !name.is_empty()) else { return Ok("/".into()) };
    let (mounts, wanted) = (files.tree().mounts(), path::clean(b"/", name.as_bytes()));
    let of_kind = |kind| mounts.iter().find(|mount| mount.kind == kind);
    let by_path = mounts.iter().find(|mount| mount.path() == wanted);
    // What OpenFS calls `sqlite` is a store of files.
    let found = by_path.or_else(|| of_kind("store").filter(|_| name == "sqlite")).or_else(|| of_kind(name));
    found.map(|mount| mount.path().into()).ok_or_else(|| {
        let known: Vec<String> = mounts.iter().map(|mount| mount.path().to_string()).collect();
        Error::invalid(format!("no mount is called '{name}'")).hint(format!("the mounts are {}", known.join(", ")))
    })
}

/// The absolute form of a path within the mount at `root`.
fn below(root: &[u8], inner: &str) -> BString {
    path::nest(root, &path::clean(b"/", inner.as_bytes()))
}

/// The exact bytes, if they are not text.
fn base64_if_binary(bytes: &[u8]) -> Option<String> {
    (!bytes.is_utf8()).then(|| STANDARD.encode(bytes))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Exec {
    /// A bash script.
    command: String,
    /// The mount to start in.
    adapter: Option<String>,
    stdin: Option<String>,
    #[schema(value_type = Option<u64>, minimum = 1)]
    timeout_ms: Option<NonZeroU64>,
    /// Bytes of output to keep; 16 MiB by default.
    max_output: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Executed {
    stdout: String,
    stderr: String,
    #[serde(rename = "exitCode")]
    exit_code: u8,
    adapter: Option<String>,
    /// Whether the middle of the output was left out.
    truncated: bool,
    /// Present if stdout is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout_base64: Option<String>,
}

/// Run a script in a new shell
#[utoipa::path(post, path = "/api/fs/exec", request_body = Exec,
    responses((status = OK, body = Executed), (status = "default", body = Failure)))]
async fn exec(State(app): State<App>, Json(request): Json<Exec>) -> Answer<Executed> {
    let Exec { command, adapter, stdin, timeout_ms, max_output } = request;
    let start = adapter.as_deref().map(|name| root(&app.service.files, Some(name))).transpose()?;
    let time = Duration::from_millis(timeout_ms.map_or(app.service.cli.limits[Limit::Time], NonZeroU64::get));
    let reply = off_thread(move |cancel| {
        let (session, began) = (app.session()?, Instant::now());
        let bounded = |call: Call| {
            call.cancel_with(&cancel)
                .timeout(time.saturating_sub(began.elapsed()))
                .max_output(max_output.unwrap_or(MAX_OUTPUT))
        };
        if let Some(Err(error)) = start.map(|start| session.with_shell(|shell| shell.start_in(&start))) {
            return Ok(Reply { stderr: format!("grasp: {error}\n").into(), exit_code: 1, ..Reply::default() });
        }
        let call = bounded(Call::new(command));
        let mut reply = session.call(stdin.into_iter().fold(call, Call::stdin));
        // The shell is about to go, and would take its jobs' writes with it.
        if session.with_shell(|shell| shell.has_jobs()) {
            let rest = session.call(bounded(Call::new("builtin wait")));
            reply.stdout.extend_from_slice(&rest.stdout);
            reply.stderr.extend_from_slice(&rest.stderr);
            reply.truncated |= rest.truncated;
            reply.exit_code = if rest.exit_code == 0 { reply.exit_code } else { rest.exit_code };
        }
        Ok(reply)
    })
    .await?;
    Ok(Json(Executed {
        stdout: reply.stdout.to_str_lossy().into(),
        stderr: reply.stderr.to_str_lossy().into(),
        exit_code: reply.exit_code,
        truncated: reply.truncated,
        stdout_base64: base64_if_binary(&reply.stdout),
        adapter,
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Target {
    /// From the root of the adapter's mount, or else of the tree.
    path: Option<String>,
    /// A mount, by its path or its kind.
    adapter: Option<String>,
}

impl Target {
    fn path(&self) -> Result<&str, Failure> {
        self.path.as_deref().ok_or_else(|| Failure::bad_request("the query needs a path"))
    }

    fn locate(&self, app: &App) -> Result<BString> {
        Ok(below(&root(&app.service.files, self.adapter.as_deref())?, self.path.as_deref().unwrap_or("/")))
    }
}

#[derive(Serialize, ToSchema)]
struct Contents {
    path: String,
    content: String,
    /// Present if the file is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    content_base64: Option<String>,
}

/// Read a file
#[utoipa::path(get, path = "/api/fs/read", params(Target),
    responses((status = OK, body = Contents), (status = "default", body = Failure)))]
async fn read(State(app): State<App>, Query(target): Query<Target>) -> Answer<Contents> {
    let (path, file) = (target.path()?.to_owned(), target.locate(&app)?);
    let contents = app.with_files(format!("read {file}"), move |files| {
        let bytes = files.read(&file)?;
        Ok(Contents { path, content: bytes.to_str_lossy().into(), content_base64: base64_if_binary(&bytes) })
    });
    Ok(Json(contents.await?))
}

#[derive(Serialize, ToSchema)]
struct Names {
    path: String,
    entries: Vec<String>,
    adapter: Option<String>,
}

/// List a folder
#[utoipa::path(get, path = "/api/fs/readdir", params(Target),
    responses((status = OK, body = Names), (status = "default", body = Failure)))]
async fn readdir(State(app): State<App>, Query(target): Query<Target>) -> Answer<Names> {
    let folder = target.locate(&app)?;
    let listed = app.with_files(format!("readdir {folder}"), move |files| files.list(&folder)).await?;
    let entries = listed.iter().map(|entry| entry.name.to_string()).collect();
    Ok(Json(Names { path: target.path.unwrap_or_else(|| "/".into()), entries, adapter: target.adapter }))
}

#[derive(Serialize, ToSchema)]
struct Existence {
    path: String,
    exists: bool,
    adapter: Option<String>,
}

/// Test whether a path exists
#[utoipa::path(get, path = "/api/fs/exists", params(Target),
    responses((status = OK, body = Existence), (status = "default", body = Failure)))]
async fn exists(State(app): State<App>, Query(target): Query<Target>) -> Answer<Existence> {
    let (path, file) = (target.path()?.to_owned(), target.locate(&app)?);
    let exists = match app.with_files(format!("exists {file}"), move |files| files.stat(&file)).await {
        Err(error) if matches!(error.code(), Code::NotFound | Code::NotADirectory) => false,
        found => found.map(|_| true)?,
    };
    Ok(Json(Existence { path, exists, adapter: target.adapter }))
}

#[derive(Deserialize, ToSchema)]
struct Search {
    /// Words; never a pattern.
    query: String,
    adapter: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Found {
    query: String,
    results: Vec<Match>,
    /// The mounts that could not be searched, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    errors: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Match {
    path: String,
    score: f64,
    line: u64,
    text: String,
}

/// Search by rank, for at most 500 files
#[utoipa::path(post, path = "/api/fs/search", request_body = Search,
    responses((status = OK, body = Found), (status = "default", body = Failure)))]
async fn search(State(app): State<App>, Json(Search { query, adapter }): Json<Search>) -> Answer<Found> {
    let top = root(&app.service.files, adapter.as_deref())?;
    let found = app.with_files(format!("search {top}"), move |files| {
        let mut errors = Vec::new();
        let hits = files.search(&query, &[&top], MAX_RESULTS, |error| {
            if error.is_fatal() || adapter.is_some() {
                return Err(error);
            }
            errors.push(error.to_string());
            Ok(())
        })?;
        let results = hits.into_iter().map(|hit| {
            let (line, text) = hit.passage.unwrap_or_default();
            let path = path::within(&hit.path, &top).unwrap_or(&hit.path).as_bstr().to_string();
            Match { path, score: hit.score, line, text }
        });
        Ok(Found { results: results.collect(), query, errors })
    });
    Ok(Json(found.await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Adapter {
    /// A mount, by its path or its kind.
    pub adapter: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Stats {
    file_count: u64,
    total_size: u64,
    /// The same as `fileCount`: files are served whole.
    chunk_count: u64,
}

/// Count the files and their bytes
#[utoipa::path(get, path = "/api/admin/stats", params(Adapter),
    responses((status = OK, body = Stats), (status = "default", body = Failure)))]
async fn stats(State(app): State<App>, Query(Adapter { adapter }): Query<Adapter>) -> Answer<Stats> {
    let top = root(&app.service.files, adapter.as_deref())?;
    let stats = app.with_files(format!("stats {top}"), move |files| {
        let mut stats = Stats::default();
        for step in files.walk(&top).described(true) {
            let step = step?;
            if step.kind == Kind::File {
                stats.file_count += 1;
                stats.total_size += files.size(&step.real, &*step.metadata(files)?)?;
            }
        }
        Ok(Stats { chunk_count: stats.file_count, ..stats })
    });
    Ok(Json(stats.await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Ingest {
    /// The text of each file, by its path.
    files: BTreeMap<String, String>,
    adapter: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Ingested {
    ingested: usize,
}

/// Write files, making their folders
#[utoipa::path(post, path = "/api/admin/ingest", request_body = Ingest,
    responses((status = OK, body = Ingested), (status = "default", body = Failure)))]
async fn ingest(State(app): State<App>, Json(Ingest { files: texts, adapter }): Json<Ingest>) -> Answer<Ingested> {
    let (top, ingested) = (root(&app.service.files, adapter.as_deref())?, texts.len());
    let written = app.with_files(format!("ingest {top}"), move |files| {
        let first = texts.keys().next().map_or_else(|| top.clone(), |name| below(&top, name));
        files.batch(files.tree().place(first).mount.path(), || {
            texts.iter().try_for_each(|(name, text)| write_with_folders(files, &below(&top, name), text.as_bytes()))
        })
    });
    written.await?;
    Ok(Json(Ingested { ingested }))
}

/// Replaces or makes a file in one step, after making the folders above it.
pub fn write_with_folders(files: &Fs, file: &[u8], contents: &[u8]) -> Result<()> {
    files.mkdir_all(path::parent(file))?;
    files.write(file, contents)
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    timestamp: String,
}

/// Check that the server is up; needs no token
#[utoipa::path(get, path = "/health", security(()), responses((status = OK, body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok", timestamp: format!("{:.3}", Timestamp::now()) })
}
