//! `yq`: jq's filters on YAML and TOML.
//!
//! Two programs have this name. As in the one that wraps jq, the output is JSON unless `-y` is given. After `eval`, as
//! in the other, it is YAML with bare strings.

mod toml;
mod yaml;

use bstr::ByteSlice;

use super::eval::{Outcome, Stop};
use super::inputs::{Decoder, Inputs};
use super::json::parse_all;
use super::options::{self, Request};
use super::printer::Printer;
use super::runner::{Destination, Runner};
use super::value::Value;
use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::stream::Limit;
use crate::text::saved::Form;

pub const YQ: Command = Command::new("yq", "filter YAML and TOML with jq's language", run)
    .operands("[eval] FILTER [FILE]...")
    .options(&OPTIONS)
    .parsing(Parsing::Filter)
    .failure(2)
    .details("The output is JSON, or YAML after `eval`. With -i, each file keeps its own format and its comments.");

const YAML: Opt = Opt::flag('y', "yaml-output", "print YAML").or_short('Y').or_long("yml-output");
const PRETTY: Opt = Opt::flag('P', "prettyPrint", "print YAML, with bare strings");
const TOML: Opt = Opt::flag('t', "toml-output", "print TOML");
const OUTPUT: Opt = Opt::value('o', "output-format", "FORMAT", "print json, yaml or toml");
const INPUT: Opt = Opt::value('p', "input-format", "FORMAT", "read json, yaml or toml; by default, the name decides");
const IN_PLACE: Opt = Opt::flag('i', "in-place", "change the files").or_long("inplace");
const NO_SEPARATOR: Opt = Opt::flag('N', "no-doc", "print no --- between documents");
const OWN: &[Opt] = &[YAML, PRETTY, TOML, OUTPUT, INPUT, IN_PLACE, NO_SEPARATOR];

const OPTIONS: [Opt; OWN.len() + options::OPTIONS.len()] = {
    let (mut all, mut next) = ([YAML; OWN.len() + options::OPTIONS.len()], 0);
    while next < all.len() {
        all[next] = if next < OWN.len() { OWN[next] } else { options::OPTIONS[next - OWN.len()] };
        next += 1;
    }
    all
};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Yaml,
    Toml,
}

impl Format {
    fn from_option(args: &Args, option: &Opt) -> Result<Option<Format>> {
        let parse = |name: &[u8]| match name.strip_prefix(b"=").unwrap_or(name) {
            b"json" | b"j" => Ok(Format::Json),
            b"yaml" | b"yml" | b"y" => Ok(Format::Yaml),
            b"toml" => Ok(Format::Toml),
            other => Err(Error::usage(format!("unknown format '{}'", other.as_bstr())).hint("valid: json, yaml, toml")),
        };
        args.value(option).map(parse).transpose()
    }
}

struct Document {
    format: Format,
    text: String,
    form: Form,
    values: Vec<Value>,
}

