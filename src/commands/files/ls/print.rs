//! Lays a listing out: in lines, in the long format, in columns, or with commas.

use bstr::{BString, ByteSlice};
use unicode_width::UnicodeWidthStr;

use super::Item;
use super::options::{Format, Marks, Quoting, Settings};
use crate::commands::files::describe::{indicator, permissions, write_escaped, write_printable};
use crate::commands::files::paint::write_painted;
use crate::error::Result;
use crate::stream::Output;
use crate::text::quote;
use crate::vfs::Kind;

const GAP: usize = 2;

pub struct Printer<'a> {
    settings: &'a Settings,
    /// Whether anything has been listed, so that a title needs a blank line before it.
    started: bool,
    colored: bool,
    /// Some names in this listing start with a quote, so the others start with a space.
    aligns_quotes: bool,
    name: Vec<u8>,
}

/// The widths of the numeric fields.
#[derive(Default)]
struct Widths {
    inode: usize,
    blocks: usize,
    links: usize,
    size: usize,
}

/// The columns that a text takes on a terminal.
pub fn width(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.to_str_lossy().width() }
}

fn write_right(text: &str, width: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + width.saturating_sub(text.len()), b' ');
    out.extend_from_slice(text.as_bytes());
    out.push(b' ');
}

fn inode(item: &Item) -> String {
    item.metadata.as_ref().map_or(0, |metadata| metadata.inode).to_string()
}

fn links(item: &Item) -> u64 {
    item.metadata.as_ref().map_or(1, |metadata| metadata.links)
}

