//! The tree as text, laid out as bash does for `declare -f`, `jobs` and `BASH_COMMAND`.

use bstr::ByteSlice;

use super::word::Mode;
use super::*;
use crate::text::quote;

/// A function's definition.
pub fn function(name: &Name, body: &Command) -> Vec<u8> {
    let mut printer = Printer { in_function: true, ..Printer::default() };
    printer.function(name, body);
    printer.finish()
}

pub fn statement(statement: &Statement) -> Vec<u8> {
    let mut printer = Printer::default();
    printer.statement(statement);
    printer.out
}

/// A command, but of a `for`, `select` or `case` only what comes before the body.
pub fn heading(command: &Command) -> Vec<u8> {
    let mut printer = Printer::default();
    match &command.kind {
        Kind::For(each) => _ = printer.put("for ").items(each),
        Kind::Select(each) => _ = printer.put("select ").items(each),
        Kind::Case { subject, .. } => _ = printer.put("case ").put(&subject.source).put(" in"),
        _ => printer.command(command),
    }
    printer.finish()
}

pub fn assignment(assignment: &Assignment) -> Vec<u8> {
    let (source, value) = (&assignment.source, &assignment.value);
    [&source[..source.len() - value.source.len()], &word(value)].concat()
}

fn word(word: &Word) -> Vec<u8> {
    let (Some(elements), Some(open)) = (word.array(), word.source.find_byte(b'(')) else {
        return respell(&word.source);
    };
    if word.parts.len() > 2 || word.source[..open].contains(&b'$') {
        return word.source.to_vec();
    }
    let element = |Element { key, append, value }: &Element| {
        let key = key.as_ref().map(|key| [&b"["[..], &key.source, if *append { b"]+=" } else { b"]=" }].concat());
        [key.unwrap_or_default(), respell(&value.source)].concat()
    };
    [&word.source[..=open], &bstr::join(" ", elements.iter().map(element)), b")"].concat()
}

/// A word's text, with `$'…'` decoded and the commands of one-line substitutions laid out.
fn respell(source: &[u8]) -> Vec<u8> {
    if !source.contains(&b'(') && !source.contains_str("$'") {
        return source.to_vec();
    }
    let mut parser = Parser::new(source, 1);
    (parser.extglob, parser.respelled) = (true, Some(Vec::new()));
    let read = parser.parts(Mode::Word).is_ok();
    let (mut printer, mut done) = (Printer::default(), 0);
    for (range, part) in parser.respelled.into_iter().flatten().filter(|_| read) {
        if range.start < done || source[range.clone()].contains(&b'\n') {
            continue;
        }
        printer.put(&source[done..range.start]);
        done = range.end;
        match part {
            Part::Command(list) | Part::Process { body: list, .. } => {
                let commands = std::mem::take(&mut Printer::default().list(&list).out);
                let gap = if commands.starts_with(b"(") { " " } else { "" };
                printer.put(&source[range][..2]).put(gap).put(commands).put(")")
            }
            Part::Quoted(text) => printer.put(quote::single(&text)),
            _ => printer.put(&source[range]),
        };
    }
    printer.put(&source[done..]);
    printer.out
}

#[derive(Default)]
struct Printer {
    out: Vec<u8>,
    indent: usize,
    in_function: bool,
    /// Here-documents to print once the line ends.
    documents: Vec<u8>,
}

impl Printer {
    fn finish(mut self) -> Vec<u8> {
        self.flush_documents();
        self.out
    }

    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    fn flush_documents(&mut self) -> bool {
        let documents = std::mem::take(&mut self.documents);
        if !documents.is_empty() {
            self.put("\n").put(&documents);
        }
        !documents.is_empty()
    }

    fn newline(&mut self) -> &mut Self {
        self.flush_documents();
        let indent = " ".repeat(self.indent);
        self.put("\n").put(indent)
    }

    fn semicolon(&mut self) -> &mut Self {
        if self.flush_documents() || self.out.ends_with(b" &") { self } else { self.put(";") }
    }

