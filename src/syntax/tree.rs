//! The tree that the shell runs. All that can be worked out from the text alone is worked out once, here.

use std::sync::{Arc, OnceLock};

use super::arithmetic::Expression;
use super::{Name, Sequence, Text};
use crate::text::glob::{self, Extent, Pattern};

/// Commands separated by `;`, `&` or newlines.
pub type List = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
#[derive(Clone)]
pub struct Statement {
    pub first: Pipeline,
    /// Each with true for `&&` and false for `||`.
    pub rest: Vec<(bool, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub negated: bool,
    pub timed: Option<Timing>,
    pub commands: Vec<Arc<Command>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Bash,
    Posix,
}

pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
    pub line: u32,
}

pub enum Kind {
    Simple { assignments: Vec<Assignment>, words: Vec<Word> },
    Group(List),
    Subshell(List),
    If { branches: Vec<(List, List)>, otherwise: Option<List> },
    While { until: bool, condition: List, body: List },
    For(Each),
    Select(Each),
    ArithmeticFor { header: Box<[Arithmetic; 3]>, body: List },
    Case { subject: Word, arms: Vec<Arm> },
    Arithmetic(Arithmetic),
    Condition(Condition),
    Function { name: Name, body: Arc<Command> },
    Coprocess { name: Name, body: Arc<Command> },
}

pub struct Each {
    pub name: Name,
    /// `None` stands for the positional parameters.
    pub words: Option<Vec<Word>>,
    pub body: List,
}

pub struct Arm {
    pub patterns: Vec<PatternWord>,
    pub body: List,
    pub end: ArmEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArmEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    KeepTesting,
}

/// The inside of `[[ ]]`.
pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Parenthesized(Box<Condition>),
    /// By the letter of the test.
    Unary(u8, Word),
    Binary(Word, Text, Box<PatternWord>),
}

pub struct Assignment {
    pub name: Name,
    pub subscript: Option<Box<Arithmetic>>,
    pub append: bool,
    pub value: Word,
    pub source: Text,
}

pub struct Redirect {
    pub descriptor: Descriptor,
    /// As written, such as `>>`.
    pub operator: &'static str,
    /// The file, the descriptor, the string, or a here-document's delimiter.
    pub target: Word,
    /// Filled in at the end of the line, where a here-document starts.
    pub document: Option<Arc<OnceLock<Word>>>,
}

pub enum Descriptor {
    /// 0 for input and 1 for output.
    Default,
    Number(u32),
    /// `{name}>file`
    Variable(Text),
}

#[derive(Clone, Default)]
pub struct Word {
    pub parts: Vec<Part>,
    pub source: Text,
    pub form: Form,
}

/// How much of expansion a word needs.
#[derive(Clone, Default)]
pub enum Form {
    /// Always this one field.
    Fixed(Text),
    /// Always one field: there is nothing to split or glob.
    Single,
    Braces,
    #[default]
    General,
}

#[derive(Clone)]
pub enum Part {
    Literal(Text),
    Quoted(Text),
    Double(Vec<Part>),
    /// What follows the `~`.
    Tilde(Text),
    /// `$name`, or with true, `${name}`.
    Variable(Name, bool),
    Parameter(Arc<Parameter>),
    Command(Arc<List>),
    /// Backquotes, which bash parses only when it runs them.
    Backquoted(Text),
    Process {
        writes: bool,
        body: Arc<List>,
    },
    Arithmetic(Arc<Arithmetic>),
    Alternatives(Vec<Vec<Part>>),
    Sequence(Box<Sequence>),
    /// The `(…)` of an array assignment.
    Array(Arc<Vec<Element>>),
    /// A `${…}` that makes no sense, which is an error only when it is expanded.
    Bad(Text),
}

pub struct Element {
    pub key: Option<Word>,
    pub append: bool,
    pub value: Word,
}

pub struct Parameter {
    pub subject: Subject,
    pub indirect: bool,
    pub operation: Operation,
}

pub enum Subject {
    Variable(Name),
    Element(Name, Box<Arithmetic>),
    /// `name[@]`, or with true, `name[*]`.
    Elements(Name, bool),
    Positional(usize),
    /// `$@`, or with true, `$*`.
    Arguments(bool),
    Special(u8),
}

