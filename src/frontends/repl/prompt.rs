//! The prompt: `PS1`, or else the folder, its mount's mode, pending changes and the last status.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use nu_ansi_term::{Color, Style};
use reedline::{PromptEditMode, PromptHistorySearch, PromptHistorySearchStatus, PromptViMode};

use crate::shell::Interpreter;
use crate::stream::{Handle, spawn};
use crate::text::quote;
use crate::vfs::{Mode, Pending, Tree};

/// How long the prompt waits for the count of changes before it shows the last one.
const COUNT_TIME: Duration = Duration::from_millis(15);

pub struct Prompt {
    pub first: String,
    pub continuation: String,
    pub color: bool,
    pub vi_keys: bool,
}

#[derive(Default)]
pub struct Prompter {
    changes: usize,
    counting: Option<Handle<usize>>,
}

impl Prompter {
    pub fn prompt(&mut self, shell: &mut Interpreter, editing: bool) -> Prompt {
        let color = editing && shell.var("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut custom = |name| shell.prompt(name).map(|text| text.to_str_lossy().replace(['\x01', '\x02'], ""));
        let (first, continuation) = (custom("PS1"), custom("PS2").unwrap_or_else(|| "> ".to_owned()));
        Prompt {
            first: first.unwrap_or_else(|| self.own_prompt(shell, color)),
            continuation,
            color,
            vi_keys: shell.wants_vi_keys(),
        }
    }

    fn own_prompt(&mut self, shell: &Interpreter, color: bool) -> String {
        let paint = |style: Style, text: String| if color { style.paint(text).to_string() } else { text };
        let (fs, status) = (shell.fs(), shell.status());
        let mode = fs.tree().place(fs.cwd().into()).mount.mode;
        let mut parts = vec![
            paint(Color::Cyan.bold(), quote::harmless(fs.cwd())),
            paint(Style::new().dimmed(), format!("({mode})")),
        ];
        let changes = self.count_changes(fs.tree());
        parts.extend((changes > 0).then(|| {
            paint(Color::Yellow.normal(), format!("{changes} change{}", if changes == 1 { "" } else { "s" }))
        }));
        parts.extend((status != 0).then(|| paint(Color::Red.bold(), format!("[{status}]"))));
        parts.join(" ") + " $ "
    }

    fn count_changes(&mut self, tree: &Tree) -> usize {
        let overlays: Vec<_> = tree.mounts().into_iter().filter(|mount| mount.mode == Mode::CopyOnWrite).collect();
        if overlays.is_empty() {
            return 0;
        }
        self.take_count();
        let count = move || {
            let pending = overlays.iter().filter_map(|mount| mount.provider().ok()?.changes()?.pending().ok());
            Ok(pending.map(|changes| Pending::worth_listing(&changes).count()).sum())
        };
        self.counting = self.counting.take().or_else(|| spawn(count).ok());
        let start = Instant::now();
        while !self.take_count() && start.elapsed() < COUNT_TIME {
            std::thread::sleep(Duration::from_micros(500));
        }
        self.changes
    }

    fn take_count(&mut self) -> bool {
        self.counting
            .take_if(|counting| counting.is_done())
            .map(|done| self.changes = done.join().unwrap_or(0))
            .is_some()
    }
}

impl reedline::Prompt for Prompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.first.as_str().into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, mode: PromptEditMode) -> Cow<'_, str> {
        if mode == PromptEditMode::Vi(PromptViMode::Normal) { ": " } else { "" }.into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        self.continuation.as_str().into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let failing = if matches!(search.status, PromptHistorySearchStatus::Failing) { "failing " } else { "" };
        format!("({failing}search: {}) ", search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }
}
