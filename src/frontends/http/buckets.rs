//! OpenFS's S3 routes, on any mount: its top folders are the buckets, and the files below them are the objects.

use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{delete, get, post};
use bstr::{BString, ByteSlice};
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::openfs::{self, Adapter, write_with_folders};
use super::wire::{Answer, Failure, Json, Query, header_text};
use super::{App, guard};
use crate::error::{Error, Result};
use crate::providers::net::media_type;
use crate::stream::{Input, Limit};
use crate::vfs::{Access, Fs, Kind, path};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_buckets, make_bucket))
        .routes(routes!(remove_bucket))
        .routes(routes!(list_objects))
        .routes(routes!(put_object))
        .routes(routes!(download_object))
        .routes(routes!(remove_object))
        .routes(routes!(link_to_object))
        .routes(routes!(bucket_health))
}

/// OpenFS's README gives these paths, where its source has those above.
pub fn aliases() -> Router<App> {
    Router::new()
        .route("/api/s3/objects/objects/list/{bucket}", get(list_objects))
        .route("/api/s3/objects/objects/put/{bucket}", post(put_object))
        .route("/api/s3/objects/objects/download/{bucket}", get(download_object))
        .route("/api/s3/objects/objects/presigned-url/{bucket}", get(link_to_object))
        .route("/api/s3/objects/objects/{bucket}", delete(remove_object))
}

/// The folder of buckets: the adapter's mount, or else the mount of `s3://`, or else the tree's root.
fn root(app: &App, Adapter { adapter }: &Adapter) -> Result<BString> {
    let files = &app.service.files;
    match files.tree().mounts().iter().find(|mount| adapter.is_none() && mount.source == "s3://") {
        Some(mount) => Ok(mount.path().into()),
        None => openfs::root(files, adapter.as_deref()),
    }
}

fn bucket_path(app: &App, adapter: &Adapter, name: &str) -> Result<BString> {
    if name.contains('/') {
        return Err(Error::invalid("a bucket's name has no slash"));
    }
    object_path(&root(app, adapter)?, name)
}

/// A key that is not a clean path would name another object, perhaps in another bucket.
fn object_path(bucket: &[u8], key: &str) -> Result<BString> {
    if key.split('/').any(|name| matches!(name, "" | "." | "..")) {
        return Err(Error::invalid(format!("'{key}' has a part that is empty, . or ..")));
    }
    Ok(path::join(bucket, key.as_bytes()))
}

#[derive(Serialize, ToSchema)]
struct Bucket {
    name: String,
    created: String,
    owner: &'static str,
    /// `read-write` or `read-only`.
    access_level: &'static str,
}

#[derive(Deserialize, ToSchema)]
struct NewBucket {
    name: String,
}

#[derive(Serialize, ToSchema)]
struct Done {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<usize>,
}

/// Makes a change, and says so.
async fn change(
    app: &App,
    verb: &str,
    path: BString,
    act: impl FnOnce(&Fs, &[u8]) -> Result<()> + Send + 'static,
) -> Answer<Done> {
    let message = format!("{verb} {path}");
    app.with_files(message.clone(), move |files| act(files, &path)).await?;
    Ok(Json(Done { message, size: None }))
}

/// List the buckets
#[utoipa::path(get, path = "/api/s3/buckets", params(Adapter),
    responses((status = OK, body = Vec<Bucket>), (status = "default", body = Failure)))]
async fn list_buckets(State(app): State<App>, Query(adapter): Query<Adapter>) -> Answer<Vec<Bucket>> {
    let top = root(&app, &adapter)?;
    let buckets = app.with_files(format!("list {top}"), move |files| {
        let folders = files.list_described(&top)?.into_iter().filter(|entry| entry.kind == Kind::Folder);
        let buckets = folders.map(|entry| Bucket {
            name: entry.name.to_string(),
            created: entry.metadata.map_or(Timestamp::UNIX_EPOCH, |metadata| metadata.modified).to_string(),
            owner: "grasp",
            access_level: if files.permits(&path::join(&top, &entry.name), Access::Write) {
                "read-write"
            } else {
                "read-only"
            },
        });
        Ok(buckets.collect())
    });
    Ok(Json(buckets.await?))
}

