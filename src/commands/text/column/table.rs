//! `column -t`: fields aligned under each other, or as JSON.

use bstr::ByteSlice;

use super::*;

struct Table<'a> {
    names: Vec<&'a [u8]>,
    rows: Vec<Vec<&'a [u8]>>,
    columns: usize,
}

pub fn write(args: &Args, lines: &[&[u8]], page: Option<usize>, out: &mut Output) -> Result<()> {
    let names: Vec<&[u8]> = args.value(&NAMES).map_or_else(Vec::new, |names| names.split_str(",").collect());
    let most = args.number(&LIMIT, "columns limit argument")?.unwrap_or(usize::MAX);
    let rows: Vec<Vec<&[u8]>> = lines.iter().map(|line| cells(line, args.value(&SEPARATORS), most)).collect();
    let mut table = Table { columns: rows.iter().map(Vec::len).fold(names.len(), usize::max), names, rows };
    let (hidden, mut shown) = (table.chosen(args, &HIDE)?, table.chosen(args, &ORDER)?);
    shown.extend((0..table.columns).filter(|column| !shown.contains(column)).collect::<Vec<_>>());
    shown.retain(|column| !hidden.contains(column));
    if table.rows.is_empty() {
        return Ok(());
    }
    if args.has(&JSON) {
        return table.json(args.value(&TITLE).unwrap_or(b"table"), &shown, out);
    }
    if !table.names.is_empty() && !args.has(&NO_HEADINGS) {
        table.rows.insert(0, table.names.clone());
    }
    table.align(args, &shown, page, out)
}

fn cells<'a>(mut line: &'a [u8], separators: Option<&[u8]>, most: usize) -> Vec<&'a [u8]> {
    let mut cells = Vec::new();
    loop {
        let gap = match separators {
            Some(set) if set.is_ascii() => line.find_byteset(set).map(|at| (at, at + 1)),
            Some(set) => line
                .char_indices()
                .find(|&(_, _, c)| set.chars().any(|known| known == c))
                .map(|(start, end, _)| (start, end)),
            None => {
                line = line.trim_start_with(|c| c == ' ' || c == '\t');
                if line.is_empty() {
                    return cells;
                }
                line.find_byteset(b" \t").map(|at| (at, at + 1))
            }
        };
        let Some((start, end)) = gap.filter(|_| cells.len() + 1 < most) else {
            cells.push(line);
            return cells;
        };
        cells.push(&line[..start]);
        line = &line[end..];
    }
}

impl Table<'_> {
    /// The columns that an option lists by name or by number. 0 is all of them, and `-` those with no name.
    fn chosen(&self, args: &Args, option: &Opt) -> Result<Vec<usize>> {
        let number = |text: &[u8]| text.to_str().ok()?.parse::<usize>().ok()?.checked_sub(1);
        let find = |name: &[u8]| match (self.names.iter().position(|known| *known == name), name) {
            (Some(column), _) => Some(column..column + 1),
            (None, b"0") => Some(0..self.columns),
            (None, b"-") => Some(self.names.len()..self.columns),
            (None, b"-1") => Some(self.columns.saturating_sub(1)..self.columns),
            _ => {
                let (first, last) = name.split_once_str("-").unwrap_or((name, name));
                Some(number(first)?..(number(last)? + 1).min(self.columns))
            }
        };
        let mut chosen = Vec::new();
        for name in args.values(option).flat_map(|list| list.split_str(",")) {
            chosen.extend(
                find(name).ok_or_else(|| Error::invalid(format!("undefined column name '{}'", name.as_bstr())))?,
            );
        }
        Ok(chosen)
    }

    fn align(&self, args: &Args, shown: &[usize], page: Option<usize>, out: &mut Output) -> Result<()> {
        let (right, gap) = (self.chosen(args, &RIGHT)?, args.value(&OUTPUT_SEPARATOR).unwrap_or(b"  "));
        let mut widths = vec![0; self.columns];
        for row in &self.rows {
            row.iter().zip(&mut widths).for_each(|(cell, widest)| *widest = width(cell).max(*widest));
        }
        let total = shown.iter().map(|&column| widths[column] + width(gap)).sum::<usize>().saturating_sub(width(gap));
        let (mut excess, cut) = (page.map_or(0, |page| total.saturating_sub(page)), self.chosen(args, &TRUNCATE)?);
        while excess > 0
            && let Some(&widest) =
                cut.iter().filter(|&&column| widths[column] > 1).max_by_key(|&&column| widths[column])
        {
            (widths[widest], excess) = (widths[widest] - 1, excess - 1);
        }
        for row in &self.rows {
            let text = out.buffer();
            for &column in shown {
                let cell = row.get(column).copied().unwrap_or_default();
                let cell = if cut.contains(&column) { start_of(cell, widths[column]) } else { cell };
                let padding = widths[column].saturating_sub(width(cell));
                let before = if right.contains(&column) { padding } else { 0 };
                text.resize(text.len() + before, b' ');
                text.extend_from_slice(cell);
                if shown.last() != Some(&column) {
                    text.resize(text.len() + padding - before, b' ');
                    text.extend_from_slice(gap);
                }
            }
            out.byte(b'\n')?;
        }
        Ok(())
    }

    fn json(&self, title: &[u8], shown: &[usize], out: &mut Output) -> Result<()> {
        if shown.iter().any(|&column| column >= self.names.len()) {
            return Err(Error::usage("JSON needs a name for every column").hint("give them with -N"));
        }
        let string = |text: &[u8]| serde_json::Value::from(text.to_str_lossy()).to_string();
        write!(out, "{{\n   {}: [\n      ", string(&title.to_ascii_lowercase()))?;
        for (number, row) in self.rows.iter().enumerate() {
            let member = |&column: &usize| {
                let value =
                    row.get(column).filter(|cell| !cell.is_empty()).map_or("null".to_owned(), |cell| string(cell));
                format!("         {}: {value}", string(&self.names[column].to_ascii_lowercase()))
            };
            let members: Vec<String> = shown.iter().map(member).collect();
            write!(out, "{}{{\n{}\n      }}", if number > 0 { "," } else { "" }, members.join(",\n"))?;
        }
        out.write(b"\n   ]\n}\n")
    }
}

/// As much of a cell as fits in `room`.
fn start_of(cell: &[u8], room: usize) -> &[u8] {
    let mut used = 0;
    let past = cell.char_indices().find(|&(start, end, _)| {
        used += width(&cell[start..end]);
        used > room
    });
    &cell[..past.map_or(cell.len(), |(start, ..)| start)]
}
