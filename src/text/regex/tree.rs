//! Questions about a parsed pattern, and rewrites of it. The parsers bound its depth.

use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition,
};

fn any_node(hir: &Hir, test: &impl Fn(&HirKind) -> bool) -> bool {
    test(hir.kind()) || hir.kind().subs().iter().any(|sub| any_node(sub, test))
}

fn map_leaves(hir: Hir, change: &impl Fn(Hir) -> Hir) -> Hir {
    let map_all = |subs: Vec<Hir>| subs.into_iter().map(|sub| map_leaves(sub, change)).collect();
    match hir.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) => change(Hir::literal(literal.0)),
        HirKind::Class(class) => change(Hir::class(class)),
        HirKind::Look(look) => change(Hir::look(look)),
        HirKind::Repetition(it) => Hir::repetition(Repetition { sub: Box::new(map_leaves(*it.sub, change)), ..it }),
        HirKind::Capture(it) => Hir::capture(Capture { sub: Box::new(map_leaves(*it.sub, change)), ..it }),
        HirKind::Concat(subs) => Hir::concat(map_all(subs)),
        HirKind::Alternation(subs) => Hir::alternation(map_all(subs)),
    }
}

pub fn spells_newline(hir: &Hir) -> bool {
    any_node(hir, &|kind| matches!(kind, HirKind::Literal(literal) if literal.0.contains(&b'\n')))
}

/// Whether Perl's first match can be shorter than POSIX's longest. In a row of repeated single characters it can't:
/// a longer match would have to overtake the greedy one inside some repeat, which the greedy one could then extend.
pub fn first_may_be_shorter(hir: &Hir) -> bool {
    let has_choice = |kind: &HirKind| match kind {
        HirKind::Alternation(_) => true,
        HirKind::Repetition(repeat) => repeat.max != Some(repeat.min) && !is_one_character(&repeat.sub),
        _ => false,
    };
    hir.properties().minimum_len() != hir.properties().maximum_len() && any_node(hir, &has_choice)
}

fn is_one_character(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Class(_) => true,
        HirKind::Literal(literal) => literal.0.len() == 1,
        HirKind::Capture(capture) => is_one_character(&capture.sub),
        _ => false,
    }
}

/// Makes a pattern treat each line of a text as a text of its own.
pub fn within_lines(hir: Hir, crlf: bool) -> Hir {
    map_leaves(hir, &|leaf| match leaf.kind() {
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(class)) => {
            let mut class = class.clone();
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(if crlf { Look::EndCRLF } else { Look::EndLF }),
        _ => leaf,
    })
}

/// For a byte pattern that is blind to case, one that does the same on text in lower case. That has one spelling of
/// each word to look for, where the original has dozens.
pub fn for_lower_case(hir: &Hir) -> Option<Hir> {
    let sees_case = |kind: &HirKind| match kind {
        HirKind::Literal(literal) => literal.0.iter().any(u8::is_ascii_alphabetic),
        HirKind::Class(Class::Bytes(class)) => {
            let mut folded = class.clone();
            folded.case_fold_simple();
            folded != *class
        }
        HirKind::Class(Class::Unicode(_)) => true,
        _ => false,
    };
    let without_capitals = |leaf: Hir| {
        let HirKind::Class(Class::Bytes(class)) = leaf.kind() else { return leaf };
        let mut class = class.clone();
        class.difference(&ClassBytes::new([ClassBytesRange::new(b'A', b'Z')]));
        Hir::class(Class::Bytes(class))
    };
    (!any_node(hir, &sees_case)).then(|| map_leaves(hir.clone(), &without_capitals))
}

/// Drops Unicode word boundaries, which the fast automaton can't follow through non-ASCII text.
pub fn without_word_edges(hir: Hir) -> Hir {
    map_leaves(hir, &|leaf| if leaf.properties().look_set().contains_word_unicode() { Hir::empty() } else { leaf })
}