/// Make a bucket
#[utoipa::path(post, path = "/api/s3/buckets", params(Adapter), request_body = NewBucket,
    responses((status = CREATED, body = Done), (status = "default", body = Failure)))]
async fn make_bucket(
    State(app): State<App>,
    Query(adapter): Query<Adapter>,
    Json(NewBucket { name }): Json<NewBucket>,
) -> Result<(StatusCode, Json<Done>), Failure> {
    let bucket = bucket_path(&app, &adapter, &name)?;
    Ok((StatusCode::CREATED, change(&app, "made", bucket, |files, bucket| files.mkdir(bucket, 0o777)).await?))
}

/// Remove an empty bucket
#[utoipa::path(delete, path = "/api/s3/buckets/{bucket}", params(("bucket" = String, Path), Adapter),
    responses((status = OK, body = Done), (status = "default", body = Failure)))]
async fn remove_bucket(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(adapter): Query<Adapter>,
) -> Answer<Done> {
    change(&app, "removed", bucket_path(&app, &adapter, &name)?, Fs::rmdir).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Selection {
    /// Only keys that start with this.
    prefix: Option<String>,
    /// Whether to go past the next slash. If not, a folder is listed as a key that ends in one.
    recursive: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Object {
    name: String,
    size: u64,
    last_modified: String,
    content_type: &'static str,
}

/// List a bucket's objects
#[utoipa::path(get, path = "/api/s3/objects/list/{bucket}", params(("bucket" = String, Path), Selection, Adapter),
    responses((status = OK, body = Vec<Object>), (status = "default", body = Failure)))]
async fn list_objects(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(adapter): Query<Adapter>,
    Query(Selection { prefix, recursive }): Query<Selection>,
) -> Answer<Vec<Object>> {
    let (bucket, prefix) = (bucket_path(&app, &adapter, &name)?, prefix.unwrap_or_default());
    let listing = move |files: &Fs| objects(files, &bucket, &prefix, recursive.unwrap_or(false));
    Ok(Json(app.with_files(format!("list {name}"), listing).await?))
}

fn objects(files: &Fs, bucket: &[u8], prefix: &str, recursive: bool) -> Result<Vec<Object>> {
    let (mut walk, mut found) = (files.walk(bucket).described(true), Vec::new());
    while let Some(step) = walk.next().transpose()? {
        let Some([b'/', key @ ..]) = path::within(&step.path, bucket).filter(|_| step.depth > 0) else { continue };
        let is_folder = step.kind == Kind::Folder;
        let name = format!("{}{}", key.as_bstr(), if is_folder { "/" } else { "" });
        if is_folder && (prefix.starts_with(&name) || recursive && name.starts_with(prefix)) {
            continue;
        }
        if is_folder {
            walk.skip_folder();
        }
        if name.starts_with(prefix) {
            let metadata = step.metadata(files)?;
            let size = if is_folder { 0 } else { files.size(&step.real, &metadata)? };
            found.push(Object {
                name,
                size,
                last_modified: metadata.modified.to_string(),
                content_type: media_type(key),
            });
            Limit::Words.check(found.len())?;
        }
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

#[derive(Deserialize, ToSchema)]
struct NewObject {
    key: String,
    content: String,
}

/// Write an object
#[utoipa::path(post, path = "/api/s3/objects/put/{bucket}", params(("bucket" = String, Path), Adapter),
    request_body = NewObject, responses((status = OK, body = Done), (status = "default", body = Failure)))]
