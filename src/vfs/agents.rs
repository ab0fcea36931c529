//! `/.agents/tools/NAME/` and `/.agents/skills/NAME/`: those of every mount, gathered in one place. No listing of `/`
//! shows it, so no walk starts a server by meeting it.
//!
//! A tool or skill that is a folder is shown as it is. A tool that is a file is shown as a folder with `TOOL.md`, which
//! describes it, and `run`, which is the file.

use std::sync::{Arc, Weak};

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::{Entry, Follow, Fs, Kind, Metadata, Mount, Place, Provider, Readable, Tree, path};
use crate::error::{Code, Result};
use crate::stream::{Content, Descriptors, Task};

/// Where it is mounted.
pub const AGENTS_ROOT: &str = "/.agents";
const SECTIONS: [&str; 2] = ["skills", "tools"];
const MANIFEST: &[u8] = b"/TOOL.md";
const PROGRAM: &[u8] = b"/run";

/// The provider of [`AGENTS_ROOT`] for one tree.
pub struct Agents(pub Weak<Tree>);

enum Node {
    Folder(Vec<Entry>),
    Text(String),
    /// What is at this place, seen through these mounts.
    Real(Fs, Place),
}

/// The paths of a section's members, by name. Where mounts share a name, the later ones get `NAME@MOUNT`.
fn gather(fs: &Fs, section: &str) -> Result<IndexMap<BString, BString>> {
    let mut members = IndexMap::new();
    for mount in fs.tree().mounts() {
        let named = if section == "tools" { &mount.tools } else { &mount.skills };
        let inner = named.clone().unwrap_or_else(|| format!("{AGENTS_ROOT}/{section}"));
        let folder = path::nest(mount.path(), &path::clean(b"/", inner.as_bytes()));
        let entries = match fs.list(&folder) {
            Err(error) if error.is_fatal() => return Err(error),
            Err(error) if named.is_some() || !matches!(error.code(), Code::NotFound | Code::NotADirectory) => {
                Task::with(|task| task.turn.give_notice(format!("skipping {error}")));
                continue;
            }
            listed => listed.unwrap_or_default(),
        };
        for Entry { mut name, kind, metadata } in entries {
            let member = path::join(&folder, &name);
            let metadata = metadata.filter(|_| kind != Kind::Link).map_or_else(|| fs.stat(&member), |known| Ok(*known));
            if metadata.is_ok_and(|found| found.is_folder() || section == "tools" && found.mode & 0o111 != 0) {
                if members.contains_key(&name) {
                    name = [name.as_slice(), b"@", &mount.path()[1..].replace("/", "-")].concat().into();
                }
                members.entry(name).or_insert(member);
            }
        }
    }
    Ok(members)
}

fn manifest(fs: &Fs, name: &[u8], file: &[u8]) -> Result<String> {
    let (name, file) = (name.to_str_lossy(), file.as_bstr());
    let command = format!("run {AGENTS_ROOT}/tools/{name}");
    let help = match fs.action(file) {
        Err(error) if error.code() == Code::Unsupported => format!("Usage: {command}\n\n{}", fs.read(file)?.as_bstr()),
        action => action?.help(&command),
    };
    Ok(format!("# {name}\n\n{help}\nIt is {file}.\n"))
}

impl Agents {
    /// A view of the user's own mounts, from which no path leads back here.
    fn sources(&self) -> Result<Fs> {
        let is_source = |mount: &Arc<Mount>| !mount.system && !mount.is_bind();
        let mounts = self.0.upgrade().ok_or(Code::NotFound)?.mounts().into_iter().filter(is_source);
        Ok(Fs::new(Arc::new(Tree::new(mounts)), b"/", Descriptors::default()))
    }

    fn look_up(&self, path: &[u8]) -> Result<Node> {
        let folder = |name: &[u8]| Entry::new(name, Kind::Folder);
        let mut names = path::names(path);
        let Some(section) = names.next() else {
            return Ok(Node::Folder(SECTIONS.map(|it| folder(it.as_bytes())).into()));
        };
        let section = SECTIONS.into_iter().find(|known| known.as_bytes() == section).ok_or(Code::NotFound)?;
        let fs = self.sources()?;
        let members = gather(&fs, section)?;
        let Some(name) = names.next() else { return Ok(Node::Folder(members.keys().map(|it| folder(it)).collect())) };
        let member = fs.locate(members.get(name.as_bstr()).ok_or(Code::NotFound)?, Follow::All)?;
        let inner = names.fold(BString::from("/"), |inner, name| path::join(&inner, name));
        if member.stat()?.is_folder() {
            let place = fs.tree().place(path::nest(&member.path, &inner));
            return Ok(Node::Real(fs, place));
        }
        match inner.as_slice() {
            b"/" => Ok(Node::Folder([MANIFEST, PROGRAM].map(|name| Entry::new(&name[1..], Kind::File)).into())),
            MANIFEST => manifest(&fs, name, &member.path).map(Node::Text),
            PROGRAM => Ok(Node::Real(fs, member)),
            _ => Err(Code::NotFound.into()),
        }
    }
}

impl Provider for Agents {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        match self.look_up(path)? {
            Node::Folder(_) => Ok(Metadata::folder()),
            Node::Text(text) => Ok(Metadata::file(text.len() as u64)),
            Node::Real(_, place) => place.stat(),
        }
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        match self.look_up(path)? {
            Node::Folder(entries) => Ok(entries),
            Node::Text(_) => Err(Code::NotADirectory.into()),
            Node::Real(fs, place) => fs.complete_listing(&place, place.mount.list(place.inner())),
        }
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        let place = self.bound(path)?.ok_or(Code::Invalid)?;
        place.mount.visible(place.inner())?.read_link(place.inner())
    }

    fn bound(&self, path: &[u8]) -> Result<Option<Place>> {
        Ok(if let Node::Real(_, place) = self.look_up(path)? { Some(place) } else { None })
    }

    fn explain(&self, mount: &str, _path: &[u8]) -> Result<String> {
        Ok(format!(
            "The tools and skills of every mount.

    search 'what I need' --scope {mount}
    cat {mount}/tools/NAME/TOOL.md
    run {mount}/tools/NAME --flag value
    run {mount}/skills/NAME    # prints its SKILL.md"
        ))
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }
}

impl Readable for Agents {
    fn open(&self, path: &[u8]) -> Result<Content> {
        match self.look_up(path)? {
            Node::Folder(_) => Err(Code::IsADirectory.into()),
            Node::Text(text) => Ok(text.into()),
            Node::Real(_, place) => place.mount.open(place.inner()),
        }
    }
}
