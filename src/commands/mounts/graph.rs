//! `mkedge`, `rmedge` and `graph`: typed edges between files, and walks along them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Error, Result};
use crate::vfs::{Change, Direction, Edge, Edges, Follow, Fs, Graph, Mount, Place, path};

pub const MKEDGE: Command = Command::new("mkedge", "add a typed edge between two files of a store", |cx, args| {
    change(cx, args, |graph, edge| graph.add_edge(edge))
})
.operands("SRC DST TYPE")
.details("With - alone, it reads SRC, DST and TYPE from each line of stdin, separated by tabs.");

pub const RMEDGE: Command =
    Command::new("rmedge", "remove an edge", |cx, args| change(cx, args, |graph, edge| graph.remove_edge(edge)))
        .operands("SRC DST TYPE");

pub const GRAPH: Command = Command::new("graph", "follow edges from some files", graph).options(&[DEPTH, TYPE, EDGES]).operands("METHOD [PATH]...").details(
    "METHOD is predecessors or successors (one step), ancestors or descendants (any number), neighborhood (both ways, two
steps, with the files themselves) or meeting_subgraph (few files that join them all). With no PATH it reads one from each
line of stdin. Markdown links are edges of type links, and imports of type imports, on any mount.

    grep -rl legacy_api /code | graph ancestors --type imports",
);

const DEPTH: Opt = Opt::value('d', "depth", "N", "go at most N steps");
const TYPE: Opt = Opt::value('t', "type", "TYPE", "follow only edges of this type; may be given more than once");
const EDGES: Opt = Opt::flag('e', "edges", "print SRC, DST and TYPE of each edge followed, with tabs");

const BOTH: &[Direction] = &[Direction::Out, Direction::In];
const MEETING: &str = "meeting_subgraph";
/// Each method's directions, and how far it goes.
const METHODS: [(&str, &[Direction], usize); 6] = [
    ("predecessors", &[Direction::In], 1),
    ("successors", &[Direction::Out], 1),
    ("ancestors", &[Direction::In], usize::MAX),
    ("descendants", &[Direction::Out], usize::MAX),
    ("neighborhood", BOTH, 2),
    (MEETING, BOTH, usize::MAX),
];

type Act = fn(&dyn Graph, &Edge) -> Result<()>;

fn existing(fs: &Fs, typed: &[u8]) -> Result<Place> {
    fs.stat(typed).and_then(|_| fs.locate(typed, Follow::All))
}

fn change(cx: &mut Context, args: &Args, act: Act) -> Result<Status> {
    if args.operands() != [b"-"] {
        return change_one(cx.fs, args.operands_between(3, 3)?, act).map(|()| 0);
    }
    let (fs, text) = (cx.fs, cx.stdin().read_all()?);
    fs.batch(text.split_str("\t").next().unwrap_or_default(), || {
        text.lines()
            .filter(|line| !line.trim().is_empty())
            .try_for_each(|line| cx.ok(change_one(fs, &Vec::from_iter(line.split_str("\t")), act)).map(drop))
    })?;
    Ok(cx.status())
}

fn change_one(fs: &Fs, words: &[&[u8]], act: Act) -> Result<()> {
    let &[from, to, kind] = words else {
        return Err(Error::invalid("a line must have SRC, DST and TYPE, with tabs").about(words.join(&b'\t')));
    };
    if matches!(kind, b"" | b"." | b"..") || kind.contains(&b'/') {
        return Err(
            Error::invalid(format!("'{}' is no type of edge", kind.as_bstr())).hint("use a plain name, such as cites")
        );
    }
    let (source, target) = (existing(fs, from)?, existing(fs, to)?);
    if !Arc::ptr_eq(&source.mount, &target.mount) {
        return Err(Error::new(Code::CrossMount, "an edge can't leave its mount").about(to).at(&target.path));
    }
    let no_graph = || Error::unsupported("this mount keeps no edges").hint("a store: does");
    let edge = Edge { source: source.inner().into(), kind: kind.into(), target: target.inner().into() };
    let done = source
        .mount
        .changeable(source.inner(), false)
        .and_then(|provider| act(provider.graph().ok_or_else(no_graph)?, &edge));
    done.map(|()| source.announce(Change::Attributes)).map_err(|error| fs.describe(error, from, &source))
}

