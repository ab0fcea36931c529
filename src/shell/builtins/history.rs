//! `history` and `fc`.

use bstr::ByteSlice;

use super::control::sole_number;
use super::flags::Flags;
use crate::error::{Error, Result};
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::Text;
use crate::vfs::WriteMode;

pub fn history(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "cd:arwps")?;
    let count = shell.memory.history.len();
    let file = || {
        operands
            .first()
            .cloned()
            .or_else(|| shell.var("HISTFILE"))
            .ok_or_else(|| Error::invalid("no history file is named"))
    };
    match flags.all().next_back() {
        Some((b'c', _)) => {
            let memory = shell.memory_mut();
            (memory.history, memory.history_saved) = Default::default();
        }
        Some((b'd', position)) => {
            let index = integer(position)
                .and_then(|number| usize::try_from(if number < 0 { number + count as i64 } else { number - 1 }).ok());
            let index = index
                .filter(|index| *index < count)
                .ok_or_else(|| invalid(position, "history position out of range"))?;
            shell.memory_mut().history.remove(index);
        }
        Some((b'r', _)) => shell.fs.read(&file()?)?.lines().for_each(|line| shell.add_history(line)),
        Some((letter @ (b'w' | b'a'), _)) => {
            let (how, saved) =
                if letter == b'a' { (WriteMode::Append, shell.memory.history_saved) } else { (WriteMode::Truncate, 0) };
            let lines = shell.memory.history.iter().skip(saved).flat_map(|line| [line, &b"\n"[..]]);
            let fd = shell.fs.create_fd(&file()?, how, 0o600)?;
            fd.write(&bstr::concat(lines)).and_then(|()| fd.close())?;
            shell.memory_mut().history_saved = count;
        }
        Some((b's', _)) => replace_latest(shell, &bstr::join(" ", operands)),
        Some(_) => operands.iter().try_for_each(|word| shell.print_line(&[word]))?,
        None => {
            let shown = sole_number(shell, operands)??.map_or(count, |shown| shown.unsigned_abs() as usize);
            let mut lines = (1..).zip(&shell.memory.history).skip(count.saturating_sub(shown));
            lines.try_for_each(|(number, line)| shell.print_line(&[format!("{number:5}  ").as_bytes(), line]))?;
        }
    }
    Ok(0)
}

fn records(shell: &Interpreter) -> bool {
    shell.on(Setting::HISTORY) || shell.on(Setting::INTERACTIVE)
}

/// Adds a line in place of the running command's own.
fn replace_latest(shell: &mut Interpreter, line: &[u8]) {
    if records(shell) {
        shell.memory_mut().history.pop();
    }
    shell.add_history(line);
}

pub fn fc(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    // `-1` is a line, not an option.
    let end = arguments.iter().position(|word| integer(word).is_some()).unwrap_or(arguments.len());
    let (flags, rest) = Flags::parse(&arguments[..end], "e:lnrs")?;
    let operands = &arguments[end - rest.len()..];
    let lines = &shell.memory.history[..shell.memory.history.len().saturating_sub(records(shell).into())];
    if flags.has(b'l') {
        if lines.is_empty() {
            return Ok(0);
        }
        let first = find_line(lines, operands.first().map_or(b"-16", |text| text))?;
        let last = find_line(lines, operands.get(1).map_or(b"-1", |text| text))?;
        let mut chosen: Vec<usize> = (first.min(last)..=first.max(last)).collect();
        if flags.has(b'r') || first > last {
            chosen.reverse();
        }
        for index in chosen {
            let number = if flags.has(b'n') { Text::default() } else { Text::number(index + 1) };
            shell.print_line(&[&number, b"\t ", &lines[index]])?;
        }
        return Ok(0);
    }
    if !flags.has(b's') && flags.value(b'e') != Some(b"-") {
        return Err(Error::unsupported("there is no editor").hint("-l lists lines, and -s runs one again").into());
    }
    let changes: Vec<_> = operands.iter().map_while(|operand| operand.split_once_str("=")).collect();
    let line = &lines[find_line(lines, operands.get(changes.len()).map_or(b"-1", |text| text))?];
    let line = changes.iter().fold(line.to_vec(), |line, (old, new)| line.replace(old, new));
    shell.print_error(&[&line[..], b"\n"].concat());
    if records(shell) {
        replace_latest(shell, &line);
    }
    super::control::eval(shell, &["--".into(), line.into()])
}

/// The index of the line that a number, a count from the end or a prefix names.
fn find_line(lines: &[Text], wanted: &[u8]) -> Result<usize> {
    let last = lines.len().checked_sub(1);
    let found = match integer(wanted) {
        Some(number @ 1..) => last.map(|last| last.min(number as usize - 1)),
        Some(back) => last.map(|last| last.saturating_sub((back.unsigned_abs() as usize).saturating_sub(1))),
        None => lines.iter().rposition(|line| line.starts_with(wanted)),
    };
    found.ok_or_else(|| Error::invalid("no command found"))
}
