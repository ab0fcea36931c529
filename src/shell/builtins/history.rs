//! `history`.

use bstr::ByteSlice;

use super::control::sole_number;
use super::flags::Flags;
use crate::error::Error;
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter};
use crate::syntax::Text;

pub fn history(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "cd:rwps")?;
    let count = shell.memory.history.len();
    let file = || {
        operands
            .first()
            .cloned()
            .or_else(|| shell.var("HISTFILE"))
            .ok_or_else(|| Error::invalid("no history file is named"))
    };
    match flags.all().next_back() {
        Some((b'c', _)) => shell.memory_mut().history.clear(),
        Some((b'd', position)) => {
            let index = integer(position)
                .and_then(|number| usize::try_from(if number < 0 { number + count as i64 } else { number - 1 }).ok());
            let index = index
                .filter(|index| *index < count)
                .ok_or_else(|| invalid(position, "history position out of range"))?;
            shell.memory_mut().history.remove(index);
        }
        Some((b'r', _)) => shell.fs.read(&file()?)?.lines().for_each(|line| shell.add_history(line)),
        Some((b'w', _)) => {
            shell.fs.write(&file()?, &bstr::concat(shell.memory.history.iter().flat_map(|line| [line, &b"\n"[..]])))?
        }
        Some((b's', _)) => shell.add_history(&bstr::join(" ", operands)),
        Some(_) => operands.iter().try_for_each(|word| shell.print_line(&[word]))?,
        None => {
            let shown = sole_number(shell, operands)??.map_or(count, |shown| shown.unsigned_abs() as usize);
            let mut lines = (1..).zip(&shell.memory.history).skip(count.saturating_sub(shown));
            lines.try_for_each(|(number, line)| shell.print_line(&[format!("{number:5}  ").as_bytes(), line]))?;
        }
    }
    Ok(0)
}
