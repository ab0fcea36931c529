//! Matching a pattern against file names, one folder level at a time.

use bstr::ByteSlice;

use crate::error::{Code, Result};
use crate::shell::{Interpreter, Setting};
use crate::stream::Limit;
use crate::stream::parallel::{CONTINUE, Width, ordered_each};
use crate::syntax::Text;
use crate::text::glob::{self, Pattern};
use crate::vfs::{Entry, Fs, Kind};

struct Search<'a> {
    shell: &'a Interpreter,
    /// Wildcards match a leading dot.
    dots: bool,
}

impl Interpreter {
    /// The paths that match, in order.
    pub(in crate::shell) fn match_paths(&self, pattern: &[u8]) -> Result<Vec<Text>> {
        let ignored = self.var("GLOBIGNORE").filter(|patterns| !patterns.is_empty());
        let search = Search { shell: self, dots: self.on(Setting::DOTGLOB) || ignored.is_some() };
        let mut components: Vec<&[u8]> = pattern.split_str("/").collect();
        components.dedup_by(|a, b| *a == b"**" && *b == b"**" && self.on(Setting::GLOBSTAR));
        // Until the last component, each of these is empty or ends in a slash.
        let mut paths = vec![Vec::new()];
        for (index, component) in components.iter().enumerate() {
            paths = match (*component, &components[index + 1..]) {
                (b"**", rest) if self.on(Setting::GLOBSTAR) => search.below(paths, &components[..index], rest)?,
                (_, rest) => search.step(paths, component, rest.is_empty())?,
            };
        }
        if ignored.is_some() {
            paths.retain(|path| !matches!(path.rsplit_str("/").next(), Some(b"." | b"..")));
        }
        for ignored in ignored.iter().flat_map(|patterns| patterns.split_str(":")) {
            let levels = ignored.find_iter("/").count();
            let ignored = Pattern::with(ignored, self.general_pattern_options(self.on(Setting::NOCASEGLOB)));
            paths.retain(|path| path.find_iter("/").count() != levels || !ignored.matches(path));
        }
        paths.sort_unstable();
        Ok(paths.into_iter().filter(|path| !path.is_empty()).map(Text::from).collect())
    }
}

impl Search<'_> {
    fn step(&self, folders: Vec<Vec<u8>>, component: &[u8], last: bool) -> Result<Vec<Vec<u8>>> {
        let (shell, slash): (_, &[u8]) = (self.shell, if last { b"" } else { b"/" });
        let mut found = Vec::new();
        if glob::has_wildcard(component, shell.on(Setting::EXTGLOB)) {
            let pattern = Pattern::with(component, shell.general_pattern_options(shell.on(Setting::NOCASEGLOB)));
            let names_dot = matches!(component, [b'.', ..] | [b'\\', b'.', ..])
                || (matches!(component, [b'@' | b'*' | b'+' | b'?', b'(', ..])
                    && (component.contains_str("(.") || component.contains_str("|.")));
            let adds_dots = names_dot && !shell.on(Setting::GLOBSKIPDOTS);
            let (fs, dots) = (&shell.fs, self.dots || names_dot);
            let matches_in = |(): &mut (), folder: &Vec<u8>| {
                let mut entries = list(fs, folder, dots)?;
                entries
                    .extend([".", ".."].into_iter().filter(|_| adds_dots).map(|name| Entry::new(name, Kind::Folder)));
                let matching = entries.iter().filter(|entry| pattern.matches(&entry.name)).filter_map(|entry| {
                    let path = [folder, &entry.name[..], slash].concat();
                    (last || is_folder(fs, entry, &path)).then_some(path)
                });
                Ok(Vec::from_iter(matching))
            };
            let width = if let [first, _, ..] = &folders[..] { fs.width(first) } else { Width::Threads(1) };
            ordered_each(
                width,
                folders.iter(),
                || (),
                matches_in,
                |paths| {
                    found.extend(paths);
                    Limit::Words.check(found.len()).and(CONTINUE)
                },
            )?;
        } else {
            let name = glob::unescape(component);
            found.extend(folders.iter().map(|folder| [folder, &name[..], slash].concat()));
            found.retain(|path| !last || shell.fs.lstat(path).is_ok());
        }
        Ok(found)
    }

    /// `**`, between the components `before` and `rest`.
    fn below(&self, folders: Vec<Vec<u8>>, before: &[&[u8]], rest: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        // bash ends the folder itself with a slash only if the pattern spelt it out.
        let bare = rest.is_empty() && before.iter().any(|component| glob::has_wildcard(component, true));
        let mut found = Vec::new();
        for top in folders {
            if top.is_empty() || self.shell.fs.stat(&top).is_ok_and(|metadata| metadata.is_folder()) {
                found.push(top[..top.len().saturating_sub(bare.into())].to_vec());
                self.descend(top, rest, &mut found)?;
            }
        }
        Ok(found)
    }

    /// The folders below `top`, and the files too if no component follows. Links are matched but not entered.
    fn descend(&self, top: Vec<u8>, rest: &[&[u8]], found: &mut Vec<Vec<u8>>) -> Result<()> {
        let mut waiting = vec![top];
        while let Some(folder) = waiting.pop() {
            for entry in list(&self.shell.fs, &folder, self.dots)? {
                let path = [&folder, &entry.name[..]].concat();
                let inside = || [&path[..], b"/"].concat();
                waiting.extend((entry.kind == Kind::Folder).then(inside));
                if rest.is_empty() {
                    found.push(path);
                } else if entry.kind == Kind::Folder
                    || (matches!(rest, [[]]) && is_folder(&self.shell.fs, &entry, &path))
                {
                    found.push(inside());
                }
            }
            Limit::Words.check(found.len())?;
        }
        Ok(())
    }
}

/// As in bash, a folder that can't be read has no matches. A mount that is down must not look empty, though.
fn list(fs: &Fs, folder: &[u8], dots: bool) -> Result<Vec<Entry>> {
    let mut entries = match fs.list(if folder.is_empty() { b"." } else { folder }) {
        Err(error) if error.is_fatal() || error.code() == Code::Unavailable => return Err(error),
        listed => listed.unwrap_or_default(),
    };
    entries.retain(|entry| dots || !entry.name.starts_with(b"."));
    Ok(entries)
}

fn is_folder(fs: &Fs, entry: &Entry, path: &[u8]) -> bool {
    entry.kind == Kind::Folder || (entry.kind == Kind::Link && fs.stat(path).is_ok_and(|target| target.is_folder()))
}
