//! Reads `find`'s command line into an expression.

use std::cmp::Ordering;

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::action::{Action, Actions, Batch, Program};
use super::format::{Format, LISTING};
use super::test::{Count, Test, clock};
use super::with_quoted_subject;
use crate::command::{Context, nearest};
use crate::commands::files::chown::check_owner;
use crate::commands::files::describe::OWNER_ID;
use crate::commands::files::{quoted, read_list};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::glob::{self, Pattern};
use crate::text::mode::ModeChange;
use crate::text::regex::{self, Regex, Syntax};
use crate::text::time;
use crate::vfs::{Access, FollowLinks, Metadata, WriteMode};

pub enum Expression {
    Test(Test),
    Action(Action),
    Not(Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    List(Vec<Expression>),
}

pub struct Search {
    pub starts: Vec<BString>,
    has_operands: bool,
    pub expression: Expression,
    pub follow: FollowLinks,
    pub min_depth: usize,
    pub max_depth: usize,
    pub contents_first: bool,
    pub one_mount: bool,
}

struct Parser<'a, 'c> {
    cx: &'a mut Context<'c>,
    words: &'a [&'a [u8]],
    /// The word that was taken last, for messages.
    latest: &'a str,
    search: Search,
    actions: Actions,
    /// Whether there is an action that takes the place of the implied `-print`.
    acts: bool,
    prunes: bool,
    asked_for_depth: bool,
    /// `None` is Emacs's syntax.
    regex_syntax: Option<Syntax>,
    /// The moment from which ages are counted.
    origin: Timestamp,
    nesting: usize,
}

const DAY: f64 = 86_400.0;

pub fn parse(cx: &mut Context, mut words: &[&[u8]]) -> Result<(Search, Actions)> {
    let mut follow = FollowLinks::Never;
    while let Some((&word, rest)) = words.split_first() {
        follow = match word {
            b"-H" => FollowLinks::Start,
            b"-L" => FollowLinks::Always,
            b"-P" => FollowLinks::Never,
            b"--" | [b'-', b'O', b'0'..=b'9'] => follow,
            _ => break,
        };
        words = rest;
    }
    let (starts, words) =
        words.split_at(words.iter().take_while(|word| !matches!(word, [b'-', _, ..] | [b'(' | b'!'])).count());
    let search = Search {
        starts: if starts.is_empty() { vec![".".into()] } else { starts.iter().map(|&start| start.into()).collect() },
        has_operands: !starts.is_empty(),
        expression: Expression::Test(Test::Always(true)),
        follow,
        min_depth: 0,
        max_depth: usize::MAX,
        contents_first: false,
        one_mount: false,
    };
    let parser = Parser {
        cx,
        words,
        latest: "",
        search,
        actions: Actions::default(),
        acts: false,
        prunes: false,
        asked_for_depth: false,
        regex_syntax: None,
        origin: Timestamp::now(),
        nesting: 0,
    };
    parser.whole()
}

