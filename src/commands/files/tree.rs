//! `tree`: a folder and all below it, drawn with lines or as JSON.

use bstr::{BString, ByteSlice};

use super::describe::{TimeStyle, indicator, permissions, write_printable};
use super::paint::{Colors, write_painted};
use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Error, Result};
use crate::stream::check;
use crate::text::glob::{self, Pattern};
use crate::text::version;
use crate::vfs::{FollowLinks, Fs, Kind, Metadata, Step, path};

pub const TREE: Command = Command::new("tree", "draw folders as trees", run).operands("[FOLDER]...").options(&[
    Opt::flag('a', "", "show names that start with a dot"),
    Opt::flag('d', "", "show only folders"),
    Opt::flag('l', "", "follow links to folders"),
    LEVELS,
    ONLY,
    IGNORE,
    IGNORE_CASE,
    MATCH_FOLDERS,
    GITIGNORE,
    PRUNE,
    FILE_LIMIT,
    NO_REPORT,
    Opt::flag('f', "", "print whole paths"),
    Opt::flag('i', "", "do not indent"),
    Opt::flag('F', "", "mark each kind of file with one of */=|"),
    Opt::flag('Q', "", "put names in double quotes"),
    Opt::flag('N', "", "print control characters as they are"),
    Opt::flag('p', "", "show permissions"),
    Opt::flag('u', "", "show the owner"),
    Opt::flag('g', "", "show the group"),
    Opt::flag('s', "", "show sizes in bytes"),
    Opt::flag('h', "", "show sizes like 4.0K"),
    SUM,
    Opt::flag('D', "", "show the time of the last change"),
    TIME_FORMAT,
    Opt::flag('t', "", "sort by time"),
    Opt::flag('v', "", "sort numbers within names by value"),
    Opt::flag('U', "", "do not sort"),
    Opt::flag('r', "", "reverse the order"),
    SORT,
    FOLDERS_FIRST,
    FILES_FIRST,
    Opt::flag('C', "", "always use colour"),
    Opt::flag('n', "", "never use colour"),
    CHARSET,
    Opt::flag('J', "", "print JSON"),
]);

const LEVELS: Opt = Opt::value('L', "", "N", "go no more than N levels down");
const ONLY: Opt = Opt::value('P', "", "PATTERN", "show only files that match; | separates patterns");
const IGNORE: Opt = Opt::value('I', "", "PATTERN", "leave out what matches");
const IGNORE_CASE: Opt = Opt::flag(Opt::LONG, "ignore-case", "match patterns in any case");
const MATCH_FOLDERS: Opt = Opt::flag(Opt::LONG, "matchdirs", "show all of a folder that matches -P");
const GITIGNORE: Opt = Opt::flag(Opt::LONG, "gitignore", "leave out what .gitignore files name");
const PRUNE: Opt = Opt::flag(Opt::LONG, "prune", "leave out folders with nothing to show");
const FILE_LIMIT: Opt = Opt::value(Opt::LONG, "filelimit", "N", "do not open folders with more than N entries");
const NO_REPORT: Opt = Opt::flag(Opt::LONG, "noreport", "leave out the counts at the end");
const SUM: Opt = Opt::flag(Opt::LONG, "du", "show each folder's size with all that is in it");
const TIME_FORMAT: Opt = Opt::value(Opt::LONG, "timefmt", "FORMAT", "show times in this format");
const SORT: Opt = Opt::value(Opt::LONG, "sort", "WORD", "name, version, size or mtime");
const FOLDERS_FIRST: Opt = Opt::flag(Opt::LONG, "dirsfirst", "put folders before files");
const FILES_FIRST: Opt = Opt::flag(Opt::LONG, "filesfirst", "put files before folders");
const CHARSET: Opt = Opt::value(Opt::LONG, "charset", "NAME", "draw in ASCII unless NAME is utf-8");

/// A file to show. The nodes of a tree are kept in one vector, parents first.
struct Node {
    path: BString,
    /// Only the kind is real unless the options need more.
    metadata: Metadata,
    link: Option<BString>,
    children: Vec<usize>,
    note: String,
    /// It or a folder above it matches `-P`, under `--matchdirs`.
    matched: bool,
}

struct Tree<'a, 'w> {
    args: &'a Args<'w>,
    letters: String,
    only: Vec<Pattern>,
    ignored: Vec<Pattern>,
    colors: Option<Colors>,
    times: Option<TimeStyle>,
    folders: usize,
    files: usize,
    bytes: u64,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut tree = Tree::new(cx, args)?;
    let operands = if args.operands().is_empty() { &[&b"."[..]] } else { args.operands() };
    let mut status = 0;
    if tree.has('J') {
        cx.out.line(b"[")?;
    }
    for (number, &operand) in operands.iter().enumerate() {
        match tree.gather(cx.fs, operand) {
            Ok(nodes) => tree.print(cx, &nodes, number + 1 == operands.len())?,
            Err(error) if error.is_fatal() || error.code() == crate::Code::Usage => return Err(error),
            Err(_) => {
                status = 2;
                cx.out.line(&[operand, b"  [error opening dir]"].concat())?;
            }
        }
    }
    tree.report(cx)?;
    Ok(status)
}

