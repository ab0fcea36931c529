//! Derives from a parsed pattern the strings that any match must contain.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::text::needs::Needs;

/// The most spellings of one stretch of a pattern that are listed.
const MOST_SPELLINGS: usize = 16;

/// Every string that a stretch can match. With `fold`, their ASCII letters stand for either case.
struct Spellings {
    strings: Vec<Vec<u8>>,
    fold: bool,
}

impl Spellings {
    fn one(string: &[u8]) -> Spellings {
        Spellings { strings: vec![string.to_vec()], fold: false }
    }

    fn then(&self, next: &Spellings) -> Option<Spellings> {
        let joined = self.strings.iter().flat_map(|head| next.strings.iter().map(|tail| [&head[..], tail].concat()));
        (self.strings.len() * next.strings.len() <= MOST_SPELLINGS)
            .then(|| Spellings { strings: joined.collect(), fold: self.fold || next.fold })
    }

    fn into_needs(self) -> Needs {
        let literal = |string: Vec<u8>| {
            let pieces = string.split(|&byte| byte == b'\n').filter(|piece| !piece.is_empty());
            all(pieces.map(|piece| Needs::Literal { bytes: piece.into(), fold: self.fold }).collect())
        };
        any(self.strings.into_iter().map(literal).collect())
    }
}

pub fn of(hir: &Hir) -> Needs {
    match hir.kind() {
        HirKind::Capture(capture) => of(&capture.sub),
        HirKind::Repetition(repeat) if repeat.min > 0 => of(&repeat.sub),
        HirKind::Alternation(branches) => any(branches.iter().map(of).collect()),
        HirKind::Concat(parts) => of_sequence(parts),
        _ => spellings(hir).map_or(Needs::Nothing, Spellings::into_needs),
    }
}

fn of_sequence(parts: &[Hir]) -> Needs {
    let mut needs = Vec::new();
    let mut stretch = Spellings::one(b"");
    for part in parts {
        let next = spellings(part);
        if let Some(longer) = next.as_ref().and_then(|next| stretch.then(next)) {
            stretch = longer;
            continue;
        }
        needs.push(stretch.into_needs());
        stretch = next.unwrap_or_else(|| {
            needs.push(of(part));
            Spellings::one(b"")
        });
    }
    needs.push(stretch.into_needs());
    all(needs)
}

fn spellings(hir: &Hir) -> Option<Spellings> {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => Some(Spellings::one(b"")),
        HirKind::Literal(literal) => Some(Spellings::one(&literal.0)),
        HirKind::Class(class) => class_spellings(class),
        HirKind::Capture(capture) => spellings(&capture.sub),
        HirKind::Concat(parts) => parts.iter().try_fold(Spellings::one(b""), |all, part| all.then(&spellings(part)?)),
        HirKind::Repetition(_) | HirKind::Alternation(_) => None,
    }
}

fn class_spellings(class: &Class) -> Option<Spellings> {
    const MOST_MEMBERS: usize = 4;
    let members: Box<dyn Iterator<Item = Vec<u8>>> = match class {
        Class::Bytes(class) => Box::new(class.iter().flat_map(|it| it.start()..=it.end()).map(|byte| vec![byte])),
        Class::Unicode(class) => {
            Box::new(class.iter().flat_map(|it| it.start()..=it.end()).map(|c| c.to_string().into()))
        }
    };
    let mut strings: Vec<_> = members.take(MOST_MEMBERS + 1).collect();
    if strings.is_empty() || strings.len() > MOST_MEMBERS {
        return None;
    }
    let fold = strings.iter().flatten().any(u8::is_ascii_alphabetic);
    strings.iter_mut().for_each(|string| string.make_ascii_lowercase());
    strings.sort();
    strings.dedup();
    Some(Spellings { strings, fold })
}

fn all(mut needs: Vec<Needs>) -> Needs {
    needs.retain(|need| *need != Needs::Nothing);
    if needs.len() > 1 { Needs::All(needs) } else { needs.pop().unwrap_or(Needs::Nothing) }
}

fn any(mut needs: Vec<Needs>) -> Needs {
    match needs.len() {
        _ if needs.contains(&Needs::Nothing) => Needs::Nothing,
        0 | 1 => needs.pop().unwrap_or(Needs::Nothing),
        _ => Needs::Any(needs),
    }
}
