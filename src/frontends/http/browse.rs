//! What the playground asks of a session besides calls: completions, listings, previews and pending changes.

use std::time::Duration;

use axum::extract::State;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::sessions::{Id, InUse};
use super::wire::{Answer, Failure, Json, Query};
use crate::error::Result;
use crate::frontends::complete::Knowledge;
use crate::stream::{Fd, Input, check};
use crate::text::diff;
use crate::vfs::{Fs, Kind, Mode, Mount, Pending, path};

const COMPLETION_PATIENCE: Duration = Duration::from_secs(2);
const MAX_ENTRIES: usize = 2000;
const MAX_PREVIEW: usize = 256 << 10;
const MAX_IMAGE: usize = 4 << 20;
/// Past this many bytes of diffs, changes are only named.
const MAX_DIFFS: usize = 2 << 20;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(complete))
        .routes(routes!(entries))
        .routes(routes!(preview))
        .routes(routes!(changes))
}

#[derive(Deserialize, ToSchema)]
struct Typed {
    /// What is before the cursor.
    line: String,
}

#[derive(Serialize, ToSchema)]
struct Completion {
    /// The end of the line that `text` replaces.
    replaces: String,
    text: String,
    label: String,
    description: String,
    ends_word: bool,
}

/// Complete the last word of a line
#[utoipa::path(post, path = "/api/sessions/{id}/complete", params(Id), request_body = Typed,
    responses((status = OK, body = Vec<Completion>), (status = "default", body = Failure)))]
async fn complete(
    State(app): State<App>,
    lasting: InUse,
    Json(Typed { line }): Json<Typed>,
) -> Answer<Vec<Completion>> {
    let (session, commands) = (lasting.0.session.clone(), app.service.namespace.commands());
    let _turn = lasting.0.queue.lock().await;
    let found = app.with_files(None, move |_| {
        let knowledge = session.with_shell(|shell| Knowledge::of(shell, commands));
        let candidates = knowledge.complete(&line, COMPLETION_PATIENCE).unwrap_or_default();
        let completions = candidates.into_iter().map(|candidate| Completion {
            replaces: line.get(candidate.span.start..).unwrap_or_default().into(),
            text: candidate.text,
            label: candidate.label,
            description: candidate.description,
            ends_word: candidate.ends_word,
        });
        Ok(completions.collect())
    });
    Ok(Json(found.await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct At {
    /// An absolute path.
    path: String,
}

#[derive(Serialize, ToSchema)]
struct Listing {
    /// The first 2,000, folders first.
    entries: Vec<Item>,
    total: usize,
}

#[derive(Serialize, ToSchema)]
struct Item {
    name: String,
    folder: bool,
    /// The kind and mode of what is mounted here.
    mount: Option<String>,
}

/// List a folder as the session sees it, without the system's own mounts but for `/tmp`
#[utoipa::path(get, path = "/api/sessions/{id}/entries", params(Id, At),
    responses((status = OK, body = Listing), (status = "default", body = Failure)))]
async fn entries(State(app): State<App>, lasting: InUse, Query(at): Query<At>) -> Answer<Listing> {
    let files = lasting.0.session.files();
    let listing = app.with_files(format!("list {}", at.path), move |mounted| {
        let (folder, mounts) = (files.absolute(at.path.as_bytes()), mounted.tree().mounts());
        let mut listed = if folder == "/" { mounted } else { &files }.list(&folder)?;
        if folder == "/" && !listed.iter().any(|entry| entry.name == "tmp") {
            listed.extend(files.list(&folder)?.into_iter().filter(|entry| entry.name == "tmp"));
        }
        listed.sort_by_key(|entry| entry.kind != Kind::Folder);
        let items = listed.iter().take(MAX_ENTRIES).map(|entry| {
            let path = path::join(&folder, &entry.name);
            let leads_to_folder =
                || entry.kind == Kind::Link && files.stat(&path).is_ok_and(|target| target.is_folder());
            let mount = mounts.iter().find(|mount| mount.path() == path);
            Item {
                name: entry.name.to_string(),
                folder: entry.kind == Kind::Folder || leads_to_folder(),
                mount: mount.map(|mount| format!("{} {}", mount.kind, mount.mode)),
            }
        });
        Ok(Listing { entries: items.collect(), total: listed.len() })
    });
    Ok(Json(listing.await?))
}

/// With neither `text` nor `image`, the file is binary or is no regular file.
#[derive(Default, Serialize, ToSchema)]
struct Preview {
    size: Option<u64>,
    text: Option<String>,
    /// A `data:` URL.
    image: Option<String>,
    truncated: bool,
}

/// Read the start of a file as the session sees it
#[utoipa::path(get, path = "/api/sessions/{id}/preview", params(Id, At),
    responses((status = OK, body = Preview), (status = "default", body = Failure)))]
