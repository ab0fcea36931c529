//! The options of `jq` and `yq`, and what they ask for.

use bstr::ByteSlice;

use super::json::{Palette, Style, parse_all, parse_one};
use super::printer::Printer;
use super::value::{Object, Str, Value};
use crate::command::{Args, Context, Opt, options};
use crate::error::{Error, Result};

options! {
    NULL_INPUT = Opt::flag('n', "null-input", "use null as the only input");
    RAW_INPUT = Opt::flag('R', "raw-input", "read each line as a string");
    SLURP = Opt::flag('s', "slurp", "read all the inputs into one array");
    COMPACT = Opt::flag('c', "compact-output", "print each value on one line");
    RAW = Opt::flag('r', "raw-output", "print strings without quotes");
    RAW_NUL = Opt::flag(Opt::LONG, "raw-output0", "the same, with NUL after each value");
    JOIN = Opt::flag('j', "join-output", "the same, with nothing after each value");
    ASCII = Opt::flag('a', "ascii-output", "escape characters beyond ASCII");
    SORT_KEYS = Opt::flag('S', "sort-keys", "print the members of objects in order");
    COLOR = Opt::flag('C', "color-output", "always use colour");
    MONOCHROME = Opt::flag('M', "monochrome-output", "never use colour");
    TAB = Opt::flag(Opt::LONG, "tab", "indent with tabs");
    INDENT = Opt::value('I', "indent", "N", "indent with N spaces, up to 7");
    UNBUFFERED = Opt::flag(Opt::LONG, "unbuffered", "flush after each value");
    STREAM = Opt::flag(Opt::LONG, "stream", "read the input as [path, leaf] events");
    STREAM_ERRORS = Opt::flag(Opt::LONG, "stream-errors", "the same, with parse errors as events");
    SEQUENCE = Opt::flag(Opt::LONG, "seq", "read and write application/json-seq");
    FROM_FILE = Opt::flag('f', "from-file", "take the first operand as a file that holds the filter");
    LIBRARY = Opt::value('L', "library-path", "FOLDER", "look for modules in FOLDER");
    ARG = Opt::pair("arg", "NAME TEXT", "set $NAME to a string");
    ARG_JSON = Opt::pair("argjson", "NAME JSON", "set $NAME to a value");
    SLURP_FILE = Opt::pair("slurpfile", "NAME FILE", "set $NAME to an array of the values in FILE");
    RAW_FILE = Opt::pair("rawfile", "NAME FILE", "set $NAME to the text of FILE");
    ARGS = Opt::flag(Opt::LONG, "args", "put the operands that follow in $ARGS.positional");
    JSON_ARGS = Opt::flag(Opt::LONG, "jsonargs", "the same, as values");
    EXIT_STATUS = Opt::flag('e', "exit-status", "fail if the last output is false or null, or if there is none");
    VERSION = Opt::flag('V', "version", "print the version of jq that is matched");
    HELP = Opt::flag('h', "", "print this help");
}

/// What the operands and the options that name values come to.
pub struct Request<'a> {
    pub filter: String,
    /// Where the filter is, for finding modules beside it.
    pub filter_file: Option<&'a [u8]>,
    pub files: Vec<&'a [u8]>,
    pub named: Object,
    pub positional: Vec<Value>,
}

impl<'a> Request<'a> {
    /// The first `skipped` operands are not looked at.
    pub fn new(cx: &Context, args: &Args<'a>, skipped: usize) -> Result<Self> {
        let mut request = Request {
            filter: ".".to_owned(),
            filter_file: None,
            files: Vec::new(),
            named: named(cx, args)?,
            positional: Vec::new(),
        };
        for (position, &operand) in args.operands().iter().enumerate().skip(skipped) {
            let mode =
                args.given().iter().rfind(|given| given.position <= position && [ARGS, JSON_ARGS].contains(given.opt));
            match mode {
                _ if position == skipped && args.has(&FROM_FILE) => {
                    let text =
                        cx.fs.read(operand).map_err(|error| error.about([b"Could not open ", operand].concat()))?;
                    (request.filter, request.filter_file) = (text.to_str_lossy().into_owned(), Some(operand));
                }
                _ if position == skipped => request.filter = operand.to_str_lossy().into_owned(),
                Some(mode) if *mode.opt == ARGS => request.positional.push(Str::lossy(operand).into()),
                Some(_) => request.positional.push(json_argument(operand, "jsonargs")?),
                None => request.files.push(operand),
            }
        }
        Ok(request)
    }
}

fn json_argument(text: &[u8], option: &str) -> Result<Value> {
    parse_one(text).map_err(|_| Error::usage(format!("invalid JSON text passed to --{option}")))
}

fn named(cx: &Context, args: &Args) -> Result<Object> {
    let mut named = Object::default();
    for given in args.given() {
        let Some((name, text)) = given.value.map(Str::lossy).zip(given.second) else { continue };
        let subject = || format!("Bad JSON in --{} {name} {}", given.opt.long, text.as_bstr());
        let read = || cx.fs.read(text).map_err(|error| error.about(subject()));
        let value = match given.opt.long {
            "arg" => Str::lossy(text).into(),
            "argjson" => json_argument(text, "argjson")?,
            "rawfile" => Str::lossy(&read()?).into(),
            _ => parse_all(&read()?).map_err(|why| Error::invalid(why).about(subject()))?.into(),
        };
        if named.get(&name).is_none() {
            named.insert(name, value);
        }
    }
    Ok(named)
}

pub fn printer(cx: &mut Context, args: &Args) -> Result<Printer> {
    let indent = match args.last_of(&[COMPACT, TAB, INDENT]).map(|given| given.opt) {
        None => Some("  "),
        Some(option) if *option == COMPACT => None,
        Some(option) if *option == TAB => Some("\t"),
        Some(_) => match args.value(&INDENT).map(|count| count.strip_prefix(b"=").unwrap_or(count)) {
            Some(b"-1") => Some("\t"),
            Some(b"0") if cx.command.name == "yq" => None,
            Some(&[digit @ b'0'..=b'7']) => Some(&"       "[..usize::from(digit - b'0')]),
            _ => return Err(Error::usage("--indent takes a number between -1 and 7")),
        },
    };
    let mut palette = (!args.has(&MONOCHROME) && (args.has(&COLOR) || cx.wants_color())).then(Palette::default);
    if let Some(palette) = &mut palette
        && cx.env("JQ_COLORS").is_some_and(|list| !palette.set(&list.to_str_lossy()))
    {
        cx.write_stderr(b"Failed to set $JQ_COLORS\n")?;
    }
    let ending: &[u8] = if args.has(&JOIN) { b"" } else { b"\n" };
    Ok(Printer {
        style: Style { indent, sort_keys: args.has(&SORT_KEYS), ascii: args.has(&ASCII), palette },
        raw: args.last_of(&[RAW, RAW_NUL, JOIN]).is_some(),
        prefix: if args.has(&SEQUENCE) { b"\x1e" } else { b"" },
        ending: if args.has(&RAW_NUL) { b"\0" } else { ending },
    })
}
