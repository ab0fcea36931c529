//! Editing the members of one object or array in place, given where each is in the text.

use std::ops::Range;

use super::tree::{Edit, Node, Step, cannot_keep};
use crate::error::Result;

pub struct Member {
    pub step: Step,
    /// Its key, or for an item in YAML's block style its dash. Otherwise empty, at the start of the value.
    pub label: Range<usize>,
    pub value: Range<usize>,
}

pub struct Container {
    /// Just after its opening bracket, or `None` for YAML's block style.
    pub inside: Option<usize>,
    pub members: Vec<Member>,
}

/// How a language writes a key, and a value in place of the text `old`.
pub struct Style {
    pub key: fn(&str) -> String,
    pub value: fn(&Node, old: &str) -> String,
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |end| at + end)
}

fn starts_line(text: &str, at: usize) -> bool {
    text[line_start(text, at)..at].trim().is_empty()
}

impl Container {
    pub fn edit(&self, text: &str, step: &Step, edit: &Edit, style: &Style) -> Result<String> {
        let place = self.members.iter().rposition(|member| member.step == *step);
        let mut changes = match (place.map(|place| (place, &self.members[place])), edit) {
            (None, Edit::Set(new)) => self.add(text, step, &(style.value)(new, ""), style)?,
            (Some((_, Member { value, .. })), Edit::Set(new)) => {
                let gap = if value.is_empty() { " " } else { "" };
                vec![(value.clone(), format!("{gap}{}", (style.value)(new, &text[value.clone()])))]
            }
            (Some((_, member)), Edit::Rename(key)) => vec![(member.label.clone(), (style.key)(key))],
            (Some((place, _)), Edit::Remove) => self.remove(text, place),
            (None, _) => return Err(cannot_keep()),
        };
        changes.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut copied) = (String::new(), 0);
        for (range, new) in changes {
            edited.extend([text.get(copied..range.start).ok_or_else(cannot_keep)?, &new]);
            copied = range.end;
        }
        Ok(edited + &text[copied..])
    }

    /// Lays a new last member out as the one before it is.
    fn add(&self, text: &str, step: &Step, value: &str, style: &Style) -> Result<Vec<(Range<usize>, String)>> {
        let last = self.members.last();
        let is_tight = last.is_some_and(|last| self.inside.is_some() && &text[last.label.end..last.value.start] == ":");
        let space = if is_tight { "" } else { " " };
        let member = match (step, self.inside) {
            (Step::Key(key), _) => format!("{}:{space}{value}", (style.key)(key)),
            (Step::Index(_), None) => format!("- {value}"),
            (Step::Index(_), Some(_)) => value.to_owned(),
        };
        let Some(Member { label, value, .. }) = last else {
            return self.inside.map(|at| vec![(at..at, member)]).ok_or_else(cannot_keep);
        };
        let before = &text[line_start(text, label.start)..label.start];
        let (at, new) = match self.inside {
            None => (line_end(text, value.end), format!("\n{}{member}", " ".repeat(before.chars().count()))),
            Some(_) if starts_line(text, label.start) => (value.end, format!(",\n{before}{member}")),
            Some(_) => (value.end, format!(",{space}{member}")),
        };
        Ok(vec![(at..at, new)])
    }

    /// The comments on other lines stay.
    fn remove(&self, text: &str, place: usize) -> Vec<(Range<usize>, String)> {
        let Member { step, label, value } = &self.members[place];
        let (previous, next) = (place.checked_sub(1).map(|place| &self.members[place]), self.members.get(place + 1));
        let cut = |range: Range<usize>| (range, String::new());
        let lines = |end: usize| line_start(text, label.start)..text.len().min(line_end(text, end) + 1);
        if self.inside.is_none() {
            return vec![match next {
                // A block can't be empty.
                None if previous.is_none() => {
                    (label.start..value.end, if let Step::Key(_) = step { "{}" } else { "  []" }.into())
                }
                Some(next) if !starts_line(text, label.start) => cut(label.start..next.label.start),
                _ => cut(lines(value.end)),
            }];
        }
        let comma = |after: usize| {
            let at = text.len() - text[after..].trim_start().len();
            at..at + usize::from(text[at..].starts_with(','))
        };
        let rest = text[value.end..line_end(text, value.end)].trim_start_matches([',', ' ', '\t', '\r']);
        match (previous, next) {
            _ if starts_line(text, label.start) && (rest.is_empty() || rest.starts_with('#')) => {
                let loose = previous.filter(|_| next.is_none()).map(|previous| comma(previous.value.end));
                loose.into_iter().chain([lines(value.end)]).map(cut).collect()
            }
            (_, Some(next)) => vec![cut(label.start..next.label.start)],
            (Some(previous), None) => vec![cut(previous.value.end..value.end)],
            (None, None) => vec![cut(label.start..comma(value.end).end)],
        }
    }
}