async fn put_object(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(adapter): Query<Adapter>,
    Json(NewObject { key, content }): Json<NewObject>,
) -> Answer<Done> {
    let (bucket, size) = (bucket_path(&app, &adapter, &name)?, Some(content.len()));
    let Json(done) = change(&app, "wrote", object_path(&bucket, &key)?, move |files, object| {
        files.stat(&bucket).and_then(|_| write_with_folders(files, object, content.as_bytes()))
    })
    .await?;
    Ok(Json(Done { size, ..done }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Key {
    /// The object's key.
    object_name: String,
}

/// Read an object
#[utoipa::path(get, path = "/api/s3/objects/download/{bucket}", params(("bucket" = String, Path), Key, Adapter),
    responses((status = OK, content_type = "application/octet-stream"), (status = "default", body = Failure)))]
async fn download_object(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(adapter): Query<Adapter>,
    Query(key): Query<Key>,
) -> Result<impl IntoResponse, Failure> {
    let object = object_path(&bucket_path(&app, &adapter, &name)?, &key.object_name)?;
    let input = app.with_files(format!("read {object}"), move |files| files.open(&object)).await?;
    let chunks = futures_util::stream::try_unfold((app, input), async |(app, mut input): (App, Input)| {
        let next = app.with_files(None, move |_| Ok(input.chunk()?.map(<[u8]>::to_vec).map(|chunk| (chunk, input))));
        Result::<_>::Ok(next.await?.map(|(chunk, input)| (chunk, (app, input))))
    });
    // Never its own type: a page among the files would run with this origin's rights.
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
    Ok((headers, Body::from_stream(chunks)))
}

/// Remove an object, and the folders that this leaves empty
#[utoipa::path(delete, path = "/api/s3/objects/{bucket}", params(("bucket" = String, Path), Key, Adapter),
    responses((status = OK, body = Done), (status = "default", body = Failure)))]
async fn remove_object(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(adapter): Query<Adapter>,
    Query(key): Query<Key>,
) -> Answer<Done> {
    let bucket = bucket_path(&app, &adapter, &name)?;
    change(&app, "removed", object_path(&bucket, &key.object_name)?, move |files, object| {
        files.unlink(object)?;
        let mut folders = path::ancestors(path::parent(object)).take_while(|folder| folder.len() > bucket.len());
        // The first that can't be removed still holds something.
        let _ = folders.try_for_each(|folder| files.rmdir(folder));
        Ok(())
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Lifetime {
    /// Seconds; 3600 by default.
    expires_in: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct Link {
    url: String,
}

/// Make a link that downloads one object with no token, until it expires or the server stops
#[utoipa::path(get, path = "/api/s3/objects/presigned-url/{bucket}", params(("bucket" = String, Path), Key, Lifetime, Adapter),
    responses((status = OK, body = Link), (status = "default", body = Failure)))]
async fn link_to_object(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(adapter): Query<Adapter>,
    Query(key): Query<Key>,
    Query(Lifetime { expires_in }): Query<Lifetime>,
    headers: HeaderMap,
) -> Answer<Link> {
    let object = object_path(&bucket_path(&app, &adapter, &name)?, &key.object_name)?;
    app.with_files(format!("link to {object}"), move |files| files.stat(&object)).await?;
    let escape = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let mut target = format!("/api/s3/objects/download/{}?object_name={}", escape(&name), escape(&key.object_name));
    if let Some(adapter) = &adapter.adapter {
        target += &format!("&adapter={}", escape(adapter));
    }
    if let Some(token) = &app.service.token {
        target = guard::sign(token, &target, expires_in.unwrap_or(3600));
    }
    Ok(Json(Link { url: format!("http://{}{target}", header_text(&headers, header::HOST)) }))
}

#[derive(Serialize, ToSchema)]
struct BucketHealth {
    /// `healthy` or `unhealthy`.
    status: &'static str,
    timestamp: String,
    response_time_ms: f64,
    details: Value,
}

/// Check that the buckets can be listed
#[utoipa::path(get, path = "/api/s3/monitoring/health", params(Adapter),
    responses((status = OK, body = BucketHealth), (status = "default", body = Failure)))]
async fn bucket_health(State(app): State<App>, Query(adapter): Query<Adapter>) -> Answer<BucketHealth> {
    let (top, start) = (root(&app, &adapter)?, Instant::now());
    let (status, details) = match app.with_files(None, move |files| files.list(&top)).await {
        Ok(entries) => {
            ("healthy", json!({"buckets": entries.iter().filter(|entry| entry.kind == Kind::Folder).count()}))
        }
        Err(error) => ("unhealthy", json!({"error": error.to_string()})),
    };
    let response_time_ms = start.elapsed().as_secs_f64() * 1000.0;
    Ok(Json(BucketHealth { status, timestamp: Timestamp::now().to_string(), response_time_ms, details }))
}