fn graph(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, usize::MAX)?;
    let unknown = || {
        Error::usage(format!("unknown method '{}'", operands[0].as_bstr()))
            .hint(format!("use {}", METHODS.map(|method| method.0).join(", ")))
    };
    let &(method, directions, depth) =
        METHODS.iter().find(|method| method.0.as_bytes() == operands[0]).ok_or_else(unknown)?;
    let piped = if matches!(operands[1..], [] | [b"-"]) { cx.stdin().read_all()? } else { Vec::new() };
    let mut starts: Vec<(Arc<Mount>, BTreeSet<BString>)> = Vec::new();
    for typed in piped.lines().chain(operands[1..].iter().copied()).filter(|typed| !matches!(*typed, b"" | b"-")) {
        // A line of `search` or `grep -n` starts with a path.
        let place = existing(cx.fs, typed)
            .or_else(|error| existing(cx.fs, typed.split_str(":").next().unwrap_or(typed)).or(Err(error)));
        let Some(place) = cx.ok(place)? else { continue };
        let index = starts.iter().position(|(mount, _)| Arc::ptr_eq(mount, &place.mount)).unwrap_or(starts.len());
        starts.resize_with(starts.len().max(index + 1), || (place.mount.clone(), BTreeSet::new()));
        starts[index].1.insert(place.inner().into());
    }
    for (mount, starts) in starts {
        let walk = Walk {
            edges: cx.fs.edges(&mount)?,
            directions,
            kinds: args.values(&TYPE).collect(),
            depth: args.number(&DEPTH, "depth")?.unwrap_or(depth),
        };
        let followed = if method == MEETING { walk.join(&starts)? } else { walk.spread(&starts)? };
        let in_tree = |inner: &BString| path::nest(mount.path(), inner);
        if args.has(&EDGES) {
            let edges: BTreeSet<&Edge> = followed.iter().map(|(edge, _)| edge).collect();
            edges.iter().try_for_each(|edge| {
                cx.out.line(&bstr::join("\t", [in_tree(&edge.source), in_tree(&edge.target), edge.kind.clone()]))
            })?;
            continue;
        }
        let mut reached: BTreeSet<&BString> =
            followed.iter().map(|(edge, direction)| edge.far_end(*direction)).collect();
        if directions == BOTH {
            reached.extend(&starts);
        } else if depth > 1 {
            reached.retain(|path| !starts.contains(*path));
        }
        reached.into_iter().try_for_each(|inner| cx.out.line(&in_tree(inner)))?;
    }
    Ok(cx.status())
}

struct Walk<'a> {
    edges: Edges,
    directions: &'a [Direction],
    kinds: Vec<&'a [u8]>,
    depth: usize,
}

/// An edge, and the way that it was followed.
type Step = (Edge, Direction);

fn near_end((edge, direction): &Step) -> &BString {
    edge.far_end(if *direction == Direction::Out { Direction::In } else { Direction::Out })
}

impl Walk<'_> {
    fn steps_from(&self, frontier: &[BString]) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for &direction in self.directions {
            let edges = self.edges.of(frontier, direction)?.into_iter();
            steps.extend(
                edges
                    .filter(|edge| self.kinds.is_empty() || self.kinds.contains(&edge.kind.as_slice()))
                    .map(|edge| (edge, direction)),
            );
        }
        Ok(steps)
    }

    /// Every step within reach.
    fn spread(&self, starts: &BTreeSet<BString>) -> Result<Vec<Step>> {
        let (mut seen, mut frontier, mut followed) =
            (foldhash::HashSet::from_iter(starts.iter().cloned()), Vec::from_iter(starts.iter().cloned()), Vec::new());
        for _ in 0..self.depth {
            let steps = self.steps_from(&frontier)?;
            frontier = steps
                .iter()
                .map(|(edge, direction)| edge.far_end(*direction).clone())
                .filter(|path| seen.insert(path.clone()))
                .collect();
            followed.extend(steps);
            if frontier.is_empty() {
                break;
            }
        }
        Ok(followed)
    }

    /// Searches outward from every start until the searches have met, and keeps only the ways by which they did.
    fn join(&self, starts: &BTreeSet<BString>) -> Result<Vec<Step>> {
        // For each file reached, the start that got there first and its last step.
        let mut origins: BTreeMap<BString, (usize, Option<Step>)> =
            (0..).zip(starts).map(|(index, start)| (start.clone(), (index, None))).collect();
        let (mut groups, mut frontier, mut kept) =
            (Vec::from_iter(0..starts.len()), Vec::from_iter(starts.iter().cloned()), Vec::new());
        for _ in 0..self.depth {
            if frontier.is_empty() || groups.iter().all(|&group| group == groups[0]) {
                break;
            }
            for step in self.steps_from(&std::mem::take(&mut frontier))? {
                let (origin, far) = (origins[near_end(&step)].0, step.0.far_end(step.1).clone());
                let Some(&(other, _)) = origins.get(&far) else {
                    frontier.push(far.clone());
                    origins.insert(far, (origin, Some(step)));
                    continue;
                };
                let (ours, theirs) = (groups[origin], groups[other]);
                if ours != theirs {
                    groups.iter_mut().filter(|group| **group == theirs).for_each(|group| *group = ours);
                    for end in [near_end(&step), &far] {
                        kept.extend(std::iter::successors(origins[end].1.clone(), |step| {
                            origins[near_end(step)].1.clone()
                        }));
                    }
                    kept.push(step);
                }
            }
        }
        Ok(kept)
    }
}
