//! The inside of `[[ ]]`.

use bstr::ByteSlice;

use super::parser::{Parser, Result, SyntaxError};
use super::word::Mode;
use super::{Condition, Text, Word};

/// Whether `word` is a test of one operand, such as `-f`.
pub fn is_unary_test(word: &[u8]) -> bool {
    matches!(word, [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

/// Whether `word` is a test of two operands that both `test` and `[[ ]]` have.
pub fn is_binary_test(word: &[u8]) -> bool {
    matches!(word, b"=" | b"==" | b"!=" | b"<" | b">" | b"-nt" | b"-ot" | b"-ef")
        || matches!(word, b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge")
}

impl Parser<'_> {
    /// What follows `[[`.
    pub(super) fn condition(&mut self) -> Result<Condition> {
        let condition = self.any()?;
        if self.eat_word("]]") {
            Ok(condition)
        } else {
            Err(self.condition_error("syntax error in conditional expression"))
        }
    }

    fn any(&mut self) -> Result<Condition> {
        self.joined("||", Condition::Any, |parser| parser.joined("&&", Condition::All, Self::term))
    }

    fn joined(
        &mut self,
        operator: &str,
        join: fn(Vec<Condition>) -> Condition,
        operand: fn(&mut Self) -> Result<Condition>,
    ) -> Result<Condition> {
        let mut operands = Vec::new();
        while operands.is_empty() || self.eat(operator) {
            operands.push(operand(self)?);
            self.skip_lines();
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands) })
    }

    fn term(&mut self) -> Result<Condition> {
        self.skip_lines();
        if self.eat_word("!") {
            return Ok(Condition::Not(Box::new(self.nested(Self::term)?)));
        }
        if self.eat("(") {
            let inner = Box::new(self.nested(Self::any)?);
            return if self.eat(")") {
                Ok(Condition::Parenthesized(inner))
            } else {
                Err(self.condition_error("expected `)'"))
            };
        }
        let left = self.operand("unexpected token in conditional command")?;
        if is_unary_test(&left.source) {
            let operand = self.operand("unexpected argument to conditional unary operator")?;
            return Ok(Condition::Unary(left.source[1], operand));
        }
        self.skip_blanks();
        let operator = self.operator().map_or_else(|| Text::from(self.raw_word()), Text::from);
        if matches!(&*operator, b"]]" | b"&&" | b"||" | b")") {
            return Ok(Condition::Unary(b'n', left));
        }
        if !is_binary_test(&operator) && operator != *"=~" {
            return Err(self.condition_error("conditional binary operator expected"));
        }
        self.at += operator.len();
        let right = self.right_operand(&operator)?;
        Ok(Condition::Binary(left, operator, Box::new(right.into())))
    }

    fn right_operand(&mut self, operator: &Text) -> Result<Word> {
        self.skip_blanks();
        if operator == "=~" && self.raw_word() != b"]]" {
            return self.word_in(Mode::Regex);
        }
        let extglob = std::mem::replace(&mut self.extglob, true);
        let word = self.operand("unexpected argument to conditional binary operator");
        self.extglob = extglob;
        word
    }

    fn operand(&mut self, complaint: &str) -> Result<Word> {
        self.skip_blanks();
        if self.operator().is_some() || matches!(self.raw_word(), b"]]") || self.peek().is_none() {
            return Err(self.condition_error(complaint));
        }
        self.plain_word()
    }

    fn condition_error(&mut self, complaint: &str) -> Box<SyntaxError> {
        if self.peek().is_none() {
            return self.unexpected();
        }
        let token = self.operator().map_or_else(|| self.raw_word().to_str_lossy().into_owned(), str::to_owned);
        self.error(format!("{complaint}, near `{}'", token.replace('\n', "newline")))
    }
}
