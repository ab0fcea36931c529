//! `select`: a menu on stderr, and a loop over the answers.

use std::ops::ControlFlow;

use unicode_width::UnicodeWidthStr;

use super::integer;
use crate::shell::builtins::read;
use crate::shell::variables::REPLY;
use crate::shell::{Flow, Interpreter};
use crate::syntax::{Each, Text};

const TAB: usize = 8;

impl Interpreter {
    pub(super) fn select(&mut self, each: &Each) -> Flow {
        let Some(items) = self.loop_items(each)? else { return Ok(1) };
        let mut first = true;
        self.repeat(|shell, status| {
            if items.is_empty() {
                return Ok(ControlFlow::Break(status));
            }
            if std::mem::take(&mut first) || shell.plain(&REPLY).is_some_and(|reply| reply.is_empty()) {
                let columns = shell.var("COLUMNS").and_then(|text| usize::try_from(integer(&text)?).ok());
                shell.print_error(&menu(&items, columns.filter(|columns| *columns > 0).unwrap_or(80)));
            }
            shell.print_error(&shell.var("PS3").unwrap_or("#? ".into()));
            if read(shell, &[])? != 0 {
                shell.print(b"\n")?;
                return Ok(ControlFlow::Break(1));
            }
            let reply = shell.plain(&REPLY).unwrap_or_default();
            if reply.is_empty() {
                return Ok(ControlFlow::Continue(status));
            }
            let choice = integer(&reply).and_then(|number| items.get(usize::try_from(number).ok()?.checked_sub(1)?));
            shell.set(&each.name, choice.cloned().unwrap_or_default())?;
            shell.list(&each.body).map(ControlFlow::Continue)
        })
    }
}

/// The numbered items, running down the columns. Those that would fit on one line get a line each.
fn menu(items: &[Text], screen: usize) -> Vec<u8> {
    let digits = |number: usize| number.to_string().len();
    let width = |item: &Text| item.to_string().width();
    let cell = items.iter().map(width).max().unwrap_or(0) + digits(items.len()) + ")   ".len();
    let rows = Some(items.len().div_ceil((screen / cell).max(1))).filter(|rows| *rows > 1).unwrap_or(items.len());
    let mut out = Vec::new();
    for row in 0..rows {
        let mut at = 0;
        for (column, index) in (row..items.len()).step_by(rows).enumerate() {
            while at < column * cell {
                let tab = column * cell / TAB > at / TAB;
                out.push(if tab { b'\t' } else { b' ' });
                at += if tab { TAB - at % TAB } else { 1 };
            }
            let label = format!("{:1$}) ", index + 1, digits(if column == 0 { rows } else { items.len() }));
            out.extend([label.as_bytes(), &items[index]].concat());
            at += label.len() + width(&items[index]);
        }
        out.push(b'\n');
    }
    out
}
