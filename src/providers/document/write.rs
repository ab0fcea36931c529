//! Files and folders as edits of the document.

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::tree::{Edit, Node, Step, Type};
use super::{Document, Format, json};
use crate::error::{Code, Error, Result};
use crate::providers::escape::{key_of, name_of};
use crate::providers::whole::Whole;
use crate::stream::Sink;
use crate::vfs::{Kind, Writable, WriteMode, path};

/// Removing an item moves the later ones down. Until the command ends they keep their names, or `rm list/0 list/1`
/// would take the wrong one.
#[derive(Default)]
pub struct Removals(Mutex<Gone>);

#[derive(Default)]
struct Gone {
    /// How many batches are running, of any session.
    batches: usize,
    /// The names that have gone from each array, in order.
    names: HashMap<BString, Vec<usize>>,
}

impl Removals {
    /// The names of the items of the array at `folder`, in order and without end.
    pub fn names(&self, folder: &[u8]) -> impl Iterator<Item = usize> + use<> {
        let gone = self.0.lock().names.get(folder).cloned().unwrap_or_default();
        (0..).filter(move |name| gone.binary_search(name).is_err())
    }

    fn index(&self, folder: &[u8], name: usize) -> Option<usize> {
        let before = self.0.lock().names.get(folder).map_or(Some(0), |gone| gone.binary_search(&name).err());
        before.map(|before| name - before)
    }

    fn note(&self, path: &[u8]) {
        let mut all = self.0.lock();
        if let Some(name) = number(path::file_name(path)).filter(|_| all.batches > 0) {
            let gone = all.names.entry(path::parent(path).into()).or_default();
            gone.insert(gone.partition_point(|&other| other < name), name);
        }
    }
}

fn number(name: &[u8]) -> Option<usize> {
    name.to_str().ok()?.parse().ok().filter(|number: &usize| number.to_string() == name.as_bstr())
}

/// The value that a file's contents stand for. One that replaces `old` must be of its type.
fn value_of(contents: &[u8], old: Option<&Node>, format: &Format) -> Result<Node> {
    let text = contents.to_str().map_err(|_| Error::invalid("a document's values must be UTF-8"))?;
    let exact = text.strip_suffix('\n').unwrap_or(text);
    // An editor may add a mark and a carriage return, unless the value has had its own.
    let is_own = |part| matches!(old, Some(Node::Scalar(_, before)) if before.contains(part));
    let text = exact.strip_prefix('\u{feff}').filter(|_| !is_own('\u{feff}')).unwrap_or(exact);
    let text = text.strip_suffix('\r').filter(|_| contents.ends_with(b"\n") && !is_own('\r')).unwrap_or(text);
    match (old, json::parse(text)) {
        (Some(Node::List(_) | Node::Map(_)), _) => Err(Code::IsADirectory.into()),
        (Some(old @ Node::Scalar(_, same)), _) if same == text => Ok(old.clone()),
        (Some(Node::Scalar(kind @ (Type::Text | Type::Time), _)), _) => Ok(Node::Scalar(*kind, text.into())),
        (None | Some(Node::Scalar(Type::Null, _)), read) => {
            Ok(read.unwrap_or_else(|_| Node::Scalar(Type::Text, text.into())))
        }
        (Some(Node::Scalar(kind, before)), Ok(Node::Scalar(own, mut digits))) if own == *kind => {
            // Where 1.0 and 1 are of different types, a float stays one.
            if before.contains('.') && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
                digits += ".0";
            }
            Ok(Node::Scalar(own, digits))
        }
        (Some(Node::Scalar(Type::Number, _)), _)
            if let Some(number @ Node::Scalar(Type::Number, _)) = (format.number)(text) =>
        {
            Ok(number)
        }
        (Some(Node::Scalar(kind, _)), _) => {
            let wanted = if *kind == Type::Bool { "true or false" } else { "a number" };
            Err(Error::invalid(format!("this value must be {wanted}")).hint("remove it first to change its type"))
        }
    }
}

fn kind_of(node: &Node) -> Kind {
    if let Node::Scalar(..) = node { Kind::File } else { Kind::Folder }
}

impl Document {
    /// The way to `path`, of which only the last name may be missing.
    pub(super) fn steps(&self, root: &Node, path: &[u8]) -> Result<Vec<Step>> {
        let (mut steps, mut node, mut folder) = (Vec::new(), Ok(root), BString::from("/"));
        for name in path::names(path) {
            let above = node?;
            let step = match (above, number(name)) {
                (Node::Scalar(..), _) => return Err(Code::NotADirectory.into()),
                (Node::List(_), Some(name)) => Step::Index(self.removals.index(&folder, name).ok_or(Code::NotFound)?),
                // A name that is not the escape of any key, such as `50%`, is taken as it stands.
                _ if name_of(&key_of(name)) == name => Step::Key(key_of(name)),
                _ => Step::Key(name.to_str().map_err(|_| Code::NotFound)?.into()),
            };
            (node, folder) = (above.child(&step), path::join(&folder, name));
            steps.push(step);
        }
        Ok(steps)
    }