impl<'a, 'w> Tree<'a, 'w> {
    fn new(cx: &Context, args: &'a Args<'w>) -> Result<Self> {
        let letters: String = args.given().iter().map(|given| given.opt.short).collect();
        let options = glob::Options { ignore_case: args.has(&IGNORE_CASE), ..Default::default() };
        let patterns = |option| {
            args.values(option).flat_map(|list| list.split_str("|")).map(|text| Pattern::with(text, options)).collect()
        };
        let style = args
            .value(&TIME_FORMAT)
            .map(|format| [b"+", format].concat())
            .or(letters.contains('D').then(|| "locale".into()));
        Ok(Self {
            args,
            only: patterns(&ONLY),
            ignored: patterns(&IGNORE),
            colors: (letters.contains('C') || (!letters.contains('n') && cx.wants_color())).then(|| Colors::new(cx)),
            times: style.map(|style| TimeStyle::parse(&style, cx.time_zone())).transpose()?,
            letters,
            folders: 0,
            files: 0,
            bytes: 0,
        })
    }

    fn has(&self, letter: char) -> bool {
        self.letters.contains(letter)
    }

    fn shows_sizes(&self) -> bool {
        self.has('s') || self.has('h') || self.args.has(&SUM)
    }

    fn gather(&self, fs: &Fs, top: &[u8]) -> Result<Vec<Node>> {
        let levels = self.args.number(&LEVELS, "level").ok().filter(|levels| *levels != Some(0));
        let levels = levels.ok_or_else(|| Error::usage("Invalid level, must be greater than 0."))?;
        let follow = if self.has('l') { FollowLinks::Always } else { FollowLinks::Start };
        let (mut nodes, mut parents, mut rules) = (Vec::<Node>::new(), Vec::<usize>::new(), Vec::new());
        let mut walk = fs.walk(top).follow(follow).read_ahead(true).max_depth(levels.unwrap_or(usize::MAX));
        while let Some(step) = walk.next() {
            let step = match (step, nodes.last_mut()) {
                (Ok(step), _) => step,
                (Err(error), Some(last)) if !error.is_fatal() => {
                    last.note = format!("  [{}]", error.message());
                    continue;
                }
                (Err(error), _) => return Err(error),
            };
            parents.truncate(step.depth);
            rules.truncate(step.depth);
            let mut node = self.node(fs, &step)?;
            if let Some(&parent) = parents.last() {
                if !self.admits(&step, &mut node, nodes[parent].matched) || is_ignored(&rules, &step) {
                    walk.skip_folder();
                    continue;
                }
                let position = nodes.len();
                nodes[parent].children.push(position);
            }
            if step.kind == Kind::Folder {
                parents.push(nodes.len());
                rules.push(self.args.has(&GITIGNORE).then(|| read_gitignore(fs, &step)).flatten());
            }
            nodes.push(node);
        }
        self.arrange(&mut nodes)?;
        Ok(nodes)
    }

    fn node(&self, fs: &Fs, step: &Step) -> Result<Node> {
        let is_plain = !self.shows_sizes() && self.times.is_none() && self.colors.is_none() && !self.args.has(&SORT);
        let is_plain = is_plain && !self.letters.contains(['p', 'F', 't']);
        let mut metadata = if is_plain { Metadata::new(step.kind, None) } else { step.metadata(fs)?.into_owned() };
        if self.shows_sizes() && metadata.is_file() {
            metadata.size = Some(fs.size(&step.real, &metadata)?);
        }
        let link = (step.kind == Kind::Link).then(|| fs.read_link(&step.real)).transpose()?;
        if link.is_some() && fs.stat(&step.real).is_ok_and(|target| target.is_folder()) {
            metadata.kind = Kind::Folder;
        }
        let note = if step.depth == 0 && step.kind != Kind::Folder { "  [error opening dir]" } else { "" }.to_owned();
        Ok(Node { path: step.path.clone(), metadata, link, children: Vec::new(), note, matched: false })
    }

