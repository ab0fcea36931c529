//! Compound commands and function definitions.

use std::sync::Arc;

use super::command::Until;
use super::grammar::Pieces;
use super::parser::{Parser, Result};
use super::word::Mode;
use super::*;

impl Parser<'_> {
    /// The compound command that starts here, if one does.
    pub(super) fn compound(&mut self) -> Result<Option<Kind>> {
        let opener = if self.operator() == Some("(") { Some("(") } else { self.keyword() };
        let Some(opener) = opener.filter(|opener| *opener != "time") else { return Ok(None) };
        self.nested(|parser| parser.opened_by(opener)).map(Some)
    }

    fn opened_by(&mut self, opener: &'static str) -> Result<Kind> {
        match opener {
            "if" => return self.by_grammar(opener, &["then", "elif", "else"], "fi"),
            "while" | "until" => return self.by_grammar(opener, &["do"], "done"),
            "!" => return Err(self.unexpected()),
            _ => self.at += opener.len(),
        }
        match opener {
            "(" => match self.double_parentheses()? {
                Some(expression) => Ok(Kind::Arithmetic(expression)),
                None => self.body(")").map(Kind::Subshell),
            },
            "{" => self.body("}").map(Kind::Group),
            "[[" => self.condition().map(Kind::Condition),
            "for" => self.for_loop(),
            "select" => self.each().map(Kind::Select),
            "case" => self.case(),
            "coproc" => self.coprocess(),
            "function" => {
                let name = self.word()?.source;
                self.function(name)
            }
            _ => {
                self.at -= opener.len();
                Err(self.unexpected())
            }
        }
    }

    fn by_grammar(
        &mut self,
        opener: &'static str,
        dividers: &'static [&'static str],
        closer: &'static str,
    ) -> Result<Kind> {
        let mut pieces = Pieces::default();
        self.keyword_piece(opener, &mut pieces);
        self.scan(&mut pieces, Until::Past(dividers))?;
        if self.keyword() == Some(closer) {
            self.keyword_piece(closer, &mut pieces);
        }
        self.lower_compound(pieces)
    }

    /// At least one command, and then `closer`.
    fn body(&mut self, closer: &str) -> Result<List> {
        let list = self.list(Until::Closer)?;
        let closed = !list.is_empty() && if closer == ")" { self.eat(closer) } else { self.eat_word(closer) };
        if closed { Ok(list) } else { Err(self.unexpected()) }
    }

    fn loop_body(&mut self) -> Result<List> {
        self.skip_blanks();
        if self.operator() == Some(";") {
            self.at += 1;
        }
        self.skip_lines();
        if self.eat_word("do") {
            self.body("done")
        } else if self.eat_word("{") {
            self.body("}")
        } else {
            Err(self.unexpected())
        }
    }

    fn for_loop(&mut self) -> Result<Kind> {
        self.skip_blanks();
        if !self.eat("((") {
            return self.each().map(Kind::For);
        }
        let mut clause = |end: &str| {
            while self.eat(" ") || self.eat("\t") {}
            let mut expression = self.arithmetic(Mode::Arithmetic(b';'))?;
            if expression.word.source.trim_ascii().is_empty() {
                expression = Arithmetic::new(Word::quoted("1".into()), self.depth);
            }
            if self.eat(end) {
                Ok(expression)
            } else {
                Err(self.error("syntax error: arithmetic expression required".into()))
            }
        };
        let header = Box::new([clause(";")?, clause(";")?, clause("))")?]);
        Ok(Kind::ArithmeticFor { header, body: self.loop_body()? })
    }

    fn each(&mut self) -> Result<Each> {
        let name = Name::new(self.word()?.source);
        self.skip_lines();
        let mut words = self.eat_word("in").then(Vec::new);
        while let Some(words) = &mut words {
            self.skip_blanks();
            if self.operator().is_some() || self.peek().is_none() {
                break;
            }
            words.push(self.word()?);
        }
        Ok(Each { name, words, body: self.loop_body()? })
    }

    fn case(&mut self) -> Result<Kind> {
        let subject = self.plain_word()?;
        self.skip_lines();
        if !self.eat_word("in") {
            return Err(self.unexpected());
        }
        let mut arms = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_word("esac") {
                return Ok(Kind::Case { subject, arms });
            }
            if self.peek().is_none() {
                return Err(self.unexpected());
            }
            arms.push(self.arm()?);
        }
    }

    fn arm(&mut self) -> Result<Arm> {
        self.eat("(");
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.eat("|") {
            patterns.push(self.plain_word()?.into());
            self.skip_blanks();
        }
        if !self.eat(")") {
            return Err(self.unexpected_in_line());
        }
        let body = self.list(Until::Closer)?;
        let end = if self.eat(";;&") {
            ArmEnd::KeepTesting
        } else if self.eat(";&") {
            ArmEnd::FallThrough
        } else if self.eat(";;") || self.keyword() == Some("esac") {
            ArmEnd::Stop
        } else {
            return Err(self.unexpected());
        };
        Ok(Arm { patterns, body, end })
    }

    /// What follows a function's name.
    pub(super) fn function(&mut self, name: Text) -> Result<Kind> {
        self.skip_blanks();
        let start = self.at;
        if self.eat("(") {
            self.skip_blanks();
            if !self.eat(")") {
                // Only after `function NAME` can this parenthesis open the body.
                if !self.text[..start]
                    .trim_ascii_end()
                    .strip_suffix(&*name)
                    .is_some_and(|text| text.trim_ascii_end().ends_with(b"function"))
                {
                    return Err(self.unexpected_in_line());
                }
                self.at = start;
            }
        }
        self.skip_lines();
        if !self.starts_compound() {
            return Err(self.unexpected());
        }
        Ok(Kind::Function { name: Name::new(name), body: Arc::new(self.command()?) })
    }

    fn starts_compound(&mut self) -> bool {
        self.operator() == Some("(")
            || matches!(self.keyword(), Some("{" | "[[" | "if" | "while" | "until" | "for" | "select" | "case"))
    }

    fn coprocess(&mut self) -> Result<Kind> {
        self.skip_blanks();
        let (start, mut name) = (self.at, Name::new("COPROC"));
        if !self.starts_compound() && !self.raw_word().is_empty() {
            let word = self.word()?;
            self.skip_blanks();
            if self.starts_compound() {
                name = Name::new(word.source);
            } else {
                self.at = start;
            }
        }
        Ok(Kind::Coprocess { name, body: Arc::new(self.command()?) })
    }
}
