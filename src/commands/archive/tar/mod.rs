//! `tar`: its options, and which members they choose.

mod read;
mod write;

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Parsing, Status, options};
use crate::commands::files::{is_excluded, read_list};
use crate::error::{Error, Result};
use crate::text::glob::Pattern;
use crate::text::regex::{self, Regex, Syntax};
use crate::vfs::path;

pub const TAR: Command = Command::new("tar", "make, list and unpack archives", run)
    .options(OPTIONS)
    .parsing(Parsing::Raw)
    .failure(2)
    .details(
        "Members are unpacked only inside the target folder, whatever their names and links say.

    tar czf site.tgz --exclude='*.log' site
    tar xf site.tgz -C /tmp --strip-components=1",
    );

options! {
    CREATE = Opt::flag('c', "create", "make an archive");
    APPEND = Opt::flag('r', "append", "add to the end of an archive");
    LIST = Opt::flag('t', "list", "list an archive");
    EXTRACT = Opt::flag('x', "extract", "unpack an archive").or_long("get");
    FILE = Opt::value('f', "file", "ARCHIVE", "use this file, in place of stdin or stdout");
    FOLDER = Opt::value('C', "directory", "FOLDER", "go to FOLDER for what follows");
    GZIP = Opt::flag('z', "gzip", "compress with gzip; reading recognises it by itself").or_long("gunzip");
    AUTO = Opt::flag('a', "auto-compress", "compress if the archive's name ends in gz");
    VERBOSE = Opt::flag('v', "verbose", "name each member; with -t, describe it");
    TO_STDOUT = Opt::flag('O', "to-stdout", "print the members' contents");
    FILES_FROM = Opt::value('T', "files-from", "FILE", "read names from FILE");
    NULL = Opt::flag(Opt::LONG, "null", "those names end with NUL");
    EXCLUDE = Opt::value(Opt::LONG, "exclude", "PATTERN", "leave out what matches");
    EXCLUDE_FROM = Opt::value('X', "exclude-from", "FILE", "read such patterns from FILE");
    EXCLUDE_VCS = Opt::flag(Opt::LONG, "exclude-vcs", "leave out .git and the like");
    WILDCARDS = Opt::flag(Opt::LONG, "wildcards", "treat the names of members as patterns");
    UNANCHORED = Opt::flag(Opt::LONG, "no-anchored", "match them after any slash too");
    STRIP = Opt::value(Opt::LONG, "strip-components", "N", "drop the first N names of each path");
    TRANSFORM = Opt::value(Opt::LONG, "transform", "s/OLD/NEW/", "rename members").or_long("xform");
    NO_RECURSION = Opt::flag(Opt::LONG, "no-recursion", "store folders without their contents");
    FOLLOW = Opt::flag('h', "dereference", "store what links point to");
    REMOVE = Opt::flag(Opt::LONG, "remove-files", "remove files once they are stored");
    KEEP_OLD = Opt::flag('k', "keep-old-files", "treat a file that exists as an error");
    SKIP_OLD = Opt::flag(Opt::LONG, "skip-old-files", "pass over files that exist");
    OVERWRITE = Opt::flag(Opt::LONG, "overwrite", "replace files that exist (the default)");
    TOUCH = Opt::flag('m', "touch", "do not restore times");
    PERMISSIONS = Opt::flag('p', "preserve-permissions", "restore modes (the default)").or_long("same-permissions");
    MASKED = Opt::flag(Opt::LONG, "no-same-permissions", "apply the umask to them");
    NO_OWNER = Opt::flag('o', "no-same-owner", "unpack as the session's user (the default)");
    OWNER = Opt::value(Opt::LONG, "owner", "NAME[:ID]", "store this owner");
    GROUP = Opt::value(Opt::LONG, "group", "NAME[:ID]", "store this group");
    NUMERIC = Opt::flag(Opt::LONG, "numeric-owner", "use ids, not names");
    MTIME = Opt::value(Opt::LONG, "mtime", "DATE", "store this time for every member");
    SORT = Opt::value(Opt::LONG, "sort", "ORDER", "accepted; members are stored in order of name");
    FULL_TIME = Opt::flag(Opt::LONG, "full-time", "show seconds in listings");
    WARNING = Opt::value(Opt::LONG, "warning", "KEYWORD", "accepted; there are no optional warnings");
}

/// What the command line says of members.
struct Selection {
    /// Each name, with the folder that `-C` had chosen for it.
    names: Vec<(BString, BString)>,
    /// The folder after every `-C`.
    folder: BString,
    excluded: Vec<Pattern>,
    /// Patterns, their replacements, and whether every match is replaced.
    renames: Vec<(Arc<Regex>, Vec<u8>, bool)>,
}

fn run(cx: &mut Context, raw: &Args) -> Result<Status> {
    let words = with_dashes(raw.operands());
    let args = Args::parse(OPTIONS, Parsing::Anywhere, &words)?;
    let selection = Selection::new(cx, &args)?;
    let archive = args.value(&FILE).unwrap_or(b"-");
    match [CREATE, APPEND, LIST, EXTRACT].map(|mode| args.has(&mode)) {
        [true, false, false, false] | [false, true, false, false] => write::store(cx, &args, &selection, archive)?,
        [false, false, true, false] | [false, false, false, true] => read::unpack(cx, &args, &selection, archive)?,
        _ => return Err(Error::usage("You must specify one of the '-c', '-r', '-t' or '-x' options")),
    }
    if cx.status() != 0 {
        cx.warn("Exiting with failure status due to previous errors")?;
    }
    Ok(cx.status())
}

