//! Sorted runs on disk, and merging them.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::Arc;

use super::key::Order;
use crate::command::System;
use crate::commands::text::lines;
use crate::error::Result;
use crate::stream::{CHUNK, Content, Fd, FdKind, Input, Output, Sink, Source};

/// How many runs may be open before they are merged into one.
const MAX_RUNS: usize = 128;

struct Scratch(Arc<File>);

impl Sink for Scratch {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.0.write_all(data)?)
    }
}

impl Source for Scratch {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        Ok((&*self.0).take(CHUNK as u64).read_to_end(buffer)?)
    }
}

/// Lets `write` fill a scratch file, and returns a reader on it.
pub fn spill(system: &dyn System, write: impl FnOnce(&mut Output) -> Result<()>) -> Result<Input> {
    let mut file = Arc::new(system.scratch_file()?);
    let mut out = Fd::writing(Box::new(Scratch(file.clone())), FdKind::File).output();
    write(&mut out).and_then(|()| out.close()).map_err(|error| error.about("cannot spill to disk"))?;
    file.rewind()?;
    Ok(Fd::reading(Content::Stream(Box::new(Scratch(file))), FdKind::File).input())
}

/// Keeps the number of open runs within bounds.
pub fn compact(runs: &mut Vec<Input>, order: &Order, system: &dyn System) -> Result<()> {
    if runs.len() >= MAX_RUNS {
        let merged = spill(system, |out| merge(std::mem::take(runs), order, out))?;
        runs.push(merged);
    }
    Ok(())
}

struct Run {
    input: Input,
    /// Of equal lines, the one from the earlier run comes first.
    number: usize,
    line: Vec<u8>,
    compared: Vec<u8>,
}

impl Run {
    fn advance(&mut self, order: &Order) -> Result<bool> {
        let more = lines::read_into(&mut self.input, order.delimiter, &mut self.line)?;
        self.compared.clear();
        order.push_compared(&self.line, &mut self.compared);
        Ok(more)
    }
}

/// Merges sorted inputs.
pub fn merge(inputs: Vec<Input>, order: &Order, out: &mut Output) -> Result<()> {
    // The runs, with the one whose line comes next at the end.
    let mut runs: Vec<Box<Run>> = Vec::new();
    let file_away = |runs: &mut Vec<Box<Run>>, mut run: Box<Run>| {
        if run.advance(order)? {
            let comes_later =
                |other: &Run| order.compare(&other.compared, &run.compared).then(other.number.cmp(&run.number)).is_gt();
            runs.insert(runs.partition_point(|other| comes_later(other)), run);
        }
        Result::<()>::Ok(())
    };
    for (number, input) in inputs.into_iter().enumerate() {
        file_away(&mut runs, Box::new(Run { input, number, line: Vec::new(), compared: Vec::new() }))?;
    }
    let mut last: Option<Vec<u8>> = None;
    while let Some(mut run) = runs.pop() {
        if !order.unique || last.as_ref() != Some(&run.compared) {
            out.write(&run.line)?;
            out.byte(order.delimiter)?;
            std::mem::swap(last.get_or_insert_default(), &mut run.compared);
        }
        file_away(&mut runs, run)?;
    }
    Ok(())
}
