//! `tsort`: an order in which each thing comes before those that depend on it.

use std::collections::VecDeque;

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::command::{Args, Command, Context, Status};
use crate::error::{Error, Result};

pub const TSORT: Command =
    Command::new("tsort", "order things, given pairs of them that must be in order", run).operands("[FILE]");

#[derive(Default)]
struct Node<'a> {
    waits_for: usize,
    followers: Vec<&'a [u8]>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let name = args.operands_between(0, 1)?.first().map_or(&b"-"[..], |name| name);
    let text = cx.open(name)?.read_all()?;
    let words: Vec<&[u8]> = text.fields_with(|c| c.is_ascii_whitespace()).collect();
    let (pairs, []) = words.as_chunks::<2>() else {
        return Err(Error::invalid("input contains an odd number of tokens").about(name));
    };
    let mut nodes: HashMap<&[u8], Node> = HashMap::default();
    for &[before, after] in pairs {
        nodes.entry(before).or_default().followers.extend((before != after).then_some(after));
        nodes.entry(after).or_default().waits_for += usize::from(before != after);
    }
    let mut ready: VecDeque<&[u8]> =
        nodes.iter().filter(|(_, node)| node.waits_for == 0).map(|(name, _)| *name).collect();
    ready.make_contiguous().sort_unstable();
    while let Some(next) = ready.pop_front() {
        cx.out.line(next)?;
        for follower in nodes.remove(next).unwrap_or_default().followers.into_iter().rev() {
            let node = nodes.entry(follower).or_default();
            node.waits_for -= 1;
            ready.extend((node.waits_for == 0).then_some(follower));
        }
    }
    if nodes.is_empty() {
        return Ok(0);
    }
    let mut left: Vec<&[u8]> = nodes.into_keys().collect();
    left.sort_unstable();
    Err(Error::invalid(format!("input contains a loop among: {}", bstr::join(" ", left).as_bstr())).about(name))
}