    fn words<'a>(&mut self, words: impl IntoIterator<Item = &'a Text>, between: &str) -> &mut Self {
        self.put(bstr::join(between, words))
    }

    fn list(&mut self, list: &List) -> &mut Self {
        for (index, statement) in list.iter().enumerate() {
            match index.checked_sub(1) {
                None => &mut *self,
                Some(before) if list[before].background => self.put(" "),
                Some(_) if self.in_function => self.semicolon().newline(),
                Some(_) => self.semicolon().put(" "),
            };
            self.statement(statement);
            self.put(if statement.background { " &" } else { "" });
        }
        self
    }

    /// `list` on lines of its own, one step further in.
    fn block(&mut self, list: &List) -> &mut Self {
        self.indent += 4;
        self.newline().list(list);
        self.indent -= 4;
        self
    }

    fn statement(&mut self, statement: &Statement) {
        self.pipeline(&statement.first);
        for (and, pipeline) in &statement.rest {
            self.put(if *and { " && " } else { " || " }).pipeline(pipeline);
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.put(pipeline.timed.map_or("", |timing| if timing == Timing::Posix { "time -p " } else { "time " }));
        self.put(if pipeline.negated { "! " } else { "" });
        for (index, command) in pipeline.commands.iter().enumerate() {
            self.put(if index > 0 { " | " } else { "" }).command(command);
        }
    }

    fn command(&mut self, command: &Command) {
        let start = self.out.len();
        with_stack(self.indent / 4, || self.kind(&command.kind));
        for redirect in &command.redirects {
            self.put(if self.out.len() > start { " " } else { "" }).redirect(redirect);
        }
    }

    fn kind(&mut self, kind: &Kind) {
        match kind {
            Kind::Simple { assignments, words } => {
                self.put(bstr::join(" ", assignments.iter().map(assignment).chain(words.iter().map(word))))
            }
            Kind::Group(list) if self.in_function => self.put("{ ").block(list).newline().put("}"),
            Kind::Group(list) => self.put("{ ").list(list).semicolon().put(" }"),
            Kind::Subshell(list) => self.put("( ").list(list).put(" )"),
            Kind::If { branches, otherwise } => self.conditional(branches, otherwise.as_ref()),
            Kind::While { until, condition, body } => {
                self.put(if *until { "until " } else { "while " }).list(condition).semicolon().put(" ").body(body)
            }
            Kind::For(each) => self.put("for ").each(each),
            Kind::Select(each) => self.put("select ").each(each),
            Kind::ArithmeticFor { header, body } => {
                let clauses = header.iter().map(|clause| &clause.word.source);
                self.put("for ((").put(bstr::join("; ", clauses)).put("))").newline().body(body)
            }
            Kind::Case { subject, arms } => self.put("case ").put(&subject.source).put(" in ").arms(arms),
            Kind::Arithmetic(expression) => self.put("((").put(&expression.word.source).put("))"),
            Kind::Condition(condition) => self.put("[[ ").condition(condition).put(" ]]"),
            Kind::Function { name, body } => self.put("function ").function(name, body),
            Kind::Coprocess { name, body } => {
                self.put("coproc ");
                if !matches!(body.kind, Kind::Simple { .. }) {
                    self.put(name.text()).put(" ");
                }
                self.command(body);
                self
            }
        };
    }

    fn function(&mut self, name: &Name, body: &Command) -> &mut Self {
        let outer = std::mem::replace(&mut self.in_function, true);
        self.put(name.text()).put(" () ").newline();
        if matches!(body.kind, Kind::Group(_)) {
            self.command(body);
        } else {
            self.indent += 4;
            self.put("{ ").newline().command(body);
            self.indent -= 4;
            self.newline().put("}");
        }
        self.in_function = outer;
        self
    }

    fn body(&mut self, body: &List) -> &mut Self {
        self.put("do").block(body).semicolon().newline().put("done")
    }

    fn each(&mut self, each: &Each) -> &mut Self {
        self.items(each).put(";").newline().body(&each.body)
    }

    fn items(&mut self, each: &Each) -> &mut Self {
        self.put(each.name.text()).put(" in ");
        match &each.words {
            Some(words) => self.put(bstr::join(" ", words.iter().map(word))),
            None => self.put("\"$@\""),
        }
    }

    /// bash shows each `elif` as an `if` inside an `else`.
    fn conditional(&mut self, branches: &[(List, List)], otherwise: Option<&List>) -> &mut Self {
        for (index, (condition, body)) in branches.iter().enumerate() {
            if index > 0 {
                self.newline().put("else").indent += 4;
                self.newline();
            }
            self.put("if ").list(condition).semicolon().put(" then").block(body).semicolon();
        }
        if let Some(body) = otherwise {
            self.newline().put("else").block(body).semicolon();
        }
        for _ in 1..branches.len() {
            self.newline().put("fi;").indent -= 4;
        }
        self.newline().put("fi")
    }

    fn arms(&mut self, arms: &[Arm]) -> &mut Self {
        self.indent += 4;
        for arm in arms {
            self.newline().words(arm.patterns.iter().map(|pattern| &pattern.word.source), " | ").put(")");
            if arm.body.is_empty() {
                self.put("\n")
            } else {
                self.block(&arm.body)
            };
            self.newline().put(match arm.end {
                ArmEnd::Stop => ";;",
                ArmEnd::FallThrough => ";&",
                ArmEnd::KeepTesting => ";;&",
            });
        }
        self.indent -= 4;
        self.newline().put("esac")
    }

    fn condition(&mut self, condition: &Condition) -> &mut Self {
        match condition {
            Condition::Any(operands) | Condition::All(operands) => {
                let between = if matches!(condition, Condition::Any(_)) { " || " } else { " && " };
                for (index, operand) in operands.iter().enumerate() {
                    self.put(if index > 0 { between } else { "" }).condition(operand);
                }
                self
            }
            Condition::Not(inner) => self.put("! ").condition(inner),
            Condition::Parenthesized(inner) => self.put("( ").condition(inner).put(" )"),
            Condition::Unary(letter, word) => self.put([b'-', *letter, b' ']).put(&word.source),
            Condition::Binary(left, operator, right) => self.words([&left.source, operator, &right.word.source], " "),
        }
    }

    fn redirect(&mut self, redirect: &Redirect) {
        let duplicates = redirect.operator.ends_with('&');
        match &redirect.descriptor {
            Descriptor::Number(number) if !duplicates && *number == u32::from(redirect.operator.starts_with('>')) => {
                &mut *self
            }
            Descriptor::Number(number) => self.put(Text::number(*number)),
            Descriptor::Variable(name) => self.put("{").put(name).put("}"),
            Descriptor::Default
                if duplicates && redirect.target.source.iter().all(|byte| b"0123456789-".contains(byte)) =>
            {
                self.put(if redirect.operator == "<&" { "0" } else { "1" })
            }
            Descriptor::Default => self,
        };
        self.put(redirect.operator);
        let Some(body) = redirect.document.as_ref().and_then(|document| document.get()) else {
            self.put(if duplicates { "" } else { " " }).put(word(&redirect.target));
            return;
        };
        let delimiter = command::unquote(&redirect.target.source);
        let quote = if delimiter == redirect.target.source { "" } else { "'" };
        self.put(quote).put(&delimiter).put(quote);
        self.documents.extend([&body.source[..], &delimiter, b"\n"].concat());
    }
}
