//! grasp's own files, which every host mount hides.
//!
//! A script that could read the configuration would have credentials, and one that could write it could add an
//! `mcp:` command. Closing a second handle on a live SQLite file would drop the process's locks on it.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use bstr::BString;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::error::{Code, Error, Result};
use crate::vfs::{Entry, path};

static PATHS: Mutex<Vec<BString>> = Mutex::new(Vec::new());
/// The length of `PATHS`, which only grows.
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// Hides a host file or folder, which need not exist yet, from now on.
pub fn hide(path: &Path) {
    // Both the place that a link leads to and the link itself, which could otherwise be pointed elsewhere.
    let link = path.parent().zip(path.file_name()).map(|(folder, name)| resolve(folder).join(name));
    let mut paths = PATHS.lock();
    for path in [resolve(path)].into_iter().chain(link) {
        let path = BString::from(path.into_os_string().into_vec());
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    COUNT.store(paths.len(), Ordering::Release);
}

/// Whether a host path is hidden, or is inside a folder that is.
pub fn is_hidden(path: &Path) -> bool {
    let path = resolve(path).into_os_string().into_vec();
    PATHS.lock().iter().any(|private| path::within(&path, private).is_some())
}

/// Makes a folder, and those above it, for this user's eyes only.
pub fn make_folder(folder: &Path) -> Result<()> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|error| Error::from(error).about(folder.display().to_string()))
}

/// Hides an SQLite file and those that SQLite keeps beside it.
pub fn hide_database(file: &Path) {
    hide(file);
    for suffix in ["-wal", "-shm", "-journal"] {
        let mut name = resolve(file).into_os_string();
        name.push(suffix);
        hide(Path::new(&name));
    }
}

/// The absolute path with links resolved as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(if path == Path::new("") { Path::new(".") } else { path }).unwrap_or_default();
    let resolved = path.ancestors().find_map(|above| {
        let missing = path.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.components().chain(missing.components()).collect())
    });
    resolved.unwrap_or(path)
}

/// The private paths that lie inside one mounted folder, from its root.
pub(super) struct View {
    location: BString,
    known: RwLock<(usize, Vec<BString>)>,
}

impl View {
    pub fn new(location: BString) -> View {
        View { location, known: RwLock::default() }
    }

    pub fn within(&self, folder: &[u8]) -> View {
        View::new(path::nest(&self.location, folder))
    }

    fn paths(&self) -> RwLockReadGuard<'_, (usize, Vec<BString>)> {
        let known = self.known.read();
        if known.0 == COUNT.load(Ordering::Acquire) {
            return known;
        }
        drop(known);
        let paths = PATHS.lock();
        let inside = paths.iter().filter_map(|private| match path::within(&self.location, private) {
            Some(_) => Some("/".into()),
            None => path::within(private, &self.location).map(fold),
        });
        *self.known.write() = (paths.len(), inside.collect());
        self.known.read()
    }

    fn covers(&self, path: &[u8]) -> bool {
        let known = self.paths();
        path != b"/" && known.1.iter().any(|private| path::within(&fold(path), private).is_some())
    }

    pub fn check_visible(&self, path: &[u8]) -> Result<()> {
        if self.covers(path) { Err(Code::NotFound.into()) } else { Ok(()) }
    }

    pub fn check_changeable(&self, path: &[u8]) -> Result<()> {
        if self.covers(path) { Err(Code::PermissionDenied.into()) } else { Ok(()) }
    }

    /// Refuses to move or redirect a folder above a private path, which would expose it or put another in its place.
    pub fn check_movable(&self, path: &[u8]) -> Result<()> {
        self.check_visible(path)?;
        if self.paths().1.iter().any(|private| path::within(private, &fold(path)).is_some()) {
            return Err(Error::from(Code::PermissionDenied).hint("grasp keeps files of its own below it"));
        }
        Ok(())
    }

    pub fn filter(&self, folder: &[u8], entries: &mut Vec<Entry>) {
        if self.paths().1.iter().any(|private| path::parent(private) == fold(folder)) {
            entries.retain(|entry| !self.covers(&path::join(folder, &entry.name)));
        }
    }
}

/// On macOS a name in other letter case opens the same file.
fn fold(path: &[u8]) -> BString {
    if cfg!(target_os = "macos") { path.to_ascii_lowercase().into() } else { path.into() }
}