impl<'a> Printer<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, started: false, colored: false, aligns_quotes: false, name: Vec::new() }
    }

    pub fn folder(&mut self, out: &mut Output, title: Option<&BString>, items: &[Item]) -> Result<()> {
        let settings = self.settings;
        if let Some(title) = title {
            self.quote(title);
            out.write(&[if self.started { b"\n" } else { &b""[..] }, &self.name, b":\n"].concat())?;
            self.started = true;
        }
        if settings.format == Format::Long || settings.show_blocks {
            write!(out, "total {}", settings.block_unit.show(items.iter().map(Item::disk_bytes).sum()))?;
            out.byte(settings.terminator)?;
        }
        self.items(out, items, &[])
    }

    /// Prints `items`. As in GNU's `ls`, the folders among the operands count towards the widths too.
    pub fn items(&mut self, out: &mut Output, items: &[Item], others: &[Item]) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let settings = self.settings;
        let widths = self.widths(items.iter().chain(others));
        let is_table = matches!(settings.format, Format::Long | Format::Columns | Format::Rows);
        let needs_quotes = |item: &Item| quote::gnu_if_needed(&item.name) != *item.name;
        self.aligns_quotes = is_table && settings.quoting == Quoting::Shell && items.iter().any(needs_quotes);
        self.started = true;
        if matches!(settings.format, Format::Lines | Format::Long) {
            for item in items {
                self.entry(item, &widths, out.buffer())?;
                out.byte(settings.terminator)?;
            }
            return Ok(());
        }
        let mut cells = Vec::with_capacity(items.len());
        for item in items {
            let mut text = Vec::new();
            cells.push((self.entry(item, &widths, &mut text)?, text));
        }
        match settings.format {
            Format::Commas => self.flow(out, &cells, b','),
            _ if settings.width == 0 => self.flow(out, &cells, b' '),
            _ => self.grid(out, &cells),
        }
    }

    fn widths<'i>(&self, items: impl Iterator<Item = &'i Item>) -> Widths {
        let settings = self.settings;
        let mut widths = Widths::default();
        for item in items.take_while(|_| settings.needs_metadata() && settings.format != Format::Commas) {
            if settings.show_inode {
                widths.inode = widths.inode.max(inode(item).len());
            }
            if settings.show_blocks {
                widths.blocks = widths.blocks.max(settings.block_unit.show(item.disk_bytes()).len());
            }
            widths.links = widths.links.max(itoa::Buffer::new().format(links(item)).len());
            widths.size = widths.size.max(settings.size_unit.show(item.size()).len());
        }
        widths
    }

    /// Appends all that is shown of one file, and returns its width.
    fn entry(&mut self, item: &Item, widths: &Widths, out: &mut Vec<u8>) -> Result<usize> {
        let (settings, start) = (self.settings, out.len());
        if settings.show_inode {
            write_right(&inode(item), widths.inode, out);
        }
        if settings.show_blocks {
            write_right(&settings.block_unit.show(item.disk_bytes()), widths.blocks, out);
        }
        if let Some(times) = &settings.times {
            write_right(&permissions(item.kind, item.mode()), 0, out);
            write_right(itoa::Buffer::new().format(links(item)), widths.links, out);
            out.extend_from_slice(settings.owner.as_bytes());
            write_right(&settings.size_unit.show(item.size()), widths.size, out);
            times.write(item.time(settings.clock), out)?;
            out.push(b' ');
        }
        self.quote(&item.name);
        if self.aligns_quotes && self.name == *item.name {
            out.push(b' ');
        }
        let length = out.len() - start + width(&self.name);
        self.paint(&item.name, item.kind, item.mode(), out);
        let mut marked = Some((item.kind, item.mode()));
        if let Some(link) = item.link.as_ref().filter(|_| settings.format == Format::Long) {
            out.extend_from_slice(b" -> ");
            self.quote(&link.text);
            out.extend_from_slice(&self.name);
            marked = link.target.as_ref().filter(|_| settings.marks > Marks::Folders).map(|to| (to.kind, to.mode));
        }
        let mark = match (marked, settings.marks) {
            (Some((kind, mode)), Marks::All) => indicator(kind, mode),
            (Some((kind, _)), Marks::Kinds) | (Some((kind @ Kind::Folder, _)), Marks::Folders) => indicator(kind, 0),
            _ => "",
        };
        out.extend_from_slice(mark.as_bytes());
        Ok(length + mark.len())
    }

    fn paint(&mut self, name: &[u8], kind: Kind, mode: u32, out: &mut Vec<u8>) {
        let attributes = self.settings.colors.as_ref().and_then(|colors| colors.of(name, kind, mode));
        if attributes.is_some() && !std::mem::replace(&mut self.colored, true) {
            out.extend_from_slice(b"\x1b[0m");
        }
        write_painted(&self.name, attributes, out);
    }

    /// Puts the name, as it is to be shown, in `self.name`.
    fn quote(&mut self, name: &[u8]) {
        let out = &mut self.name;
        out.clear();
        match self.settings.quoting {
            Quoting::Literal if self.settings.hide_controls => write_printable(name, out, |_, out| out.push(b'?')),
            Quoting::Literal => out.extend_from_slice(name),
            Quoting::Shell => *out = quote::gnu_if_needed(name),
            Quoting::ShellAlways => *out = quote::gnu(name),
            Quoting::Escape => write_escaped(&name.replace("\\", "\\\\").replace(" ", "\\ "), out),
            Quoting::C => {
                write_escaped(&[b"\"", &name.replace("\\", "\\\\").replace("\"", "\\\"")[..], b"\""].concat(), out)
            }
        }
    }

    fn flow(&self, out: &mut Output, cells: &[(usize, Vec<u8>)], separator: u8) -> Result<()> {
        let mut position = 0;
        for (number, (length, text)) in cells.iter().enumerate() {
            if number > 0 {
                let fits = self.settings.width == 0 || position + length + GAP < self.settings.width;
                out.write(&[separator, if fits { b' ' } else { self.settings.terminator }])?;
                position = if fits { position + GAP } else { 0 };
            }
            out.write(text)?;
            position += length;
        }
        out.byte(self.settings.terminator)
    }

    fn grid(&self, out: &mut Output, cells: &[(usize, Vec<u8>)]) -> Result<()> {
        let most = self.settings.width.div_ceil(GAP + 1).clamp(1, cells.len());
        let widths = (2..=most).rev().find_map(|columns| self.column_widths(cells, columns)).unwrap_or(vec![0]);
        let rows = cells.len().div_ceil(widths.len());
        for row in 0..rows {
            let (first, step) =
                if self.settings.format == Format::Rows { (row * widths.len(), 1) } else { (row, rows) };
            let (mut position, mut column_start) = (0, 0);
            for ((length, text), width) in cells[first..].iter().step_by(step).zip(&widths) {
                self.indent(position, column_start, out.buffer());
                out.write(text)?;
                position = column_start + length;
                column_start += width;
            }
            out.byte(self.settings.terminator)?;
        }
        Ok(())
    }

    /// The width of each column, if that many fit.
    fn column_widths(&self, cells: &[(usize, Vec<u8>)], columns: usize) -> Option<Vec<usize>> {
        let rows = cells.len().div_ceil(columns);
        let mut widths = vec![GAP + 1; columns];
        let mut total = columns * (GAP + 1);
        for (number, (length, _)) in cells.iter().enumerate() {
            let column = if self.settings.format == Format::Rows { number % columns } else { number / rows };
            let needed = length + if column + 1 < columns { GAP } else { 0 };
            if needed > widths[column] {
                total += needed - std::mem::replace(&mut widths[column], needed);
                if total >= self.settings.width {
                    return None;
                }
            }
        }
        Some(widths)
    }

    fn indent(&self, mut from: usize, to: usize, out: &mut Vec<u8>) {
        let tab = self.settings.tab;
        while from < to {
            let tabs = tab != 0 && to / tab > (from + 1) / tab;
            out.push(if tabs { b'\t' } else { b' ' });
            from += if tabs { tab - from % tab } else { 1 };
        }
    }
}