impl<'a> Parser<'a, '_> {
    fn whole(mut self) -> Result<(Search, Actions)> {
        let mut parts = if self.words.is_empty() { Vec::new() } else { vec![self.list()?] };
        if !self.words.is_empty() {
            return Err(Error::invalid("you have too many ')'"));
        }
        if self.search.contents_first && self.prunes && !self.asked_for_depth {
            let message = "-delete turns on -depth, under which -prune does nothing";
            return Err(Error::invalid(message).hint("to carry on anyway, give -depth"));
        }
        parts.extend((!self.acts).then_some(Expression::Action(Action::Print(None, b'\n'))));
        Ok((Search { expression: Expression::And(parts), ..self.search }, self.actions))
    }

    fn sees(&self, names: &[&str]) -> bool {
        self.words.first().is_some_and(|word| names.iter().any(|name| name.as_bytes() == *word))
    }

    fn accept(&mut self, names: &[&str]) -> bool {
        self.sees(names) && self.next().is_some()
    }

    fn next(&mut self) -> Option<&'a [u8]> {
        let word = *self.words.split_off_first()?;
        self.latest = word.to_str().unwrap_or("?");
        Some(word)
    }

    fn value(&mut self) -> Result<&'a [u8]> {
        self.words
            .split_off_first()
            .copied()
            .ok_or_else(|| Error::invalid(format!("missing argument to `{}'", self.latest)))
    }

    fn invalid(&self, value: &[u8]) -> Error {
        Error::invalid(format!("invalid argument `{}' to `{}'", value.as_bstr(), self.latest))
    }

    fn joined(&mut self, operators: &[&str], part: fn(&mut Self) -> Result<Expression>) -> Result<Vec<Expression>> {
        let mut parts = vec![part(self)?];
        while self.accept(operators) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn list(&mut self) -> Result<Expression> {
        let either =
            |parser: &mut Self| parser.joined(&["-o", "-or"], Self::both).map(|parts| simplest(parts, Expression::Or));
        self.joined(&[","], either).map(|parts| simplest(parts, Expression::List))
    }

    fn both(&mut self) -> Result<Expression> {
        let mut parts = vec![self.term()?];
        while !self.words.is_empty() && !self.sees(&["-o", "-or", ",", ")"]) {
            self.accept(&["-a", "-and"]);
            parts.push(self.term()?);
        }
        Ok(simplest(parts, Expression::And))
    }

    fn term(&mut self) -> Result<Expression> {
        let after = self.latest;
        let word = self.next().ok_or_else(|| Error::invalid(format!("expected an expression after '{after}'")))?;
        self.nesting += 1;
        Limit::Nesting.check(self.nesting)?;
        let term = match self.latest {
            "!" | "-not" => Expression::Not(self.term()?.into()),
            "(" => {
                let unclosed = "invalid expression; I was expecting to find a ')' somewhere but did not see one.";
                let inside = self.list()?;
                self.accept(&[")"]).then_some(inside).ok_or_else(|| Error::invalid(unclosed))?
            }
            ")" => return Err(Error::invalid(format!("expected an expression between '{after}' and ')'"))),
            name @ ("-o" | "-or" | "-a" | "-and" | ",") => {
                let message =
                    format!("invalid expression; you have used a binary operator '{name}' with nothing before it.");
                return Err(Error::invalid(message));
            }
            name if name.starts_with('-') => self.primary(name)?,
            _ => {
                let error = Error::invalid(format!("paths must precede expression: `{}'", word.as_bstr()));
                return Err(error.hint(format!("is the pattern after {after} in quotes?")));
            }
        };
        self.nesting -= 1;
        Ok(term)
    }

    fn primary(&mut self, name: &str) -> Result<Expression> {
        if self.option(name)? {
            return Ok(Expression::Test(Test::Always(true)));
        }
        if let Some(action) = self.action(name)? {
            self.acts |= !matches!(action, Action::Prune | Action::Quit);
            self.prunes |= matches!(action, Action::Prune);
            return Ok(Expression::Action(action));
        }
        self.test(name).map(Expression::Test)
    }

    /// Takes `name` if it is a setting for the whole search.
    fn option(&mut self, name: &str) -> Result<bool> {
        match name {
            "-maxdepth" => self.search.max_depth = self.depth()?,
            "-mindepth" => self.search.min_depth = self.depth()?,
            "-depth" | "-d" => (self.search.contents_first, self.asked_for_depth) = (true, true),
            "-xdev" | "-mount" => self.search.one_mount = true,
            "-follow" => self.search.follow = FollowLinks::Always,
            "-files0-from" if self.search.has_operands => {
                return Err(Error::invalid("file operands cannot be combined with -files0-from"));
            }
            "-files0-from" => self.search.starts = self.value().and_then(|file| read_list(self.cx, file, 0))?,
            "-daystart" => {
                let tomorrow = Timestamp::now()
                    .to_zoned_datetime(self.cx.time_zone())
                    .tomorrow()
                    .and_then(|day| day.start_of_day());
                self.origin = tomorrow.map_or(self.origin, |midnight| midnight.timestamp());
            }
            "-regextype" => {
                self.regex_syntax = match self.value()? {
                    b"emacs" | b"findutils-default" => None,
                    b"posix-basic" | b"posix-minimal-basic" | b"grep" | b"sed" | b"ed" => Some(Syntax::Basic),
                    b"posix-extended" | b"posix-egrep" | b"egrep" => Some(Syntax::Extended),
                    b"awk" | b"gnu-awk" | b"posix-awk" => Some(Syntax::Awk),
                    other => return Err(Error::invalid(format!("Unknown regular expression type {}", quoted(other)))),
                }
            }
            "-noleaf" | "-warn" | "-nowarn" | "-ignore_readdir_race" | "-noignore_readdir_race" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn depth(&mut self) -> Result<usize> {
        let value = self.value()?;
        let message =
            || format!("Expected a positive decimal integer argument to {}, but got {}", self.latest, quoted(value));
        value.to_str().ok().and_then(|digits| digits.parse().ok()).ok_or_else(|| Error::invalid(message()))
    }

    fn action(&mut self, name: &str) -> Result<Option<Action>> {
        let to_file = matches!(name, "-fprint" | "-fprint0" | "-fprintf" | "-fls");
        let file = to_file.then(|| self.output()).transpose()?.flatten();
        Ok(Some(match name {
            "-print" | "-fprint" => Action::Print(file, b'\n'),
            "-print0" | "-fprint0" => Action::Print(file, 0),
            "-printf" | "-fprintf" => Action::Format(file, self.value().and_then(|text| Format::parse(self.cx, text))?),
            "-ls" | "-fls" => Action::Format(file, Format::parse(self.cx, LISTING)?),
            "-delete" => {
                self.search.contents_first = true;
                Action::Delete
            }
            "-prune" => Action::Prune,
            "-quit" => Action::Quit,
            "-exec" | "-execdir" | "-ok" | "-okdir" => self.program(name)?,
            _ => return Ok(None),
        }))
    }

    /// Opens the file that the next word names, once however often it is named.
    fn output(&mut self) -> Result<Option<usize>> {
        let name = self.value()?;
        let files = &mut self.actions.files;
        if name != b"/dev/stdout" && files.iter().all(|(open, _)| open != name) {
            files.push((name.into(), self.cx.fs.create(name, WriteMode::Truncate).map_err(with_quoted_subject)?));
        }
        Ok(files.iter().position(|(open, _)| open == name))
    }

    fn program(&mut self, name: &str) -> Result<Action> {
        let (mut words, asks) = (Vec::<BString>::new(), name.starts_with("-ok"));
        let batch = loop {
            match self.value()? {
                b";" if words.is_empty() => return Err(self.invalid(b";")),
                b";" => break None,
                b"+" if !asks && words.pop_if(|last| last == "{}").is_some() => break Some(Batch::default()),
                word => words.push(word.into()),
            }
        };
        if batch.is_some() && words.iter().any(|word| word.contains_str("{}")) {
            return Err(Error::invalid(format!("Only one instance of {{}} is supported with {name} ... +")));
        }
        self.actions.programs.push(Program { words, in_folder: name.ends_with("dir"), asks, batch });
        Ok(Action::Run(self.actions.programs.len() - 1))
    }

    fn test(&mut self, name: &str) -> Result<Test> {
        let ignore_case = name.starts_with("-i");
        let pattern = |text| Pattern::with(text, glob::Options { ignore_case, ..Default::default() });
        Ok(match name {
            "-true" => Test::Always(true),
            "-false" | "-nouser" | "-nogroup" => Test::Always(false),
            "-name" | "-iname" => Test::Name(pattern(self.value()?)),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => Test::Path(pattern(self.value()?)),
            "-lname" | "-ilname" => Test::LinkText(pattern(self.value()?)),
            "-regex" | "-iregex" => self.regex(ignore_case)?,
            "-type" => Test::Kind(self.kinds()?),
            "-xtype" => Test::OtherKind(self.kinds()?, self.search.follow == FollowLinks::Always),
            "-size" => self.size()?,
            "-links" => Test::Links(self.value().and_then(|text| self.count(text))?),
            "-inum" => Test::Inode(self.value().and_then(|text| self.count(text))?),
            "-uid" | "-gid" => Test::Always(self.value().and_then(|text| self.count(text))?.admits(OWNER_ID)),
            "-user" | "-group" => Test::Always(self.value().map(|name| check_owner(self.cx, name).is_ok())?),
            "-empty" => Test::Empty,
            "-perm" => self.permissions()?,
            "-readable" => Test::Permits(Access::Read),
            "-writable" => Test::Permits(Access::Write),
            "-executable" => Test::Permits(Access::Execute),
            "-samefile" => Test::SameFile(self.reference()?),
            "-fstype" => Test::MountKind(self.value()?.into()),
            "-atime" | "-ctime" | "-mtime" => self.age(name.as_bytes()[1], DAY)?,
            "-amin" | "-cmin" | "-mmin" => self.age(name.as_bytes()[1], 60.0)?,
            "-newer" => self.newer(b'm', b'm')?,
            "-anewer" | "-cnewer" => self.newer(name.as_bytes()[1], b'm')?,
            _ => match name.strip_prefix("-newer").map(str::as_bytes) {
                Some(&[own, other]) => self.newer(own, other)?,
                _ => return Err(self.unknown()),
            },
        })
    }

    fn unknown(&self) -> Error {
        let error = Error::invalid(format!("unknown predicate `{}'", self.latest));
        let known = super::FIND.details.split([' ', ',', '.', '\n']).filter(|word| word.starts_with('-'));
        match nearest(self.latest, known) {
            Some(near) => error.hint(format!("did you mean {near}?")),
            None => error,
        }
    }

    fn regex(&mut self, ignore_case: bool) -> Result<Test> {
        let text = self.value()?;
        let pattern = if self.regex_syntax.is_some() { text.to_vec() } else { emacs_to_basic(text) };
        let options = regex::Options::new(self.regex_syntax.unwrap_or(Syntax::Basic)).ignore_case(ignore_case);
        Regex::new(&pattern, regex::Options { extent: regex::Extent::Whole, ..options }).map(Test::Regex)
    }

    fn kinds(&mut self) -> Result<String> {
        let text = self.value()?;
        match text.split_str(",").find(|kind| !matches!(kind, [b'f' | b'd' | b'l' | b'c' | b'b' | b'p' | b's'])) {
            Some(kind) => Err(Error::invalid(format!("Unknown argument to {}: {}", self.latest, kind.as_bstr()))),
            None => Ok(text.to_str_lossy().into_owned()),
        }
    }

    fn signed<T: std::str::FromStr>(&self, text: &[u8]) -> Result<(Ordering, T)> {
        let (order, digits) = match text {
            [b'+', digits @ ..] => (Ordering::Greater, digits),
            [b'-', digits @ ..] => (Ordering::Less, digits),
            _ => (Ordering::Equal, text),
        };
        Ok((order, digits.to_str().ok().and_then(|digits| digits.parse().ok()).ok_or_else(|| self.invalid(text))?))
    }

    fn count(&self, text: &[u8]) -> Result<Count> {
        self.signed(text).map(|(order, amount)| Count(order, amount))
    }

    fn size(&mut self) -> Result<Test> {
        let text = self.value()?;
        let (digits, unit) = match text {
            [digits @ .., b'c'] => (digits, 1),
            [digits @ .., b'w'] => (digits, 2),
            [digits @ .., b'b'] => (digits, 512),
            [digits @ .., b'k'] => (digits, 1 << 10),
            [digits @ .., b'M'] => (digits, 1 << 20),
            [digits @ .., b'G'] => (digits, 1 << 30),
            _ => (text, 512),
        };
        Ok(Test::Size(self.count(digits)?, unit))
    }

    fn permissions(&mut self) -> Result<Test> {
        let text = self.value()?;
        let sign = text.first().copied().filter(|sign| b"-/".contains(sign));
        let mode = ModeChange::parse(&text[usize::from(sign.is_some())..]);
        let mode = mode.ok_or_else(|| Error::invalid(format!("invalid mode {}", quoted(text))))?;
        Ok(Test::Permissions(mode.apply(0, false, 0), sign))
    }

    fn reference(&mut self) -> Result<Metadata> {
        let (file, fs) = (self.value()?, self.cx.fs);
        if self.search.follow == FollowLinks::Never { fs.lstat(file) } else { fs.stat(file) }
            .map_err(with_quoted_subject)
    }

    /// Days are rounded down and minutes up, so `-mtime 1` is one to two days old, and `-mmin 1` up to a minute.
    fn age(&mut self, letter: u8, unit: f64) -> Result<Test> {
        let (order, amount): (_, f64) = self.value().and_then(|text| self.signed(text))?;
        let ago = |units: f64| self.origin.as_nanosecond().saturating_sub((units * unit * 1e9) as i128);
        let oldest = if unit == DAY { amount + 1.0 } else { amount };
        let range = match order {
            Ordering::Less => ago(amount).saturating_add(1)..=i128::MAX,
            Ordering::Equal => ago(oldest).saturating_add(1)..=ago(oldest - 1.0),
            Ordering::Greater => i128::MIN..=ago(oldest),
        };
        Ok(Test::Time(clock(letter).ok_or_else(|| self.unknown())?, range))
    }

    fn newer(&mut self, own: u8, other: u8) -> Result<Test> {
        let (own, of_file) = clock(own).zip(clock(other)).ok_or_else(|| self.unknown())?;
        let moment = match other {
            b't' => time::parse(self.value()?, &Timestamp::now().to_zoned_datetime(self.cx.time_zone()))?,
            _ => of_file(&self.reference()?),
        };
        Ok(Test::Time(own, moment.as_nanosecond() + 1..=i128::MAX))
    }
}

fn simplest(mut parts: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    if parts.len() == 1 { parts.swap_remove(0) } else { join(parts) }
}

/// Emacs's syntax is the basic one, except that `+` and `?` are operators when they are bare.
fn emacs_to_basic(mut text: &[u8]) -> Vec<u8> {
    let mut basic = Vec::new();
    loop {
        let (kept, used): (&[u8], _) = match text {
            [] => return basic,
            [b'\\', b'+' | b'?' | b'{' | b'}', ..] => (&text[1..2], 2),
            [b'\\', _, ..] => (&text[..2], 2),
            [b'+', ..] => (b"\\+", 1),
            [b'?', ..] => (b"\\?", 1),
            [b'[', inside @ ..] => {
                let first = 1 + usize::from(inside.starts_with(b"^"));
                let end =
                    inside.iter().skip(first).position(|&byte| byte == b']').map_or(text.len(), |end| first + end + 2);
                (&text[..end], end)
            }
            _ => (&text[..1], 1),
        };
        basic.extend_from_slice(kept);
        text = &text[used..];
    }
}
