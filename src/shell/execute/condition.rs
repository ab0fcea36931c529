//! `[[ ]]`, and the tests that it shares with `test`.

use bstr::ByteSlice;

use crate::command::Status;
use crate::error::Code;
use crate::shell::variables::{REFERENCE, Value};
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::{Condition, Name, PatternWord, Text, Word, name_length, subscript_length};
use crate::text::glob;
use crate::text::quote;
use crate::text::regex::{self, Regex, Syntax};
use crate::vfs::{Access, Kind};

static BASH_REMATCH: Name = Name::constant("BASH_REMATCH");

/// A decimal number as builtins read one, with white space allowed around it.
pub fn integer(text: &[u8]) -> Option<i64> {
    text.trim_ascii().to_str().ok()?.parse().ok()
}

fn compares_numbers(operator: &[u8]) -> bool {
    matches!(operator, b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge")
}

impl Interpreter {
    pub(super) fn condition(&mut self, condition: &Condition) -> Flow {
        match condition {
            Condition::Any(operands) | Condition::All(operands) => {
                let mut status = 0;
                for operand in operands {
                    status = self.deeper(|shell| shell.condition(operand))?;
                    if (status == 0) == matches!(condition, Condition::Any(_)) {
                        break;
                    }
                }
                Ok(status)
            }
            Condition::Not(inner) => self.deeper(|shell| shell.term(inner, "! ")).map(|status| (status == 0).into()),
            Condition::Parenthesized(inner) => self.deeper(|shell| shell.condition(inner)),
            _ => self.term(condition, ""),
        }
    }

    /// `sign` is what a trace shows before the test.
    fn term(&mut self, condition: &Condition, sign: &str) -> Flow {
        match condition {
            Condition::Unary(letter, word) => {
                let operand = self.expand_string(word)?;
                self.trace_test(sign, &[&[b'-', *letter], &operand])?;
                let operand = if *letter == b'v' { self.with_key_quoted(word, operand) } else { operand };
                Ok((!self.unary_test(*letter, &operand)?).into())
            }
            Condition::Binary(word, operator, right) => {
                let left = self.expand_string(word)?;
                let left = if compares_numbers(operator) { self.with_key_quoted(word, left) } else { left };
                self.binary_condition(sign, &left, operator, right)
            }
            _ => self.condition(condition),
        }
    }

    /// Given the expansion of a word such as `map[$key]`, which is about to be read as a reference, keeps the key from
    /// being expanded again.
    fn with_key_quoted(&self, word: &Word, expanded: Text) -> Text {
        let source = word.source.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(&word.source);
        let (name, subscript) = source.split_at(name_length(source));
        let is_element =
            !name.is_empty() && !subscript.is_empty() && subscript_length(subscript) == Some(subscript.len());
        let is_map = || self.variables.get(&self.holder(&Name::new(name))).is_some_and(|it| it.value.is_associative());
        match expanded.get(name.len()..) {
            Some([b'[', key @ .., b']']) if is_element && is_map() => {
                [name, b"[", &quote::single(key), b"]"].concat().into()
            }
            _ => expanded,
        }
    }

    fn binary_condition(&mut self, sign: &str, left: &Text, operator: &[u8], right: &PatternWord) -> Flow {
        if matches!(operator, b"==" | b"=" | b"!=") {
            let options = glob::Options { extglob: true, ..self.pattern_options(self.on(Setting::NOCASEMATCH), left) };
            let matched = if self.on(Setting::XTRACE) {
                let pattern = self.expand_traced_pattern(&right.word)?;
                self.trace_test(sign, &[left, operator, &pattern])?;
                glob::Pattern::with(&pattern, options).matches(left)
            } else if right.word.is_quoted() && !options.ignore_case {
                self.expand_string(&right.word)? == *left
            } else {
                self.expand_pattern(right, options)?.matches(left)
            };
            return Ok((matched == (operator == b"!=")).into());
        }
        let word = &right.word;
        let right = if operator == b"=~" { self.expand_regex(word)? } else { self.expand_string(word)? };
        let right = if compares_numbers(operator) { self.with_key_quoted(word, right) } else { right };
        self.trace_test(sign, &[left, operator, &right])?;
        if operator == b"=~" {
            return self.match_regex(left, &right);
        }
        let holds = self.binary_test(left, operator, &right, Self::evaluate_text);
        Ok((self.attempt("[[", holds)? != Some(true)).into())
    }

    fn match_regex(&mut self, text: &Text, pattern: &[u8]) -> Flow<Status> {
        let options = regex::Options::new(Syntax::Extended).ignore_case(self.on(Setting::NOCASEMATCH));
        let options = regex::Options { bytes: self.pattern_options(false, text).bytes, ..options };
        let regex = match Regex::new(pattern, options) {
            Err(error) if !error.is_fatal() => return Ok(2),
            compiled => compiled?,
        };
        let captures = regex.captures(text)?;
        let groups = captures.iter().flat_map(|found| (0..regex.group_count()).map(|group| found.text(group, text)));
        self.variables.update(&BASH_REMATCH, |variable| variable.value = Value::list(groups))?;
        Ok(captures.is_none().into())
    }

    pub(in crate::shell) fn unary_test(&mut self, letter: u8, operand: &Text) -> Flow<bool> {
        Ok(match letter {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            b'v' => self.is_set(operand)?,
            b'R' => self
                .variables
                .get(&Name::new(operand.clone()))
                .is_some_and(|found| found.has(REFERENCE) && found.is_set()),
            b'o' => Setting::named(operand, true).is_some_and(|setting| self.on(setting)),
            b't' => integer(operand)
                .and_then(|number| self.fs.fds.get(number.try_into().ok()?))
                .is_some_and(|fd| fd.is_terminal()),
            b'r' => self.fs.permits(operand, Access::Read),
            b'w' => self.fs.permits(operand, Access::Write),
            b'x' => self.fs.permits(operand, Access::Execute),
            _ => self.file_test(letter, operand)?,
        })
    }

    fn file_test(&self, letter: u8, path: &[u8]) -> Flow<bool> {
        let file = match if matches!(letter, b'h' | b'L') { self.fs.lstat(path) } else { self.fs.stat(path) } {
            Ok(file) => file,
            // A mount that is down must not pass for a missing file without a word.
            Err(error) if error.is_fatal() || error.code() == Code::Unavailable => {
                return Ok(self.report(error).map(|_| false)?);
            }
            Err(_) => return Ok(false),
        };
        Ok(match letter {
            b'b' => file.kind == Kind::BlockDevice,
            b'c' => file.kind == Kind::Device,
            b'd' => file.kind == Kind::Folder,
            b'f' => file.kind == Kind::File,
            b'h' | b'L' => file.kind == Kind::Link,
            b'p' => file.kind == Kind::Pipe,
            b'S' => file.kind == Kind::Socket,
            b'u' => file.mode & 0o4000 != 0,
            b'g' => file.mode & 0o2000 != 0,
            b'k' => file.mode & 0o1000 != 0,
            b's' => self.fs.size(path, &file).is_ok_and(|size| size > 0),
            b'N' => file.modified > file.accessed,
            _ => true,
        })
    }

    /// `number` reads an operand of `-eq` and its kin.
    pub(in crate::shell) fn binary_test(
        &mut self,
        left: &[u8],
        operator: &[u8],
        right: &[u8],
        number: fn(&mut Self, &[u8]) -> Flow<i64>,
    ) -> Flow<bool> {
        let modified = |path| self.fs.stat(path).ok().map(|file| file.modified);
        Ok(match operator {
            b"=" | b"==" => left == right,
            b"!=" => left != right,
            b"<" => left < right,
            b">" => left > right,
            b"-nt" => modified(left) > modified(right),
            b"-ot" => modified(left) < modified(right),
            b"-ef" => {
                self.fs.stat(left).is_ok_and(|left| self.fs.stat(right).is_ok_and(|right| left.is_same_file(&right)))
            }
            _ => {
                let order = number(self, left)?.cmp(&number(self, right)?);
                match operator {
                    b"-eq" => order.is_eq(),
                    b"-ne" => order.is_ne(),
                    b"-lt" => order.is_lt(),
                    b"-le" => order.is_le(),
                    b"-gt" => order.is_gt(),
                    _ => order.is_ge(),
                }
            }
        })
    }
}
