//! A parsed sed script: a flat list of steps, in which blocks and labels have become jumps.

use std::sync::Arc;

use bstr::BString;

use super::substitute::Substitution;
use crate::text::regex::Regex;

#[derive(Default)]
pub struct Script {
    pub steps: Vec<Step>,
    /// The files that `w`, `W` and `s///w` write, which the steps give by index.
    pub written_files: Vec<BString>,
    /// It starts with `#n`.
    pub quiet: bool,
}

pub struct Step {
    pub first: Option<Address>,
    pub last: Option<Address>,
    pub negated: bool,
    pub action: Action,
}

/// `None` stands for the regex that was last used.
pub type Pattern = Option<Arc<Regex>>;

pub enum Address {
    Line(u64),
    Last,
    Match(Pattern),
    /// `FIRST~STEP`.
    Every {
        first: u64,
        step: u64,
    },
    /// `+N`, as the end of a range.
    Following(u64),
    /// `~N`, as the end of a range.
    NextMultiple(u64),
}

pub enum Action {
    /// `{`, with the step after its `}`.
    Block(usize),
    /// `b`; or `t` and `T`, with whether a substitution must have been made.
    Jump {
        to: usize,
        if_replaced: Option<bool>,
    },
    Substitute(Box<Substitution>),
    Translate(Box<Translation>),
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    Delete,
    DeleteFirstLine,
    Print,
    PrintFirstLine,
    List(Option<usize>),
    LineNumber,
    Get,
    GetAppend,
    Hold,
    HoldAppend,
    Exchange,
    Zap,
    Effect(Effect),
}

/// An action that needs more than the two buffers and the output.
pub enum Effect {
    Next,
    NextAppend,
    Quit {
        status: u8,
        prints: bool,
    },
    Read(BString),
    ReadLine(BString),
    Write(usize),
    WriteFirstLine(usize),
    FileName,
    /// Runs the command, or the pattern space if that is empty.
    Execute(Vec<u8>),
}

/// The table of `y`.
pub enum Translation {
    Bytes(Box<[u8; 256]>),
    Characters(Vec<(Vec<u8>, Vec<u8>)>),
}

impl Script {
    /// Whether each line's output depends on that line alone, so that lines can be done in any order.
    pub fn is_stateless(&self) -> bool {
        self.steps.iter().all(|step| {
            let is_pure = match &step.action {
                Action::Substitute(it) => {
                    let has_own_regex = it.pattern.is_some() || step.first.is_some() && !step.negated;
                    has_own_regex && !it.has_effects()
                }
                Action::LineNumber | Action::Effect(_) => false,
                Action::Get | Action::GetAppend | Action::Hold | Action::HoldAppend | Action::Exchange => false,
                _ => true,
            };
            is_pure && step.last.is_none() && matches!(step.first, None | Some(Address::Match(Some(_))))
        })
    }
}
