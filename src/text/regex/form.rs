//! One compiled form of a pattern: parsing it in its dialect, and choosing the engine that runs it.

use std::sync::OnceLock;

use memchr::memmem::Finder;
use regex_automata::meta;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind, Look};

use super::engine::{self, Automaton, Engine, Run};
use super::perl::Fit;
use super::{Extent, Options, Syntax, is_operator, perl, posix, tree};
use crate::error::{Error, Result};

pub struct Form {
    pub engine: Engine,
    pub group_names: Vec<Option<String>>,
    pub is_unicode: bool,
    pub spells_newline: bool,
    /// For a slow engine, a quick pattern that matches at least the same lines.
    pub filter: Option<Shortcut>,
    /// For a pattern that ignores case, a quicker one for text in lower case.
    pub lower_case: Option<Shortcut>,
}

/// A pattern that only saves time, and is compiled when it is first wanted.
pub struct Shortcut(Hir, OnceLock<Option<meta::Regex>>);

impl Shortcut {
    fn new(hir: Hir) -> Shortcut {
        Shortcut(hir, OnceLock::new())
    }

    pub fn get(&self) -> Option<&meta::Regex> {
        self.1.get_or_init(|| engine::compile(&self.0, meta::Config::new()).ok()).as_ref()
    }
}

pub struct Parsed {
    pub hir: Hir,
    fit: Fit,
    /// The source for the backtracking engine, which runs a pattern whose fit is loose.
    source: String,
}

impl Form {
    pub fn build(patterns: &[Vec<u8>], options: Options, unicode: bool) -> Result<Form> {
        if let Some(engine) = plain_engine(patterns, options) {
            return Ok(Form {
                engine,
                group_names: vec![None],
                is_unicode: unicode,
                spells_newline: false,
                filter: None,
                lower_case: None,
            });
        }
        let Parsed { mut hir, fit, source } = parse(patterns, options, unicode)?;
        let spells_newline = tree::spells_newline(&hir);
        if options.lines {
            hir = tree::within_lines(hir, options.crlf);
        }
        let is_slow = fit == Fit::Loose || hir.properties().look_set().contains_word_unicode();
        let filter = (is_slow && options.lines).then(|| Shortcut::new(tree::without_word_edges(hir.clone())));
        let may_lower = options.ignore_case && options.lines && !is_slow;
        let lower_case = may_lower.then(|| tree::for_lower_case(&hir)).flatten().map(Shortcut::new);
        let longest = !matches!(options.syntax, Syntax::Perl | Syntax::Rust);
        let engine = match fit {
            Fit::Exact => engine_for(hir, longest)?,
            Fit::Framed(reach) => Engine::Framed(Box::new(Automaton::new(hir, longest)?), reach),
            Fit::Loose => Engine::Backtracking(Box::new(perl::compile(&source, options, unicode, longest)?)),
        };
        Ok(Form { group_names: engine.group_names(), engine, is_unicode: unicode, spells_newline, filter, lower_case })
    }
}

/// A pattern for an automaton that finds just the lines that these patterns match, if there is one.
pub fn for_lines(patterns: &[Vec<u8>], options: Options, unicode: bool) -> Option<Hir> {
    let parsed = parse(patterns, options, unicode).ok().filter(|parsed| parsed.fit != Fit::Loose)?;
    Some(tree::within_lines(parsed.hir, options.crlf))
}

fn is_plain(pattern: &[u8], options: Options) -> bool {
    options.syntax == Syntax::Fixed || !pattern.iter().copied().any(is_operator)
}

/// An engine for patterns that are only strings, which need no parsing.
fn plain_engine(patterns: &[Vec<u8>], options: Options) -> Option<Engine> {
    let all_plain = patterns.iter().all(|pattern| is_plain(pattern, options) && !pattern.contains(&b'\n'));
    if !all_plain || options.ignore_case {
        return None;
    }
    match (patterns, options.extent) {
        ([only], Extent::Any) => Some(Engine::Literal(Box::new(Finder::new(only).into_owned()))),
        ([_, _, ..], Extent::Whole) if options.lines && !options.crlf => {
            Some(Engine::WholeLines(patterns.iter().cloned().collect()))
        }
        _ => None,
    }
}

