//! The line editor: reedline, with grasp's completion, colours and idea of a whole command.

use std::sync::Arc;
use std::time::Duration;

use nu_ansi_term::{Color, Style};
use parking_lot::Mutex;
use reedline::{
    ColumnarMenu, Completer, CompletionResult, CompletionStatus, DefaultHinter, EditCommand, EditMode, Emacs,
    Highlighter, HistoryItem, KeyCode, KeyModifiers, Keybindings, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu,
    Signal, Span, StyledText, Suggestion, ValidationResult, Validator, Vi,
};

use super::history::History;
use super::prompt::Prompt;
use super::terminal::Plain;
use super::{Typed, highlight};
use crate::error::Result;
use crate::frontends::complete::{Candidate, Knowledge};
use crate::syntax::is_complete;

const MENU: &str = "completions";
/// How long Tab waits for a listing before it lets typing go on and fills the menu later.
const PATIENCE: Duration = Duration::from_millis(60);

pub struct Editor {
    /// Absent only while it is being changed.
    reedline: Option<Reedline>,
    assistant: Assistant,
    vi_keys: bool,
}

/// Answers the editor's questions about the line.
#[derive(Clone, Default)]
struct Assistant {
    knowledge: Arc<Mutex<Option<Knowledge>>>,
    /// The line whose completions are waiting for a listing.
    waiting: Option<String>,
}

impl Editor {
    pub fn new(history: History) -> Editor {
        let assistant = Assistant::default();
        let menu = ColumnarMenu::default()
            .with_name(MENU)
            .with_marker("")
            .with_text_style(Style::new())
            .with_description_text_style(Style::new().dimmed());
        let reedline = Reedline::create()
            .with_history(Box::new(history))
            .with_history_exclusion_prefix(Some(" ".to_owned()))
            .with_completer(Box::new(assistant.clone()))
            .with_highlighter(Box::new(assistant.clone()))
            .with_validator(Box::new(assistant.clone()))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_hinter(Box::new(DefaultHinter::default().with_style(Color::DarkGray.normal())))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_edit_mode(keys(false))
            .use_bracketed_paste(true);
        Editor { reedline: Some(reedline), assistant, vi_keys: false }
    }

    pub fn read(&mut self, prompt: &Prompt, knowledge: Knowledge, early: &mut Plain) -> Result<Typed> {
        *self.assistant.knowledge.lock() = Some(knowledge);
        let mut reedline = self.reedline.take().unwrap_or_else(Reedline::create).with_ansi_colors(prompt.color);
        if std::mem::replace(&mut self.vi_keys, prompt.vi_keys) != prompt.vi_keys {
            reedline = reedline.with_edit_mode(keys(prompt.vi_keys));
        }
        // Without colour, a suggestion would look like text that has been typed.
        let reedline = self.reedline.insert(if prompt.color { reedline } else { reedline.disable_hints() });
        match early.take_typed_ahead() {
            (line, true) => {
                eprintln!("{}{line}", prompt.first);
                // A line that can't be kept is still run.
                let _ = reedline.history_mut().save(HistoryItem::from_command_line(&line));
                return Ok(Typed::Line(line));
            }
            (start, false) if start.starts_with('\x04') => return Ok(Typed::End),
            (start, false) => reedline.run_edit_commands(&[EditCommand::InsertString(
                start.replace(|c: char| c.is_control() && c != '\n', ""),
            )]),
        }
        Ok(match reedline.read_line(prompt)? {
            Signal::Success(line) => Typed::Line(line),
            Signal::CtrlD => Typed::End,
            _ => Typed::Interrupt,
        })
    }
}

fn keys(vi: bool) -> Box<dyn EditMode> {
    let with_tab = |mut keys: Keybindings| {
        keys.add_binding(
            KeyModifiers::NONE,
            KeyCode::Tab,
            ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext]),
        );
        keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
        keys
    };
    if vi {
        Box::new(Vi::new(
            with_tab(reedline::default_vi_insert_keybindings()),
            reedline::default_vi_normal_keybindings(),
            reedline::default_vi_visual_keybindings(),
        ))
    } else {
        Box::new(Emacs::new(with_tab(reedline::default_emacs_keybindings())))
    }
}

impl Assistant {
    fn candidates(&self, line: &str, patience: Duration) -> Option<Vec<Candidate>> {
        self.knowledge.lock().as_ref()?.complete(line, patience)
    }
}

impl Completer for Assistant {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        // Only the first request waits, so that keys typed meanwhile are not slowed.
        let found = self.candidates(&line[..cursor], if self.waiting.is_some() { Duration::ZERO } else { PATIENCE });
        self.waiting = found.is_none().then(|| line[..cursor].to_owned());
        let suggestion = |candidate: Candidate| Suggestion {
            value: candidate.text,
            display_override: Some(candidate.label),
            description: Some(candidate.description),
            span: Span::new(candidate.span.start, candidate.span.end),
            append_whitespace: candidate.ends_word,
            ..Suggestion::default()
        };
        found.map_or(CompletionResult::Pending, |found| {
            CompletionResult::fresh(found.into_iter().map(suggestion).collect::<Vec<_>>())
        })
    }

    fn poll_completion(&mut self) -> CompletionStatus {
        match self.waiting.as_ref().map(|line| self.candidates(line, Duration::ZERO)) {
            None => CompletionStatus::Idle,
            Some(None) => CompletionStatus::Pending,
            Some(Some(_)) => {
                self.waiting = None;
                CompletionStatus::Ready
            }
        }
    }
}

impl Highlighter for Assistant {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        self.knowledge.lock().as_ref().map(|knowledge| highlight::highlight(knowledge, line)).unwrap_or_default()
    }
}

impl Validator for Assistant {
    fn validate(&self, line: &str) -> ValidationResult {
        if is_complete(format!("{line}\n").as_bytes()) {
            ValidationResult::Complete
        } else {
            ValidationResult::Incomplete
        }
    }
}