async fn preview(State(app): State<App>, lasting: InUse, Query(at): Query<At>) -> Answer<Preview> {
    let files = lasting.0.session.files();
    let preview = app.with_files(format!("read {}", at.path), move |_| {
        let metadata = files.stat(at.path.as_bytes())?;
        let mut preview = Preview { size: metadata.size, ..Preview::default() };
        if !metadata.is_file() {
            return Ok(preview);
        }
        let mut input = files.open(at.path.as_bytes())?;
        let image = infer::get(input.fill()?).filter(|kind| kind.matcher_type() == infer::MatcherType::Image);
        let (bytes, truncated) = start_of(input, if image.is_some() { MAX_IMAGE } else { MAX_PREVIEW })?;
        if diff::is_binary(&bytes) {
            let url = |kind: infer::Type| format!("data:{};base64,{}", kind.mime_type(), STANDARD.encode(&bytes));
            preview.image = image.filter(|_| !truncated).map(url);
        } else {
            preview.text = Some(bytes.to_str_lossy().into());
        }
        Ok(Preview { truncated, ..preview })
    });
    Ok(Json(preview.await?))
}

/// At most `most` bytes, and whether there are more.
fn start_of(mut input: Input, most: usize) -> Result<(Vec<u8>, bool)> {
    while input.buffered().len() <= most && input.fetch()? {}
    let bytes = input.buffered();
    Ok((bytes[..bytes.len().min(most)].to_vec(), bytes.len() > most))
}

#[derive(Serialize, ToSchema)]
struct Changed {
    /// `A`, `M` or `D`.
    letter: String,
    path: String,
    /// In the unified format; missing for what is too large, binary or not a file.
    diff: Option<String>,
}

/// List what the overlays hold, with diffs
#[utoipa::path(get, path = "/api/changes", responses((status = OK, body = Vec<Changed>), (status = "default", body = Failure)))]
async fn changes(State(app): State<App>) -> Answer<Vec<Changed>> {
    let listed = app.with_files("changes".to_owned(), |files| {
        let (mut listed, mut room) = (Vec::new(), MAX_DIFFS);
        for mount in files.tree().mounts().iter().filter(|mount| mount.mode == Mode::CopyOnWrite) {
            let pending = mount.provider()?.changes().map(|overlay| overlay.pending()).transpose()?.unwrap_or_default();
            for change in Pending::worth_listing(&pending).filter(|change| mount.visible(&change.path).is_ok()) {
                let diff = if room > 0 { diff_of(files, mount, change)? } else { None };
                room = room.saturating_sub(diff.as_ref().map_or(0, String::len));
                let path = path::nest(mount.path(), &change.path).to_string();
                listed.push(Changed { letter: change.letter().into(), path, diff });
            }
        }
        Ok(listed)
    });
    Ok(Json(listed.await?))
}

fn diff_of(files: &Fs, mount: &Mount, change: &Pending) -> Result<Option<String>> {
    let source = mount.provider()?.changes().map(|overlay| overlay.source());
    let path = path::nest(mount.path(), &change.path);
    let old = match (change.before, source) {
        (None, _) => Fd::null().input(),
        (Some(Kind::File), Some(source)) => match source.input(&change.path) {
            Ok(input) => input,
            Err(_) => return Ok(None),
        },
        _ => return Ok(None),
    };
    let new = match change.after {
        None => Fd::null(),
        Some(Kind::File) => files.open_fd(&path)?,
        Some(_) => return Ok(None),
    };
    let (old, new) = (start_of(old, MAX_PREVIEW)?, start_of(new.input(), MAX_PREVIEW)?);
    if [&old, &new].iter().any(|(text, truncated)| *truncated || diff::is_binary(text)) {
        return Ok(None);
    }
    Ok(Some(diff::unified([&path, &path], [&old.0, &new.0], false, check)?.to_str_lossy().into()))
}
