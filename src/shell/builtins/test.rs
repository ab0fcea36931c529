//! `test` and `[`. Up to four arguments are read by their number, as POSIX says; more are parsed as an expression.

use crate::error::Error;
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::stream::Limit;
use crate::syntax::{Text, is_binary_test, is_unary_test};

pub fn bracket(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    match arguments {
        [expression @ .., last] if last == "]" => test(shell, expression),
        _ => Ok(shell.complain(Error::invalid("missing `]'")).map(|_| 2)?),
    }
}

pub fn test(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let result = by_count(shell, arguments);
    Ok(shell.attempt(shell.builtin, result)?.map_or(2, |holds| (!holds).into()))
}

fn by_count(shell: &mut Interpreter, words: &[Text]) -> Flow<bool> {
    match words {
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [left, operator, right] if is_binary_test(operator) => binary(shell, left, operator, right),
        [left, operator, right] if operator == "-a" => Ok(!left.is_empty() && !right.is_empty()),
        [left, operator, right] if operator == "-o" => Ok(!left.is_empty() || !right.is_empty()),
        [not, rest @ ..] if not == "!" && rest.len() <= 3 => by_count(shell, rest).map(|holds| !holds),
        [operator, operand] if is_unary_test(operator) => shell.unary_test(operator[1], operand),
        [operator, _] => Err(invalid(operator, "unary operator expected").into()),
        [open, inner @ .., close] if open == "(" && close == ")" && inner.len() <= 2 => by_count(shell, inner),
        [_, operator, _] => Err(invalid(operator, "binary operator expected").into()),
        _ => {
            let mut rest = words;
            let holds = any(shell, &mut rest, 0)?;
            if rest.is_empty() { Ok(holds) } else { Err(Error::invalid("too many arguments").into()) }
        }
    }
}

fn binary(shell: &mut Interpreter, left: &[u8], operator: &[u8], right: &[u8]) -> Flow<bool> {
    shell.binary_test(left, operator, right, |_, text| {
        Ok(integer(text).ok_or_else(|| invalid(text, "integer expression expected"))?)
    })
}

fn eat(words: &mut &[Text], expected: &str) -> bool {
    words.first().is_some_and(|word| word == expected) && words.split_off_first().is_some()
}

fn any(shell: &mut Interpreter, words: &mut &[Text], depth: usize) -> Flow<bool> {
    let (mut holds, mut all) = (false, true);
    loop {
        all &= shell.deeper(|shell| term(shell, words, depth))?;
        if eat(words, "-o") {
            (holds, all) = (holds || all, true);
        } else if !eat(words, "-a") {
            return Ok(holds || all);
        }
    }
}

fn term(shell: &mut Interpreter, words: &mut &[Text], depth: usize) -> Flow<bool> {
    Limit::Nesting.check(depth)?;
    if eat(words, "!") {
        return term(shell, words, depth + 1).map(|holds| !holds);
    }
    if eat(words, "(") {
        let holds = any(shell, words, depth + 1)?;
        return if eat(words, ")") { Ok(holds) } else { Err(Error::invalid("`)' expected").into()) };
    }
    let (holds, used) = match *words {
        [] => return Err(Error::invalid("argument expected").into()),
        [left, operator, right, ..] if is_binary_test(operator) => (binary(shell, left, operator, right)?, 3),
        [operator, operand, ..] if is_unary_test(operator) => (shell.unary_test(operator[1], operand)?, 2),
        [word, ..] => (!word.is_empty(), 1),
    };
    *words = &words[used..];
    Ok(holds)
}
