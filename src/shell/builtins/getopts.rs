//! `getopts`.

use super::flags::{Flags, usage};
use crate::shell::execute::integer;
use crate::shell::variables::{OPTIND, Value};
use crate::shell::{Flow, Interpreter};
use crate::syntax::{Name, Text};

static OPTARG: Name = Name::constant("OPTARG");

pub fn getopts(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let [letters, name, given @ ..] = Flags::parse(arguments, "")?.1 else { return Err(usage().into()) };
    let positional = shell.arguments.clone();
    let words = if given.is_empty() { positional.get() } else { given };
    let mut index = shell
        .plain(&OPTIND)
        .and_then(|text| usize::try_from(integer(&text)?).ok())
        .unwrap_or(1)
        .clamp(1, words.len() + 1);
    let word = words.get(index - 1).map_or(&b""[..], |word| word);
    // The place inside a word holds only while nobody else has set OPTIND.
    let (left_at, inside) = shell.memory.option_position;
    let untouched = left_at == index
        && shell.variables.get(&OPTIND).is_some_and(|variable| matches!(variable.value, Value::Number(_)));
    let at = if untouched && inside < word.len() { inside.max(1) } else { 1 };
    if !word.starts_with(b"-") || matches!(word, b"-" | b"--") {
        finish(shell, name, (index + usize::from(word == b"--"), 0), b'?', None)?;
        return Ok(1);
    }
    let (letter, rest) = (word[at], &word[at + 1..]);
    let known = letters.iter().position(|&known| known == letter && letter != b':');
    let takes_value = known.is_some_and(|at| letters.get(at + 1) == Some(&b':'));
    let ends_word = rest.is_empty() || takes_value;
    index += usize::from(ends_word);
    let value = match (takes_value, rest) {
        (false, _) => None,
        (true, []) => words.get(index - 1).cloned().inspect(|_| index += 1),
        (true, _) => Some(rest.into()),
    };
    let position = (index, if ends_word { 0 } else { at + 1 });
    if known.is_some() && (!takes_value || value.is_some()) {
        return finish(shell, name, position, letter, value);
    }
    if letters.starts_with(b":") {
        return finish(shell, name, position, if takes_value { b':' } else { b'?' }, Some(Text::short(&[letter])));
    }
    if shell.var("OPTERR").is_none_or(|value| value != *"0") {
        let problem = if takes_value { "option requires an argument" } else { "illegal option" };
        shell.print_error(format!("{}: {problem} -- {}\n", shell.name, char::from(letter)).as_bytes());
    }
    finish(shell, name, position, b'?', None)
}

fn finish(shell: &mut Interpreter, name: &Text, position: (usize, usize), letter: u8, value: Option<Text>) -> Flow {
    shell.memory_mut().option_position = position;
    shell.writable(&OPTIND)?;
    shell.variables.update(&OPTIND, |variable| variable.value = Value::Number(position.0 as i64))?;
    match value {
        Some(value) => shell.set(&OPTARG, value)?,
        None => shell.unset(&OPTARG)?,
    }
    shell.assign_to(name, Text::short(&[letter])).map(|()| 0)
}