    fn admits(&self, step: &Step, node: &mut Node, parent_matched: bool) -> bool {
        let is_folder = node.metadata.is_folder();
        let matches = |patterns: &[Pattern]| {
            patterns.iter().any(|pattern| {
                let as_folder = || is_folder && pattern.matches(&[step.name(), b"/"].concat());
                pattern.matches(step.name()) || as_folder()
            })
        };
        node.matched = parent_matched || (self.args.has(&MATCH_FOLDERS) && matches(&self.only));
        let is_wanted =
            is_folder || (!self.has('d') && (self.only.is_empty() || parent_matched || matches(&self.only)));
        is_wanted && (self.has('a') || !step.name().starts_with(b".")) && !matches(&self.ignored)
    }

    /// Prunes, adds up and sorts, children before their parents.
    fn arrange(&self, nodes: &mut [Node]) -> Result<()> {
        let by_letter = self.letters.chars().rfind(|letter| "tvU".contains(*letter));
        let key =
            self.args.choice(&SORT, &[("name", 'U'), ("version", 'v'), ("size", 's'), ("mtime", 't')])?.or(by_letter);
        let limit = self.args.number(&FILE_LIMIT, "file limit")?.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        for position in (0..nodes.len()).rev() {
            let mut children = std::mem::take(&mut nodes[position].children);
            if children.len() > limit {
                nodes[position].note = format!("  [{} entries exceeds filelimit, not opening dir]", children.len());
                continue;
            }
            if self.args.has(&SUM) {
                let size = children.iter().chain([&position]).filter_map(|&node| nodes[node].metadata.size).sum();
                nodes[position].metadata.size = Some(size);
            }
            if self.args.has(&PRUNE) && !self.has('d') {
                let is_bare = |node: &Node| node.metadata.is_folder() && node.children.is_empty() && !node.matched;
                children.retain(|&child| !is_bare(&nodes[child]));
            }
            children.sort_by(|&a, &b| match (key, &nodes[a], &nodes[b]) {
                (Some('v'), a, b) => version::compare(&a.path, &b.path),
                (Some('s'), a, b) => b.metadata.size.cmp(&a.metadata.size),
                (Some('t'), a, b) => a.metadata.modified.as_second().cmp(&b.metadata.modified.as_second()),
                _ => a.cmp(&b),
            });
            if self.has('r') {
                children.reverse();
            }
            if let Some(first) = self.args.last_of(&[FOLDERS_FIRST, FILES_FIRST]) {
                children.sort_by_key(|&child| nodes[child].metadata.is_folder() != (*first.opt == FOLDERS_FIRST));
            }
            nodes[position].children = children;
        }
        Ok(())
    }

    fn print(&mut self, cx: &mut Context, nodes: &[Node], is_last_tree: bool) -> Result<()> {
        let is_ascii = self.args.value(&CHARSET).is_some_and(|name| !name.to_ascii_lowercase().starts_with(b"utf"));
        let [through, branch, last] =
            if is_ascii { ["|   ", "|-- ", "`-- "] } else { ["│\u{a0}\u{a0} ", "├── ", "└── "] };
        self.bytes += nodes[0].metadata.size.unwrap_or(0);
        // The siblings still to print, at each level.
        let mut open = vec![[0].iter()];
        while let Some(siblings) = open.last_mut() {
            check()?;
            let Some(node) = siblings.next().map(|&position| &nodes[position]) else {
                open.pop();
                if self.has('J') && !open.is_empty() {
                    let has_more =
                        open.last().is_some_and(|above| above.len() > 0) || (open.len() == 1 && !is_last_tree);
                    writeln!(cx.out, "{}]}}{}", "  ".repeat(open.len()), if has_more { "," } else { "" })?;
                }
                continue;
            };
            let (is_last, depth) = (siblings.len() == 0, open.len() - 1);
            match node.metadata.is_folder() {
                true => self.folders += usize::from(depth > 0 || !node.children.is_empty()),
                false => self.files += 1,
            }
            let name = if depth == 0 || self.has('f') { &node.path } else { path::file_name(&node.path) };
            if self.has('J') {
                self.json(cx, node, name, depth, is_last && (depth > 0 || is_last_tree))?;
            } else {
                if depth > 0 && !self.has('i') {
                    let rails = open[1..depth].iter().map(|above| if above.len() > 0 { through } else { "    " });
                    rails
                        .chain([if is_last { last } else { branch }])
                        .try_for_each(|part| cx.out.write(part.as_bytes()))?;
                }
                self.line(cx, node, name)?;
            }
            if !node.children.is_empty() {
                open.push(node.children.iter());
            }
        }
        Ok(())
    }