pub enum Operation {
    None,
    Length,
    /// `${!name[@]}`
    Keys,
    /// `${!prefix@}`
    Names,
    /// `-`, `=`, `?` or `+`.
    Default {
        sign: u8,
        colon: bool,
        word: Word,
    },
    Trim {
        suffix: bool,
        extent: Extent,
        pattern: PatternWord,
    },
    Replace {
        place: Place,
        pattern: PatternWord,
        replacement: Word,
    },
    Slice {
        offset: Arithmetic,
        length: Option<Arithmetic>,
    },
    /// `^`, `,` or `~`.
    Case {
        sign: u8,
        all: bool,
        pattern: PatternWord,
    },
    /// The letter after `@`.
    Transform(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    First,
    All,
    Start,
    End,
}

/// A word used as a pattern. One without expansions is compiled on first use and kept.
pub struct PatternWord {
    pub word: Word,
    pub compiled: OnceLock<(glob::Options, Pattern)>,
}

/// An arithmetic expression, or a subscript, which is one unless its array turns out to be associative.
pub struct Arithmetic {
    pub word: Word,
    /// Present if the text needs no expansion and is well formed.
    pub expression: Option<Expression>,
}

impl From<Word> for PatternWord {
    fn from(word: Word) -> PatternWord {
        PatternWord { word, compiled: OnceLock::new() }
    }
}

impl From<Command> for Statement {
    fn from(command: Command) -> Statement {
        let first = Pipeline { commands: vec![Arc::new(command)], ..Pipeline::default() };
        Statement { first, rest: Vec::new(), background: false }
    }
}

impl Statement {
    /// The command, if that is all there is to this statement.
    pub fn lone_command(&self) -> Option<&Arc<Command>> {
        let plain = self.rest.is_empty() && !self.first.negated && self.first.timed.is_none();
        self.first.commands.first().filter(|_| plain && self.first.commands.len() == 1)
    }
}

impl Word {
    pub fn new(parts: Vec<Part>, source: Text) -> Word {
        let mut text = Text::default();
        let form = if parts.iter().any(|part| matches!(part, Part::Alternatives(_) | Part::Sequence(_))) {
            Form::Braces
        } else if parts.is_empty() || !parts.iter().all(|part| part.is_one_field(false)) {
            if matches!(&parts[..], [Part::Literal(only)] if only == "[") {
                Form::Fixed("[".into())
            } else {
                Form::General
            }
        } else if constant(&parts, &mut text) {
            Form::Fixed(text)
        } else {
            Form::Single
        };
        Word { parts, source, form }
    }

    /// A word that stands for `text`, whatever it holds.
    pub fn quoted(text: Text) -> Word {
        Word::new(vec![Part::Quoted(text.clone())], text)
    }

    /// Whether the word has no expansions.
    pub fn is_constant(&self) -> bool {
        constant(&self.parts, &mut Text::default())
    }

    /// Whether all of the word is in quotes, so that as a pattern it matches only itself.
    pub fn is_quoted(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Quoted(_) | Part::Double(_)))
    }

    /// The elements, if the word ends in an array assignment's `(…)`.
    pub fn array(&self) -> Option<&[Element]> {
        if let Some(Part::Array(elements)) = self.parts.last() { Some(elements) } else { None }
    }
}

/// Appends the text of `parts`, and says whether that is all that they hold.
pub(super) fn constant(parts: &[Part], out: &mut Text) -> bool {
    parts.iter().all(|part| match part {
        Part::Literal(text) | Part::Quoted(text) => {
            out.push(text);
            true
        }
        Part::Double(inner) => constant(inner, out),
        _ => false,
    })
}

impl Part {
    fn is_one_field(&self, quoted: bool) -> bool {
        match self {
            Part::Literal(text) => quoted || !text.iter().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'(')),
            Part::Quoted(_) | Part::Tilde(_) | Part::Process { .. } => true,
            Part::Double(parts) => parts.iter().all(|part| part.is_one_field(true)),
            Part::Parameter(parameter) => quoted && !parameter.may_be_many(),
            _ => quoted,
        }
    }
}

impl Parameter {
    fn may_be_many(&self) -> bool {
        let in_operand = matches!(&self.operation, Operation::Default { word, .. }
            if !word.parts.iter().all(|part| part.is_one_field(true)));
        in_operand || self.indirect || matches!(self.subject, Subject::Arguments(false) | Subject::Elements(_, false))
    }
}