fn engine_for(hir: Hir, longest: bool) -> Result<Engine> {
    if let HirKind::Literal(literal) = hir.kind() {
        return Ok(Engine::Literal(Box::new(Finder::new(&literal.0).into_owned())));
    }
    if let Some(run) = Run::of(&hir) {
        return Ok(Engine::Run(Box::new(run)));
    }
    Ok(Engine::Automaton(Box::new(Automaton::new(hir, longest)?)))
}

pub fn parse(patterns: &[Vec<u8>], options: Options, unicode: bool) -> Result<Parsed> {
    if !options.ignore_case && patterns.iter().all(|pattern| is_plain(pattern, options)) {
        let hir = Hir::alternation(patterns.iter().map(|pattern| Hir::literal(pattern.as_slice())).collect());
        return Ok(Parsed { hir: with_extent(hir, options, unicode), fit: Fit::Exact, source: String::new() });
    }
    let (source, may_backtrack) = translate(patterns, options, unicode)?;
    let flags = flags(options);
    let (hir, fit) = if may_backtrack {
        perl::approximate(&format!("{flags}{source}"), options, unicode)?
    } else {
        (parse_rust(&format!("{flags}{source}"), unicode)?, Fit::Exact)
    };
    let source = match options.extent {
        Extent::Any => format!("{flags}{source}"),
        Extent::Word => format!(r"{flags}(?<!\w)(?:{source})(?!\w)"),
        Extent::Whole => format!("{flags}^(?:{source})$"),
    };
    // `\K` and look-around make the approximation cover other text than the match, so its edges prove nothing.
    Ok(Parsed { hir: if fit == Fit::Exact { with_extent(hir, options, unicode) } else { hir }, fit, source })
}

/// Joins the patterns in the syntax that the engines read, and says whether they may need backtracking.
fn translate(patterns: &[Vec<u8>], options: Options, unicode: bool) -> Result<(String, bool)> {
    if patterns.is_empty() {
        return Ok((r"[^\s\S]".to_owned(), false));
    }
    let mut translator = posix::Translator::new(options, unicode);
    let mut sources = Vec::with_capacity(patterns.len());
    for pattern in patterns {
        sources.push(match options.syntax {
            Syntax::Basic | Syntax::Extended | Syntax::Awk => translator.translate(pattern)?,
            Syntax::Fixed => posix::quote(pattern, unicode),
            Syntax::Perl => perl::translate(pattern, options, unicode),
            Syntax::Rust => String::from_utf8(pattern.clone())
                .map_err(|_| Error::invalid(r"the pattern is not UTF-8; write a byte as (?-u:\xFF)"))?,
        });
    }
    let source = if sources.len() == 1 { sources.remove(0) } else { format!("(?:{})", sources.join(")|(?:")) };
    Ok((source, options.syntax == Syntax::Perl || translator.saw_back_reference))
}

fn flags(options: Options) -> String {
    let dot_all = match options.syntax {
        Syntax::Perl | Syntax::Rust => options.dot_all,
        _ => !options.multiline,
    };
    let flags = [(options.ignore_case, 'i'), (options.multiline, 'm'), (dot_all, 's'), (options.crlf, 'R')];
    let letters: String = flags.iter().filter(|(on, _)| *on).map(|(_, letter)| letter).collect();
    if letters.is_empty() { letters } else { format!("(?{letters})") }
}

pub fn parse_rust(source: &str, unicode: bool) -> Result<Hir> {
    ParserBuilder::new().utf8(false).unicode(unicode).build().parse(source).map_err(|error| {
        Error::invalid(match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })
    })
}

fn with_extent(hir: Hir, options: Options, unicode: bool) -> Hir {
    let (before, after) = match options.extent {
        Extent::Any => return hir,
        Extent::Word if unicode => (Look::WordStartHalfUnicode, Look::WordEndHalfUnicode),
        Extent::Word => (Look::WordStartHalfAscii, Look::WordEndHalfAscii),
        Extent::Whole if options.multiline && options.crlf => (Look::StartCRLF, Look::EndCRLF),
        Extent::Whole if options.multiline => (Look::StartLF, Look::EndLF),
        Extent::Whole => (Look::Start, Look::End),
    };
    Hir::concat(vec![Hir::look(before), hir, Hir::look(after)])
}
