//! `/.vfs/PATH/__meta__/…`: what is known about a file, as files. No listing of `/` shows it, so no walk meets it.

mod facets;

use std::sync::Weak;

use bstr::BString;

use super::{Entry, Fs, Kind, Metadata, Place, Provider, Readable, Tree, path};
use crate::error::{Code, Result};
use crate::stream::{Content, Descriptors};

/// Where it is mounted.
pub const META_ROOT: &str = "/.vfs";
const MARKER: &str = "__meta__";

/// What a facet has at a path.
enum Node {
    /// A folder with these entries.
    Folder(Vec<Entry>),
    /// A file.
    File(Metadata, Content),
}

/// What is at `inner`, which is `/` for the facet's own folder, for the file at `subject`.
type Facet = fn(fs: &Fs, subject: &Place, inner: &[u8]) -> Result<Node>;

/// The folders inside `__meta__`.
const FACETS: [(&str, Facet); 3] =
    [("chunks", facets::chunks), ("edges", facets::edges), ("versions", facets::versions)];

/// The provider of [`META_ROOT`] for one tree.
pub struct Meta(pub Weak<Tree>);

impl Meta {
    fn look_up(&self, path: &[u8]) -> Result<Node> {
        let fs = Fs::new(self.0.upgrade().ok_or(Code::NotFound)?, b"/", Descriptors::default());
        if path::within(path, META_ROOT.as_bytes()).is_some() {
            return Err(Code::NotFound.into());
        }
        let folders = |names: &mut dyn Iterator<Item = BString>| {
            Node::Folder(names.map(|name| Entry::new(name, Kind::Folder)).collect())
        };
        let Some(marked) = path::ancestors(path).filter(|above| path::file_name(above) == MARKER.as_bytes()).last()
        else {
            // Above `__meta__` it mirrors the tree, with a folder for each file.
            let is_folder = fs.lstat(path)?.is_folder();
            let names = if is_folder {
                fs.list(path)?.into_iter().map(|entry| entry.name).collect()
            } else {
                vec![MARKER.into()]
            };
            return Ok(folders(&mut names.into_iter()));
        };
        let subject = fs.locate_any(path::parent(marked))?;
        subject.mount.visible(subject.inner())?;
        let inner = path::within(path, marked).unwrap_or(b"/");
        let Some(name) = path::names(inner).next() else {
            return Ok(folders(&mut FACETS.iter().map(|(name, _)| (*name).into())));
        };
        let (_, facet) = FACETS.iter().find(|(known, _)| known.as_bytes() == name).ok_or(Code::NotFound)?;
        facet(&fs, &subject, path::within(inner, &inner[..=name.len()]).unwrap_or(b"/"))
    }
}

impl Provider for Meta {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(match self.look_up(path)? {
            Node::Folder(_) => Metadata::folder(),
            Node::File(metadata, _) => metadata,
        })
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        if let Node::Folder(entries) = self.look_up(path)? { Ok(entries) } else { Err(Code::NotADirectory.into()) }
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }
}

impl Readable for Meta {
    fn open(&self, path: &[u8]) -> Result<Content> {
        if let Node::File(_, content) = self.look_up(path)? { Ok(content) } else { Err(Code::IsADirectory.into()) }
    }
}