    fn line(&self, cx: &mut Context, node: &Node, name: &[u8]) -> Result<()> {
        let (metadata, mut facts) = (&node.metadata, Vec::new());
        let kind = if node.link.is_some() { Kind::Link } else { metadata.kind };
        facts.extend(self.has('p').then(|| permissions(kind, metadata.mode)));
        facts.extend(self.letters.matches(['u', 'g']).map(|_| format!("{:8}", cx.system().user())));
        facts.extend(self.shows_sizes().then(|| self.size(metadata.size.unwrap_or(0))));
        if let Some(times) = &self.times {
            let mut text = Vec::new();
            times.write(metadata.modified, &mut text)?;
            facts.push(text.to_str_lossy().into_owned());
        }
        if !facts.is_empty() {
            write!(cx.out, "[{}]  ", facts.join(" "))?;
        }
        let attributes = self.colors.as_ref().and_then(|colors| colors.of(name, kind, metadata.mode));
        write_painted(&self.shown(name), attributes, cx.out.buffer());
        if let Some(link) = &node.link {
            cx.out.write(&[b" -> ", &self.shown(link)[..]].concat())?;
        }
        let is_marked = self.has('F') && !self.has('d') && metadata.kind != Kind::Link;
        writeln!(cx.out, "{}{}", if is_marked { indicator(metadata.kind, metadata.mode) } else { "" }, node.note)
    }

    fn shown(&self, name: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        match self.has('N') {
            true => text.extend_from_slice(name),
            false => write_printable(name, &mut text, |byte, out| out.extend(format!("\\{byte:03o}").bytes())),
        }
        if self.has('Q') { [b"\"", &text[..], b"\""].concat() } else { text }
    }

    fn size(&self, bytes: u64) -> String {
        let power = bytes.max(1).ilog2() / 10;
        let amount = bytes as f64 / 1024f64.powi(power as i32);
        match b"BKMGTPE"[power as usize] as char {
            _ if !self.has('h') => format!("{bytes:11}"),
            'B' => format!("{bytes:4}"),
            unit if amount >= 10.0 => format!("{amount:3.0}{unit}"),
            unit => format!("{amount:3.1}{unit}"),
        }
    }

    fn json(&self, cx: &mut Context, node: &Node, name: &[u8], depth: usize, is_last: bool) -> Result<()> {
        let string = |text: &[u8]| serde_json::Value::from(text.to_str_lossy()).to_string();
        let kind = if node.metadata.is_folder() { "directory" } else { "file" };
        let kind = if node.link.is_some() { "link" } else { kind };
        write!(cx.out, "{}{{\"type\":\"{kind}\",\"name\":{}", "  ".repeat(depth + 1), string(name))?;
        if let Some(link) = &node.link {
            write!(cx.out, ",\"target\":{}", string(link))?;
        }
        if self.has('p') {
            let Metadata { kind, mode, .. } = node.metadata;
            write!(cx.out, ",\"mode\":\"{mode:04o}\",\"prot\":\"{}\"", permissions(kind, mode))?;
        }
        if self.shows_sizes() {
            write!(cx.out, ",\"size\":{}", node.metadata.size.unwrap_or(0))?;
        }
        let ending = if is_last { "}" } else { "}," };
        writeln!(cx.out, "{}", if node.children.is_empty() { ending } else { ",\"contents\":[" })
    }

    fn report(&self, cx: &mut Context) -> Result<()> {
        let (folders, files, reports) = (self.folders, self.files, !self.args.has(&NO_REPORT));
        if self.has('J') {
            let files = if self.has('d') { String::new() } else { format!(",\"files\":{files}") };
            let report = format!(",\n  {{\"type\":\"report\",\"directories\":{folders}{files}}}");
            return writeln!(cx.out, "{}\n]", if reports { &report } else { "" });
        }
        if !reports {
            return Ok(());
        }
        let unit = if self.has('h') { "" } else { " bytes" };
        let used =
            if self.args.has(&SUM) { format!(" {}{unit} used in ", self.size(self.bytes)) } else { String::new() };
        let files =
            if self.has('d') { String::new() } else { format!(", {files} file{}", if files == 1 { "" } else { "s" }) };
        writeln!(cx.out, "\n{used}{folders} director{}{files}", if folders == 1 { "y" } else { "ies" })
    }
}

fn read_gitignore(fs: &Fs, folder: &Step) -> Option<ignore::gitignore::Gitignore> {
    let text = fs.read(&path::join(&folder.real, b".gitignore")).ok()?;
    let mut builder = ignore::gitignore::GitignoreBuilder::new(folder.real.to_path().ok()?);
    // As in git, a pattern that is not valid matches nothing.
    text.lines().for_each(|line| drop(builder.add_line(None, &line.to_str_lossy())));
    builder.build().ok()
}

fn is_ignored(rules: &[Option<ignore::gitignore::Gitignore>], step: &Step) -> bool {
    let mut verdicts =
        rules.iter().rev().flatten().map(|rules| rules.matched(step.real.to_path_lossy(), step.kind == Kind::Folder));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}
