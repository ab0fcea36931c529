//! Patterns with groups. Every position that a part can end at is carried forward at once, and nested groups
//! remember their answers, so time is polynomial where trying one choice after another is exponential.

use std::collections::BTreeSet;
use std::rc::Rc;

use hashbrown::HashMap;

use super::atom::{Run, boundaries};

#[derive(Clone, Debug)]
pub enum Node {
    Run(Run),
    Star,
    /// The character before the parenthesis, and the alternatives.
    Group(u8, Vec<Vec<Node>>),
}

pub struct Matcher<'a> {
    text: &'a [u8],
    bytes: bool,
    depth: usize,
    /// By a group's address and a start, where one of its alternatives can end.
    known: HashMap<(usize, usize), Rc<[usize]>>,
}

impl<'a> Matcher<'a> {
    pub fn new(text: &'a [u8], bytes: bool) -> Self {
        Matcher { text, bytes, depth: 0, known: HashMap::new() }
    }

    /// Where a match that starts at `start` can end, in order.
    pub fn ends(&mut self, nodes: &[Node], start: usize) -> Vec<usize> {
        let mut positions = vec![start];
        for node in nodes {
            let Some(&earliest) = positions.first() else { break };
            positions = match node {
                Node::Run(run) => positions.iter().filter_map(|&at| run.forward(self.text, at)).collect(),
                Node::Star => boundaries(self.text, earliest, self.bytes).collect(),
                Node::Group(kind, alternatives) => self.group(*kind, alternatives, positions),
            };
        }
        positions
    }

    fn group(&mut self, kind: u8, alternatives: &[Vec<Node>], mut starts: Vec<usize>) -> Vec<usize> {
        let mut reached = BTreeSet::new();
        if matches!(kind, b'?' | b'*') {
            reached.extend(&starts);
        }
        while let Some(start) = starts.pop() {
            let ends = self.once(alternatives, start);
            match kind {
                b'!' => reached
                    .extend(boundaries(self.text, start, self.bytes).filter(|end| ends.binary_search(end).is_err())),
                b'*' | b'+' => starts.extend(ends.iter().filter(|&&end| reached.insert(end))),
                _ => reached.extend(ends.iter()),
            }
        }
        reached.into_iter().collect()
    }

    fn once(&mut self, alternatives: &[Vec<Node>], start: usize) -> Rc<[usize]> {
        let key = (alternatives.as_ptr().addr(), start);
        if let Some(ends) = self.known.get(&key) {
            return ends.clone();
        }
        self.depth += 1;
        let mut ends: Vec<usize> = alternatives.iter().flat_map(|nodes| self.ends(nodes, start)).collect();
        self.depth -= 1;
        ends.sort_unstable();
        ends.dedup();
        let ends = Rc::<[usize]>::from(ends);
        if self.depth > 0 {
            self.known.insert(key, ends.clone());
        }
        ends
    }
}
