//! Where grasp keeps its own files on the host.

use std::path::PathBuf;
use std::sync::Once;

use directories::BaseDirs;

use crate::error::{Error, Result};
use crate::providers::host::private;

/// `~/.config/grasp` on every Unix, unless `XDG_CONFIG_HOME` moves it.
pub fn config_folder() -> Option<PathBuf> {
    let moved = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(moved.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("grasp"))
}

/// The configuration file that is read when none is named.
pub fn config_file() -> Option<PathBuf> {
    Some(config_folder()?.join("mounts.toml"))
}

/// The folder of the history, the default store and the overlays. It may not exist yet.
pub fn data_folder() -> Result<PathBuf> {
    let folders =
        BaseDirs::new().ok_or_else(|| Error::unavailable("no home folder to keep data in").hint("set HOME"))?;
    Ok(folders.data_dir().join("grasp"))
}

/// Hides both folders from host mounts, even from a run that does not use them: a later run will.
pub(super) fn hide_own_files() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        // The files may be links to elsewhere, as dotfile managers make them.
        let linked = config_folder().into_iter().flat_map(|folder| ["mounts.toml", "rc"].map(|name| folder.join(name)));
        let own = config_folder().into_iter().chain(data_folder().ok()).chain(linked.filter(|file| file.is_symlink()));
        own.for_each(|path| private::hide(&path));
    });
}
