//! `less` and `more`: a page at a time on a terminal, and plain `cat` anywhere else.

use std::io::Write;

use bstr::ByteSlice;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{execute, queue};
use unicode_width::UnicodeWidthChar;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::{Code, Result};
use crate::stream::{Input, Limit, POLL, check};
use crate::text::quote;
use crate::text::regex::{Options, Regex, Syntax};

pub const LESS: Command = pager("less");
pub const MORE: Command = pager("more");

const NUMBERS: Opt = Opt::flag('N', "LINE-NUMBERS", "number the lines");
const CHOP: Opt = Opt::flag('S', "chop-long-lines", "cut long lines, and do not wrap them");
const IGNORE_CASE: Opt = Opt::flag('i', "ignore-case", "search in either case");

const fn pager(name: &'static str) -> Command {
    const OPTIONS: &[Opt] = &[
        NUMBERS,
        CHOP,
        IGNORE_CASE,
        Opt::flag('R', "RAW-CONTROL-CHARS", "show colours, as is always done"),
        Opt::flag('F', "quit-if-one-screen", "just print what fits on the screen, as is always done"),
    ];
    Command::new(name, "show text a page at a time", run)
        .options(OPTIONS)
        .details("Keys: Space and b for a page, j and k for a line, g and G for the ends, / to search, n and N to repeat it, q to leave.")
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let is_paging = cx.out.fd().is_terminal() && cx.env("TERM").is_none_or(|term| term != "dumb");
    cx.for_each_input(args.operands(), |cx, _, input| {
        if !is_paging {
            return cx.out.copy_from(input).map(drop);
        }
        let (columns, rows) = terminal::size().ok().filter(|size| size.0 > 0 && size.1 > 1).unwrap_or((80, 24));
        let mut pager = Pager {
            input,
            numbered: args.has(&NUMBERS),
            chopped: args.has(&CHOP),
            ignore_case: args.has(&IGNORE_CASE),
            columns: columns.into(),
            height: usize::from(rows) - 1,
            rows: Vec::new(),
            lines: 0,
            size: 0,
            top: 0,
        };
        if pager.load(pager.height + 1)? {
            return cx.out.flush().and_then(|()| pager.interact());
        }
        pager.rows.iter().try_for_each(|row| cx.out.line(row.as_bytes()))
    })
}

struct Pager<'a> {
    input: &'a mut Input,
    numbered: bool,
    chopped: bool,
    ignore_case: bool,
    columns: usize,
    height: usize,
    /// What has been read, cut to the width of the screen.
    rows: Vec<String>,
    lines: u64,
    size: usize,
    top: usize,
}

/// Gives the terminal back, however the pager ends.
struct Screen;

impl Drop for Screen {
    fn drop(&mut self) {
        // There is nothing to do about a terminal that has gone.
        let _ = terminal::disable_raw_mode().and(execute!(std::io::stdout(), LeaveAlternateScreen));
    }
}

