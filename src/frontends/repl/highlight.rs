//! Colouring a line as it is typed.

use std::time::Duration;

use nu_ansi_term::{Color, Style};
use reedline::StyledText;

use crate::frontends::complete::Knowledge;
use crate::frontends::complete::scan::{Role, Token, scan};

/// How long the word being typed may wait for its folder's listing. Other words never wait.
const PATIENCE: Duration = Duration::from_millis(3);
/// A longer line is a paste, and is left plain.
const MAX_LINE: usize = 16 * 1024;

pub fn highlight(knowledge: &Knowledge, line: &str) -> StyledText {
    let mut styles = vec![Style::new(); line.len()];
    if line.len() <= MAX_LINE {
        // A here-document's lines are no commands.
        let end = line.find("<<").and_then(|mark| Some(mark + line[mark..].find('\n')?)).unwrap_or(line.len());
        for token in scan(&line[..end]).0 {
            let patience = if token.span.end == line.len() { PATIENCE } else { Duration::ZERO };
            styles[token.span.clone()].fill(style(knowledge, &token, patience));
        }
    }
    let (mut text, mut start) = (StyledText::new(), 0);
    for run in styles.chunk_by(|a, b| a == b) {
        text.push((run[0], line[start..start + run.len()].to_owned()));
        start += run.len();
    }
    text
}

fn style(knowledge: &Knowledge, token: &Token, patience: Duration) -> Style {
    let exists =
        || !token.text.is_empty() && !token.text.starts_with('-') && knowledge.look_up(&token.text, patience).is_some();
    match token.role {
        Role::Command if knowledge.is_command(&token.text) || token.text.contains('/') && exists() => {
            Color::Green.bold()
        }
        Role::Command if token.text.contains(['$', '`']) => Style::new(),
        Role::Command => Color::Red.bold(),
        Role::Keyword | Role::Operator => Color::Purple.normal(),
        Role::Quoted => Color::Yellow.normal(),
        Role::Variable | Role::Assignment => Color::Cyan.normal(),
        Role::Comment => Style::new().dimmed(),
        Role::Argument | Role::Target if exists() => Style::new().underline(),
        Role::Argument | Role::Target => Style::new(),
    }
}