fn load(cx: &Context, args: &Args, file: &[u8]) -> Result<Document> {
    let by_name = if file.ends_with(b".toml") {
        Format::Toml
    } else if file.ends_with(b".json") {
        Format::Json
    } else {
        Format::Yaml
    };
    let format = Format::from_option(args, &INPUT)?.unwrap_or(by_name);
    let (text, form) = Form::read(&cx.open(file)?.read_all()?).map_err(|error| error.about(file))?;
    let values = match format {
        Format::Json => parse_all(text.as_bytes()).map_err(Error::invalid),
        Format::Yaml => yaml::read(&text),
        Format::Toml => toml::read(&text),
    };
    Ok(Document { format, values: values.map_err(|error| error.about(file))?, text, form })
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    if let Some(status) = super::describe_self(cx, args)? {
        return Ok(status);
    }
    if args.last_of(&[options::RAW_INPUT, options::STREAM, options::STREAM_ERRORS, options::SEQUENCE]).is_some() {
        return Err(Error::usage("-R, --stream and --seq are only for jq"));
    }
    let has_verb = matches!(args.operands().first(), Some(&(b"eval" | b"e")));
    let (mut request, mut printer) = (Request::new(cx, args, has_verb.into())?, options::printer(cx, args)?);
    if let Some(&only) = args.operands().last().filter(|_| request.files.is_empty())
        && request.filter.as_bytes() == only
        && cx.fs.stat(only).is_ok_and(|metadata| metadata.is_file())
    {
        (request.filter, request.files) = (".".to_owned(), vec![only]);
    }
    let is_bare = has_verb || args.has(&PRETTY) || args.has(&OUTPUT);
    let usual = if args.has(&TOML) { Some(Format::Toml) } else { (args.has(&YAML) || is_bare).then_some(Format::Yaml) };
    let format = Format::from_option(args, &OUTPUT)?.or(usual).unwrap_or(Format::Json);
    if args.has(&IN_PLACE) {
        printer.style.palette = None;
        request.files.iter().try_for_each(|file| cx.fs.refresh(file))?;
        return edit_files(cx, args, &request, &printer);
    }
    let mut inputs = Inputs::new(&[], Decoder::Lines);
    let reads_stdin = request.files.is_empty() && !args.has(&options::NULL_INPUT);
    for file in request.files.iter().copied().chain(reads_stdin.then_some(&b"-"[..])) {
        inputs.ready.extend(load(cx, args, file)?.values);
    }
    let mut follows_another = false;
    let mut print = |value: Value, out: &mut crate::stream::Output| match &value {
        _ if format == Format::Toml && value.is_container() => Ok(out.write(&toml::edit("", &value)?)?),
        Value::String(text) if is_bare || printer.raw || format == Format::Toml => Ok(out.line(text)?),
        _ => {
            let separates = std::mem::replace(&mut follows_another, true) && (!is_bare || value.is_container());
            out.write(if separates && !args.has(&NO_SEPARATOR) { b"---\n" } else { b"" })?;
            yaml::write(&value, 0, out.buffer())
        }
    };
    let destination = if format == Format::Json { Destination::Json(&printer) } else { Destination::Other(&mut print) };
    Runner::new(cx, args, &request, inputs).run(destination)
}

fn edit_files<'w>(cx: &mut Context, args: &Args<'w>, request: &Request<'w>, printer: &Printer) -> Result<Status> {
    if request.files.is_empty() {
        return Err(Error::usage("-i needs a file"));
    }
    for &file in &request.files {
        let (mut document, mut inputs, mut results) =
            (load(cx, args, file)?, Inputs::new(&[], Decoder::Lines), Vec::new());
        inputs.ready.extend(if document.values.is_empty() {
            vec![Value::Null]
        } else {
            std::mem::take(&mut document.values)
        });
        let mut keep = |value, _: &mut crate::stream::Output| {
            results.push(value);
            Ok(Limit::Memory.check(results.len() * size_of::<Value>())?)
        };
        match Runner::new(cx, args, request, inputs).run(Destination::Other(&mut keep))? {
            0 => {}
            status => return Ok(status),
        }
        let text = rewrite(&document, &results, printer).map_err(|stop| match *stop {
            Stop::Fatal(error) => error.about(file),
            Stop::Error(Value::String(problem)) => Error::invalid(problem.to_string()).about(file),
            _ => crate::Code::Internal.into(),
        })?;
        cx.fs.write(file, &document.form.write(&text.to_str_lossy()))?;
    }
    Ok(0)
}

fn rewrite(document: &Document, values: &[Value], printer: &Printer) -> Outcome<Vec<u8>> {
    match (document.format, values) {
        (_, []) => Err(super::eval::error("the filter gave nothing, so the file is left as it was")),
        (Format::Yaml, _) => yaml::edit(&document.text, values),
        (Format::Toml, [only]) => toml::edit(&document.text, only),
        (Format::Toml, _) => Err(super::eval::error("a TOML file holds one document")),
        (Format::Json, _) => {
            let (mut text, check_size) = (Vec::new(), &mut |text: &mut Vec<u8>| Ok(Limit::String.check(text.len())?));
            values.iter().try_for_each(|value| printer.print(value, &mut text, check_size)).map(|()| text)
        }
    }
}