    pub(super) fn value_of(&self, contents: &[u8], old: Option<&Node>) -> Result<Node> {
        let new = value_of(contents, old, self.file.format)?;
        if self.has_rules && new.contents().is_none() && !new.is_empty() {
            let error = Error::new(Code::PermissionDenied, "a rule of the mount may cover part of this value");
            return Err(error.hint("write its members one at a time"));
        }
        Ok(new)
    }

    /// Refuses to take the value at `path` elsewhere if its tags would stay behind.
    fn require_untagged(&self, path: &[u8]) -> Result<()> {
        let loaded = self.file.load()?;
        if (self.file.format.is_tagged)(&loaded.text, &self.steps(&loaded.root, path)?) {
            return Err(Error::unsupported("this value would lose its tags").hint("edit the file itself"));
        }
        Ok(())
    }

    /// Makes the edit that `plan` gives for what is at `path`.
    fn change(&self, path: &[u8], plan: impl FnOnce(Option<&Node>) -> Result<Edit>) -> Result<()> {
        self.file.change(|root| {
            let steps = self.steps(root, path)?;
            let edit = plan(root.find(&steps).ok())?;
            Ok(vec![(steps, edit)])
        })
    }

    fn remove(&self, path: &[u8], check: impl FnOnce(&Node) -> Result<()>) -> Result<()> {
        self.change(path, |node| check(node.ok_or(Code::NotFound)?).map(|()| Edit::Remove))?;
        self.removals.note(path);
        Ok(())
    }
}

impl Writable for Document {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        let loaded = self.file.load()?;
        let old = loaded.root.find(&self.steps(&loaded.root, path)?).ok();
        let old = old.map(|node| node.contents().map(String::into_bytes).ok_or(Code::IsADirectory)).transpose()?;
        let (document, path) = (self.clone(), path.to_vec());
        Whole::at_close(how, old, move |contents| {
            document.change(&path, |old| document.value_of(contents, old).map(Edit::Set))
        })
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        self.change(path, |old| {
            old.map_or_else(|| Ok(Edit::Set(Node::Map(Default::default()))), |_| Err(Code::Exists.into()))
        })
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.remove(path, |node| kind_of(node).require_file())
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.remove(path, |node| {
            kind_of(node).require_folder().and(if node.is_empty() { Ok(()) } else { Err(Code::NotEmpty.into()) })
        })
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let is_item = number(path::file_name(from)).is_some();
        if is_item || path::parent(from) != path::parent(to) {
            self.require_untagged(from)?;
        }
        self.file.change(|root| {
            let (old, new) = (self.steps(root, from)?, self.steps(root, to)?);
            let (node, replaced) = (root.find(&old)?, root.find(&new).ok());
            if new.starts_with(&old) {
                return if new == old { Ok(Vec::new()) } else { Err(Code::Invalid.into()) };
            } else if let Some(replaced) = replaced {
                kind_of(replaced).may_give_way(kind_of(node) == Kind::Folder)?;
                if kind_of(replaced) == Kind::Folder && !replaced.is_empty() {
                    return Err(Code::NotEmpty.into());
                }
            }
            Ok(match (old.split_last(), new.split_last()) {
                (Some((Step::Key(_), above)), Some((Step::Key(key), same))) if above == same => {
                    let clear = replaced.map(|_| (new.clone(), Edit::Remove));
                    clear.into_iter().chain([(old.clone(), Edit::Rename(key.clone()))]).collect()
                }
                _ => vec![(new, Edit::Set(node.clone())), (old, Edit::Remove)],
            })
        })?;
        if from != to {
            self.removals.note(from);
        }
        Ok(())
    }

    /// The copy has the type of the original, which its text alone would not tell.
    fn copy(&self, from: &[u8], to: &[u8], _mode: u32) -> Result<bool> {
        self.require_untagged(from)?;
        let node = self.look(from, |node, _| Ok(node.clone()))?;
        self.change(to, |old| old.map_or(Ok(()), |old| kind_of(old).require_file()).map(|()| Edit::Set(node)))
            .map(|()| true)
    }

    fn copy_tree(&self, from: &[u8], to: &[u8]) -> Result<bool> {
        self.copy(from, to, 0)
    }

    fn remove_tree(&self, path: &[u8]) -> Result<bool> {
        self.remove(path, |node| kind_of(node).require_folder()).map(|()| true)
    }

    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.removals.0.lock().batches += 1;
        let done = crate::stream::contain_panic(work);
        let mut gone = self.removals.0.lock();
        gone.batches -= 1;
        if gone.batches == 0 {
            gone.names.clear();
        }
        done
    }
}