/// Turns `czf a.tgz` into `-c -z -f a.tgz`.
fn with_dashes(words: &[&[u8]]) -> Vec<BString> {
    let mut rest = words.iter().map(|&word| BString::from(word)).peekable();
    let mut expanded = Vec::new();
    for &letter in rest.next_if(|first| !first.starts_with(b"-")).unwrap_or_default().iter() {
        expanded.push([b'-', letter].into());
        expanded.extend(b"fCTX".contains(&letter).then(|| rest.next()).flatten());
    }
    expanded.extend(rest);
    expanded
}

/// Gives an error the subject `NAME: Cannot ACTION`.
fn cannot<'a>(action: &'a str, name: &'a [u8]) -> impl Fn(Error) -> Error + 'a {
    move |error| error.about([name, b": Cannot ", action.as_bytes()].concat())
}

impl Selection {
    fn new(cx: &Context, args: &Args) -> Result<Selection> {
        let renames = args.values(&TRANSFORM).map(parse_rename).collect::<Result<_>>()?;
        let mut selection = Selection { names: Vec::new(), folder: cx.fs.cwd().into(), excluded: Vec::new(), renames };
        let mut patterns: Vec<BString> = args.values(&EXCLUDE).map(BString::from).collect();
        let mut operands = args.operands().iter().enumerate().peekable();
        for given in args.given().iter().map(Some).chain([None]) {
            while let Some((_, &name)) =
                operands.next_if(|(position, _)| given.is_none_or(|given| *position < given.position))
            {
                selection.names.push((name.into(), selection.folder.clone()));
            }
            match given.and_then(|given| Some((given.opt.short, given.value?))) {
                Some(('C', folder)) => {
                    let joined =
                        if folder.starts_with(b"/") { folder.into() } else { path::join(&selection.folder, folder) };
                    selection.folder = cx.fs.real_path(&joined).map_err(cannot("open", folder))?;
                }
                Some(('T', file)) => {
                    let names = read_list(cx, file, if args.has(&NULL) { 0 } else { b'\n' })?;
                    selection.names.extend(names.into_iter().map(|name| (name, selection.folder.clone())));
                }
                Some(('X', file)) => patterns.extend(read_list(cx, file, b'\n')?),
                _ => {}
            }
        }
        if args.has(&EXCLUDE_VCS) {
            patterns.extend(
                ".git .gitignore .gitattributes .gitmodules .hg .hgignore .svn .bzr CVS".split(' ').map(BString::from),
            );
        }
        selection.excluded = patterns.iter().map(|pattern| Pattern::new(pattern)).collect();
        Ok(selection)
    }

    /// Whether the member, or a folder that holds it, is left out.
    fn excludes(&self, name: &[u8]) -> bool {
        !self.excluded.is_empty() && prefixes(name).any(|prefix| is_excluded(&self.excluded, prefix))
    }

    fn rename(&self, name: &[u8]) -> Result<BString> {
        let mut name = name.to_vec();
        for (regex, replacement, is_global) in &self.renames {
            let (mut scan, mut groups, mut renamed, mut end) =
                (regex.scan(&name)?, regex::Captures::default(), Vec::new(), 0);
            while let Some(range) = scan.next_captures(&mut groups)? {
                renamed.extend_from_slice(&name[std::mem::replace(&mut end, range.end)..range.start]);
                let mut bytes = replacement.iter();
                while let Some(byte) = bytes.next() {
                    match (byte, if *byte == b'\\' { bytes.next() } else { None }) {
                        (b'&', _) => renamed.extend_from_slice(groups.text(0, &name)),
                        (_, Some(digit @ b'0'..=b'9')) => {
                            renamed.extend_from_slice(groups.text(usize::from(digit - b'0'), &name))
                        }
                        (_, escaped) => renamed.push(*escaped.unwrap_or(byte)),
                    }
                }
                if !is_global {
                    break;
                }
            }
            renamed.extend_from_slice(&name[end..]);
            drop(scan);
            name = renamed;
        }
        Ok(name.into())
    }
}

/// The path, and each folder above it.
fn prefixes(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.find_iter("/").chain([name.len()]).map(|end| &name[..end])
}

fn parse_rename(text: &[u8]) -> Result<(Arc<Regex>, Vec<u8>, bool)> {
    let invalid = || Error::usage(format!("Invalid transform expression: {}", text.as_bstr()));
    let [b's', delimiter, rest @ ..] = text else { return Err(invalid()) };
    let mut escaped = false;
    let parts: Vec<&[u8]> =
        rest.split(|byte| !std::mem::replace(&mut escaped, *byte == b'\\') && byte == delimiter).collect();
    let [pattern, replacement, flags] = parts[..] else { return Err(invalid()) };
    if flags.iter().any(|flag| !b"gixS".contains(flag)) {
        return Err(invalid());
    }
    let options = regex::Options::new(if flags.contains(&b'x') { Syntax::Extended } else { Syntax::Basic });
    Ok((Regex::new(pattern, options.ignore_case(flags.contains(&b'i')))?, replacement.to_vec(), flags.contains(&b'g')))
}
