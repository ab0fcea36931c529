//! `getopt`, as util-linux has it: puts a script's options in a plain order, quoted for `eval set --`.

use bstr::{BStr, ByteSlice};

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};

pub const GETOPT: Command = Command::new("getopt", "put a script's options in order", run)
    .options(&[ONE_DASH, LONG, NAME, SHORT, QUIET, NO_OUTPUT, SHELL, TEST, UNQUOTED])
    .operands("[LETTERS] [--] [ARG]...")
    .parsing(Parsing::OptionsFirst)
    .failure(2)
    .details("A letter or a name followed by : takes a value, and with :: takes one only if it is attached.");

const LONG: Opt = Opt::value('l', "longoptions", "NAMES", "the long options, with commas");
const NAME: Opt = Opt::value('n', "name", "NAME", "the name in messages");
const SHORT: Opt = Opt::value('o', "options", "LETTERS", "the short options; a first + stops at the first operand");
const QUIET: Opt = Opt::flag('q', "quiet", "print no messages");
const NO_OUTPUT: Opt = Opt::flag('Q', "quiet-output", "only check the words");
const ONE_DASH: Opt = Opt::flag('a', "alternative", "let long options have one dash");
const SHELL: Opt = Opt::value('s', "shell", "NAME", "quote for sh or bash, which is the same");
const TEST: Opt = Opt::flag('T', "test", "give status 4, which says that long options work");
const UNQUOTED: Opt = Opt::flag('u', "unquoted", "do not quote");

/// An option's name, and the number of colons after it.
type Rule<'a> = (&'a [u8], usize);

struct Parser<'a> {
    words: std::slice::Iter<'a, &'a [u8]>,
    quoted: bool,
    line: Vec<u8>,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    if args.has(&TEST) {
        return Ok(4);
    }
    args.choice(&SHELL, &[("sh", ()), ("bash", ())])?;
    let (letters, words) = match args.value(&SHORT) {
        Some(letters) => (letters, args.operands()),
        None => args
            .operands()
            .split_first()
            .map(|(first, rest)| (*first, rest))
            .ok_or(Error::usage("missing optstring"))?,
    };
    let names = args.values(&LONG).flat_map(|list| list.fields_with(|c| c == ',' || c.is_whitespace()));
    let rules: Vec<Rule> = names
        .map(|name| name.split_at(name.find_byte(b':').unwrap_or(name.len())))
        .map(|(name, colons)| (name, colons.len()))
        .collect();
    let is_old_form = args.words().first().is_some_and(|first| !first.starts_with(b"-"));
    let mut parser = Parser { words: words.iter(), quoted: !is_old_form && !args.has(&UNQUOTED), line: Vec::new() };
    let (mut operands, mut status) = (Vec::new(), 0);
    while let Some(&word) = parser.words.next() {
        let problems = match word {
            b"--" => break,
            [b'-', b'-', long @ ..] => Vec::from_iter(parser.long(long, &rules).err()),
            [b'-', long @ ..] if args.has(&ONE_DASH) && is_long(long, letters, &rules) => {
                Vec::from_iter(parser.long(long, &rules).err())
            }
            [b'-', group @ ..] if !group.is_empty() => parser.short(group, letters),
            _ => {
                operands.push(word);
                if letters.starts_with(b"+") { break } else { continue }
            }
        };
        for problem in problems {
            status = 1;
            if !args.has(&QUIET) && !letters.starts_with(b":") {
                cx.write_stderr(
                    format!("{}: {problem}\n", args.value(&NAME).unwrap_or(b"getopt").as_bstr()).as_bytes(),
                )?;
            }
        }
    }
    parser.line.extend(b" --");
    operands.iter().chain(parser.words.clone()).for_each(|operand| parser.push_value(operand));
    if args.has(&NO_OUTPUT) { Ok(status) } else { cx.out.line(&parser.line).map(|()| status) }
}

/// Whether what follows a single dash starts a long option's name, and is no short option.
fn is_long(word: &[u8], letters: &[u8], rules: &[Rule]) -> bool {
    let typed = word.split_str("=").next().unwrap_or_default();
    let is_short = matches!(word, [letter] if letters.contains(letter));
    !typed.is_empty() && !is_short && rules.iter().any(|(name, _)| name.starts_with(typed))
}

impl<'a> Parser<'a> {
    fn long(&mut self, word: &'a [u8], rules: &[Rule]) -> Result<(), String> {
        let (typed, attached) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
        let starts: Vec<&Rule> = rules.iter().filter(|(name, _)| name.starts_with(typed)).collect();
        let (name, colons) = match (starts.iter().find(|(name, _)| *name == typed), &starts[..]) {
            (Some(rule), _) | (None, [rule]) => **rule,
            (None, []) => return Err(format!("unrecognized option '--{}'", word.as_bstr())),
            _ => return Err(format!("option '--{}' is ambiguous", word.as_bstr())),
        };
        let option = [b"--", name].concat();
        self.push(&option, colons, attached).ok_or_else(|| {
            let fault = if colons == 0 { "doesn't allow" } else { "requires" };
            format!("option '{}' {fault} an argument", BStr::new(&option))
        })
    }

    fn short(&mut self, mut group: &'a [u8], letters: &[u8]) -> Vec<String> {
        let mut problems = Vec::new();
        while let Some((&letter, rest)) = group.split_first() {
            group = rest;
            let Some(at) = letters.find_byte(letter).filter(|_| !b":+".contains(&letter)) else {
                problems.push(format!("invalid option -- '{}'", char::from(letter)));
                continue;
            };
            let colons = letters[at + 1..].iter().take_while(|&&byte| byte == b':').count();
            let attached = (colons > 0 && !group.is_empty()).then(|| std::mem::take(&mut group));
            if self.push(&[b'-', letter], colons, attached).is_none() {
                problems.push(format!("option requires an argument -- '{}'", char::from(letter)));
            }
        }
        problems
    }

    /// Adds an option, unless it has a value that it must not have, or lacks one that it must.
    fn push(&mut self, option: &[u8], colons: usize, attached: Option<&'a [u8]>) -> Option<()> {
        let value = match (colons, attached) {
            (0, Some(_)) => return None,
            (0, None) => None,
            (1, None) => Some(*self.words.next()?),
            _ => Some(attached.unwrap_or_default()),
        };
        self.line.extend([b" ", option].concat());
        value.into_iter().for_each(|value| self.push_value(value));
        Some(())
    }

    fn push_value(&mut self, value: &[u8]) {
        self.line.push(b' ');
        self.line.extend(if self.quoted { crate::text::quote::single(value) } else { value.to_vec() });
    }
}
