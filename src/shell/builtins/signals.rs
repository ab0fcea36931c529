//! `trap` and `kill`.

use super::flags::{Flags, operands, usage};
use super::for_each;
use super::jobs::find_job;
use crate::command::signal::{LAST_SIGNAL, signal_name, signal_number};
use crate::error::{Error, Result};
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::stream;
use crate::syntax::Text;
use crate::text::quote;

const TERM: u8 = 15;

fn condition(text: &[u8]) -> Result<u8> {
    signal_number(text).ok_or_else(|| invalid(text, "invalid signal specification"))
}

fn list_signals(shell: &Interpreter) -> Flow {
    let signals: Vec<String> =
        (1..=LAST_SIGNAL).filter_map(|number| Some(format!("{number:2}) SIG{}", signal_name(number)?))).collect();
    let rows: Vec<String> = signals.chunks(5).map(|row| row.join("\t")).collect();
    Ok(shell.print_line(&[rows.join("\n").as_bytes(), b"\t"]).map(|()| 0)?)
}

fn show(shell: &Interpreter, condition: u8) -> Result<()> {
    let Some(action) = shell.traps.actions.get(&condition) else { return Ok(()) };
    let prefix = if (1..=LAST_SIGNAL).contains(&condition) { " SIG" } else { " " };
    let name = signal_name(condition).unwrap_or_default();
    shell.print_line(&[b"trap -- ", &quote::single(action), prefix.as_bytes(), name.as_bytes()])
}

pub fn trap(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, words) = Flags::parse(arguments, "lp")?;
    let (action, conditions) = match words {
        _ if flags.has(b'l') => return list_signals(shell),
        [] => return Ok(shell.traps.actions.keys().try_for_each(|&condition| show(shell, condition)).map(|()| 0)?),
        _ if flags.has(b'p') => {
            return for_each(shell, words, |shell, word| Ok(show(shell, condition(word)?).map(|()| 0)?));
        }
        [first, rest @ ..] if signal_number(first).is_some() && (rest.is_empty() || integer(first).is_some()) => {
            (None, words)
        }
        [_] => return Err(usage().into()),
        [action, rest @ ..] => (Some(action).filter(|action| *action != "-"), rest),
    };
    for_each(shell, conditions, |shell, word| {
        shell.traps.set(condition(word)?, action.cloned(), &shell.process);
        Ok(0)
    })
}

pub fn kill(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (signal, targets) = match arguments {
        [flag] if flag == "-l" || flag == "-L" => return list_signals(shell),
        [flag, names @ ..] if flag == "-l" || flag == "-L" => return for_each(shell, names, translate),
        [flag] if flag == "-s" || flag == "-n" => return Err(invalid(flag, "option requires an argument").into()),
        [flag, name, rest @ ..] if flag == "-s" || flag == "-n" => (Some(&name[..]), rest),
        [flag, rest @ ..]
            if let [b'-', b's' | b'n', name @ ..] = &flag[..]
                && signal_number(name).is_some() =>
        {
            (Some(name), rest)
        }
        [flag, rest @ ..] if flag.starts_with(b"-") && flag != "--" => (Some(&flag[1..]), rest),
        _ => (None, arguments),
    };
    let known = |name| {
        signal_number(name)
            .filter(|number| *number <= LAST_SIGNAL)
            .ok_or_else(|| invalid(name, "invalid signal specification"))
    };
    let signal = signal.map_or(Ok(TERM), known)?;
    operands(targets).first().ok_or_else(usage)?;
    for_each(shell, operands(targets), |shell, target| {
        let id = match integer(target) {
            Some(0) => shell.shell_id,
            Some(id) => u32::try_from(id.unsigned_abs()).unwrap_or(0),
            None if target.starts_with(b"%") => find_job(shell, target)?.id,
            None => return Err(invalid(target, "arguments must be process or job IDs").into()),
        };
        let process = shell.process.find(id).ok_or_else(|| Error::invalid(format!("({id}) - No such process")))?;
        process.signal(signal);
        Ok(stream::check().map(|()| 0)?)
    })
}

/// `kill -l`: a name for a number or a status, and a number for a name.
fn translate(shell: &mut Interpreter, text: &Text) -> Flow {
    let answer = match integer(text) {
        Some(number) => u8::try_from(if number > 128 { number - 128 } else { number })
            .ok()
            .filter(|number| *number <= LAST_SIGNAL)
            .and_then(signal_name),
        None => signal_number(text).map(|number| number.to_string()),
    };
    shell.print_line(&[answer.ok_or_else(|| invalid(text, "invalid signal specification"))?.as_bytes()])?;
    Ok(0)
}
