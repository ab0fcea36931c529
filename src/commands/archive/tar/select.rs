//! Which members the command line chooses, and what it renames them to.

use bstr::{BString, ByteSlice};

use super::cannot;
use super::options::*;
use super::rename::Rename;
use crate::command::{Args, Context, Given};
use crate::commands::files::read_list;
use crate::error::{Error, Result};
use crate::text::glob::{self, Pattern};
use crate::vfs::path;

const VERSION_CONTROL: &str = ".git .gitignore .gitattributes .gitmodules .hg .hgignore .svn .bzr CVS";
const BACKUPS: &str = ".#* *~ #*#";

pub struct Selection {
    pub names: Vec<Name>,
    /// The folder after every `-C`.
    pub folder: BString,
    excluded: Vec<Matcher>,
    /// The options that came after the last name, as they are shown in a warning.
    pub too_late: Vec<String>,
    renames: Vec<Rename>,
}

/// An operand, with what the options before it say.
pub struct Name {
    pub text: BString,
    pub folder: BString,
    pub recurses: bool,
    /// How many of the exclusions came before it.
    pub exclusions: usize,
    matching: Matching,
}

/// How patterns are matched. Names and exclusions differ in what they do unless they are told.
#[derive(Clone, Copy, Default)]
struct Matching {
    wildcards: Option<bool>,
    anchored: Option<bool>,
    ignore_case: bool,
}

pub struct Matcher {
    pattern: Pattern,
    anchored: bool,
}

impl Matching {
    fn matcher(self, text: &[u8], is_exclusion: bool) -> Matcher {
        let mut literal = Vec::new();
        let text = if is_exclusion { text } else { path::trim_end(text) };
        glob::escape(text, &mut literal);
        let text = if self.wildcards.unwrap_or(is_exclusion) { text } else { &literal };
        let options = glob::Options { ignore_case: self.ignore_case, ..glob::Options::default() };
        Matcher { pattern: Pattern::with(text, options), anchored: self.anchored.unwrap_or(!is_exclusion) }
    }
}

impl Name {
    pub fn matcher(&self) -> Matcher {
        self.matching.matcher(&self.text, false)
    }
}

impl Matcher {
    /// Whether it matches the path or a folder above it.
    pub fn covers(&self, name: &[u8]) -> bool {
        let patterns = std::slice::from_ref(&self.pattern);
        name.find_iter("/").chain([name.len()]).map(|end| &name[..end]).any(|prefix| match self.anchored {
            true => self.pattern.matches(prefix),
            false => crate::commands::files::is_excluded(patterns, prefix),
        })
    }
}

impl Selection {
    pub fn new(cx: &Context, args: &Args) -> Result<Selection> {
        let renames = args.values(&TRANSFORM).map(Rename::parse_all).collect::<Result<Vec<_>>>()?.concat();
        let folder = cx.fs.cwd().into();
        let mut selection =
            Selection { names: Vec::new(), folder, excluded: Vec::new(), too_late: Vec::new(), renames };
        let (mut matching, mut recurses) = (Matching::default(), true);
        let mut operands = args.operands().iter().enumerate().peekable();
        for given in args.given().iter().map(Some).chain([None]) {
            while let Some((_, &name)) = operands.next_if(|(at, _)| given.is_none_or(|given| *at < given.position)) {
                selection.add(name.into(), matching, recurses);
            }
            let Some(given @ Given { opt, value, .. }) = given else { break };
            match **opt {
                opt if opt == WILDCARDS || opt == NO_WILDCARDS => matching.wildcards = Some(opt == WILDCARDS),
                opt if opt == ANCHORED || opt == UNANCHORED => matching.anchored = Some(opt == ANCHORED),
                opt if opt == IGNORE_CASE => matching.ignore_case = true,
                opt if opt == RECURSION || opt == NO_RECURSION => recurses = opt == RECURSION,
                opt if opt == FOLDER => selection.enter(cx, value.unwrap_or_default())?,
                opt if opt == FILES_FROM => {
                    for name in read_list(cx, value.unwrap_or_default(), if args.has(&NULL) { 0 } else { b'\n' })? {
                        selection.add(name, matching, recurses);
                    }
                }
                _ => selection.exclude(cx, given, matching)?,
            }
        }
        Ok(selection)
    }

    fn add(&mut self, text: BString, matching: Matching, recurses: bool) {
        self.too_late.clear();
        self.names.push(Name {
            text,
            folder: self.folder.clone(),
            recurses,
            exclusions: self.excluded.len(),
            matching,
        });
    }

    fn enter(&mut self, cx: &Context, folder: &[u8]) -> Result<()> {
        let joined = if folder.starts_with(b"/") { folder.into() } else { path::join(&self.folder, folder) };
        self.folder = cx.fs.real_path(&joined).map_err(cannot("open", folder))?;
        Ok(())
    }

    fn exclude(&mut self, cx: &Context, given: &Given, matching: Matching) -> Result<()> {
        let value = given.value.unwrap_or_default();
        let patterns: Vec<BString> = match *given.opt {
            opt if opt == EXCLUDE => vec![value.into()],
            opt if opt == EXCLUDE_FROM => read_list(cx, value, b'\n')?,
            opt if opt == EXCLUDE_VCS => VERSION_CONTROL.split(' ').map(BString::from).collect(),
            opt if opt == EXCLUDE_BACKUPS => BACKUPS.split(' ').map(BString::from).collect(),
            _ => return Ok(()),
        };
        self.excluded.extend(patterns.iter().map(|pattern| matching.matcher(pattern, true)));
        self.too_late.push(format!("{} {}", given.opt.label(), value.as_bstr()).trim_end().to_owned());
        Ok(())
    }

    /// Whether one of the first `count` exclusions leaves out the member, or a folder that holds it.
    pub fn excludes(&self, name: &[u8], count: usize) -> bool {
        self.excluded.iter().take(count).any(|matcher| matcher.covers(name))
    }

    pub fn rename(&self, name: &[u8]) -> Result<BString> {
        self.renames.iter().try_fold(name.into(), |name: BString, rename| rename.apply(&name))
    }

    /// Renames the target of a symbolic link.
    pub fn retarget(&self, target: &[u8]) -> Result<BString> {
        let mut renames = self.renames.iter().filter(|rename| rename.reaches_links);
        renames.try_fold(target.into(), |name: BString, rename| rename.apply(&name))
    }
}

/// The operands as patterns for members, and which of them have matched.
pub struct Wanted<'a>(Vec<(&'a Name, Matcher, bool)>);

impl<'a> Wanted<'a> {
    pub fn new(selection: &'a Selection) -> Wanted<'a> {
        Wanted(selection.names.iter().map(|name| (name, name.matcher(), false)).collect())
    }

    /// The first operand that chooses the member. All that do are marked as found.
    pub fn choose(&mut self, member: &[u8]) -> Option<&'a Name> {
        let mut first = None;
        for (name, _, found) in self.0.iter_mut().filter(|(_, matcher, _)| matcher.covers(member)) {
            (first, *found) = (first.or(Some(*name)), true);
        }
        first
    }

    pub fn report_missing(self, cx: &mut Context) -> Result<()> {
        let mut missing = self.0.iter().filter(|(.., found)| !found);
        missing.try_for_each(|(name, ..)| {
            cx.report(Error::new(crate::Code::NotFound, "Not found in archive").about(&name.text))
        })
    }
}