impl Pager<'_> {
    /// Reads until there are `count` rows, and says whether there were so many.
    fn load(&mut self, count: usize) -> Result<bool> {
        while self.rows.len() < count {
            let Some(line) = self.input.record(b'\n')? else { return Ok(false) };
            self.lines += 1;
            self.size += line.len() + size_of::<String>();
            Limit::Memory.check(self.size)?;
            let number = if self.numbered { format!("{:7} ", self.lines) } else { String::new() };
            let rows = wrap(&(number + &line.trim_end_with(|c| c == '\r').to_str_lossy()), self.columns);
            self.rows.extend(rows.into_iter().take(if self.chopped { 1 } else { usize::MAX }));
        }
        Ok(true)
    }

    /// As `load`, with the terminal back in the mode where Ctrl-C can stop a long wait.
    fn load_interruptibly(&mut self, count: usize) -> Result<bool> {
        terminal::disable_raw_mode()?;
        let loaded = self.load(count);
        terminal::enable_raw_mode()?;
        loaded
    }

    fn interact(&mut self) -> Result<()> {
        let _screen = Screen;
        terminal::enable_raw_mode().and_then(|()| execute!(std::io::stdout(), EnterAlternateScreen))?;
        let (mut pattern, mut note) = (String::new(), String::new());
        loop {
            let more = self.load_interruptibly(self.top.saturating_add(self.height + 1))?;
            self.top = self.top.min(self.rows.len().saturating_sub(self.height));
            self.draw(if !note.is_empty() {
                &note
            } else if more {
                ":"
            } else {
                "(END)"
            })?;
            note.clear();
            match key()? {
                KeyCode::Char('q' | 'Q') | KeyCode::Esc => return Ok(()),
                KeyCode::Char(' ' | 'f') | KeyCode::PageDown => self.top += self.height,
                KeyCode::Char('b') | KeyCode::PageUp => self.top = self.top.saturating_sub(self.height),
                KeyCode::Char('j') | KeyCode::Down | KeyCode::Enter => self.top += 1,
                KeyCode::Char('k') | KeyCode::Up => self.top = self.top.saturating_sub(1),
                KeyCode::Char('g' | '<') | KeyCode::Home => self.top = 0,
                KeyCode::Char('G' | '>') | KeyCode::End => self.top = usize::MAX,
                KeyCode::Char(letter @ ('/' | 'n' | 'N')) => {
                    if letter == '/' {
                        pattern = self.ask()?;
                    }
                    note = self.search(&pattern, letter != 'N')?;
                }
                _ => {}
            }
        }
    }

    /// Moves to the next row that matches, or returns why not.
    fn search(&mut self, pattern: &str, forward: bool) -> Result<String> {
        let regex = match Regex::new(pattern.as_bytes(), Options::new(Syntax::Extended).ignore_case(self.ignore_case)) {
            Ok(regex) => regex,
            Err(error) => return Ok(error.to_string()),
        };
        let mut at = Some(self.top);
        while let Some(row) = at.and_then(|row| row.checked_add_signed(if forward { 1 } else { -1 })) {
            if row >= self.rows.len() {
                self.load_interruptibly(row + 1000)?;
            }
            at = self.rows.get(row).map(|_| row);
            if at.is_some() && regex.is_match(self.rows[row].as_bytes())? {
                self.top = row;
                return Ok(String::new());
            }
        }
        Ok("Pattern not found".to_owned())
    }

    fn ask(&self) -> Result<String> {
        let mut text = String::new();
        loop {
            self.draw(&format!("/{text}"))?;
            match key()? {
                KeyCode::Enter => return Ok(text),
                KeyCode::Backspace => drop(text.pop()),
                KeyCode::Char(character) => text.push(character),
                _ => {}
            }
        }
    }

    fn draw(&self, status: &str) -> Result<()> {
        let mut screen = Vec::new();
        queue!(screen, crossterm::cursor::MoveTo(0, 0), terminal::Clear(terminal::ClearType::All))?;
        self.rows.iter().skip(self.top).take(self.height).try_for_each(|row| write!(screen, "{row}\x1b[m\r\n"))?;
        let mut stdout = std::io::stdout();
        Ok(stdout.write_all(&[&screen, status.as_bytes()].concat()).and_then(|()| stdout.flush())?)
    }
}

fn key() -> Result<KeyCode> {
    loop {
        check()?;
        if event::poll(POLL)?
            && let Event::Key(KeyEvent { code, modifiers, .. }) = event::read()?
        {
            return if code == KeyCode::Char('c') && modifiers == KeyModifiers::CONTROL {
                Err(Code::Signal(2).into())
            } else {
                Ok(code)
            };
        }
    }
}

/// Cuts a line into rows. Colours pass through, and every other control character is made harmless.
fn wrap(mut line: &str, columns: usize) -> Vec<String> {
    let (mut rows, mut row, mut width) = (Vec::new(), String::new(), 0);
    while let Some(character) = line.chars().next() {
        let after_color = line.strip_prefix("\x1b[").and_then(|rest| {
            rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix(['m', 'K'])
        });
        if let Some(rest) = after_color {
            row += &line[..line.len() - rest.len()];
            line = rest;
            continue;
        }
        let (own, rest) = line.split_at(character.len_utf8());
        let shown = if character == '\t' { " ".repeat(8 - width % 8) } else { quote::harmless(own.as_bytes()) };
        let step = if character.is_control() { shown.len() } else { character.width().unwrap_or(0) };
        if width + step > columns && width > 0 {
            rows.push(std::mem::take(&mut row));
            width = 0;
        }
        (row, width, line) = (row + &shown, width + step, rest);
    }
    rows.push(row);
    rows
}
