//! `mapfile` and `readarray`.

use bstr::ByteSlice;

use super::flags::Flags;
use super::read::{delimiter, descriptor};
use crate::shell::flow::invalid;
use crate::shell::variables::{Key, not_identifier};
use crate::shell::{Flow, Interpreter};
use crate::syntax::{Name, Text, is_name};
use crate::text::quote;

pub fn mapfile(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, names) = Flags::parse(arguments, "d:n:O:s:tu:C:c:")?;
    let name = Name::new(names.first().cloned().unwrap_or("MAPFILE".into()));
    if !is_name(&name) {
        return Err(not_identifier(&name).into());
    }
    let most = flags.count(b'n', "invalid line count")?.filter(|count| *count > 0).unwrap_or(usize::MAX);
    let skipped = flags.count(b's', "invalid line count")?.unwrap_or(0);
    let origin = flags.count(b'O', "invalid array origin")?;
    let quantum = flags.count(b'c', "invalid callback quantum")?.unwrap_or(5000);
    if quantum == 0 {
        return Err(invalid("0", "invalid callback quantum").into());
    }
    let (delimiter, trims) = (delimiter(&flags), flags.has(b't'));
    let mut input = descriptor(shell, &flags)?.input().exact();
    if origin.is_none() || shell.variables.get(&name).is_none() {
        shell.set_list(&name, Vec::new())?;
    }
    for _ in 0..skipped {
        if input.line(delimiter)?.is_none() {
            return Ok(0);
        }
    }
    for count in 0..most {
        let Some(line) = (if trims { input.record(delimiter) } else { input.line(delimiter) })? else { break };
        let line = Text::from(&line[..line.find_byte(0).unwrap_or(line.len())]);
        let index = (origin.unwrap_or(0) + count).min(i64::MAX as usize) as i64;
        if let Some(callback) = flags.value(b'C').filter(|_| (count + 1) % quantum == 0) {
            super::control::eval(shell, &[callback.into(), Text::number(index), quote::single(&line).into()])?;
        }
        shell.assign_key(&name, Key::Index(index), line, false)?;
    }
    Ok(0)
}
