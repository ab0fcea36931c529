//! `--help`, from a command's table.

use super::{Command, Opt, Takes};

const HELP_COLUMN: usize = 30;

impl Opt {
    /// How the help shows it: `-n, --lines=NUM`.
    pub fn synopsis(&self) -> String {
        let letters = self.letters().map(|letter| format!("-{letter}"));
        let forms: Vec<String> = letters.chain(self.names().map(|name| format!("--{name}"))).collect();
        let value = self.value_name;
        let value = match (self.takes, self.long.is_empty()) {
            (Takes::Nothing, _) => String::new(),
            (Takes::Value, false) => format!("={value}"),
            (Takes::Value | Takes::Pair, _) => format!(" {value}"),
            (Takes::Optional, false) => format!("[={value}]"),
            (Takes::Optional, true) => format!("[{value}]"),
        };
        forms.join(", ") + &value
    }
}

impl Command {
    /// Its usage line.
    pub fn synopsis(&self) -> String {
        let options = if self.options.is_empty() { "" } else { " [OPTION]..." };
        format!("{}{options} {}", self.name, self.operands).trim_end().to_owned()
    }

    /// What `--help` prints.
    pub fn help(&self) -> String {
        let mut text = format!("Usage: {}\n{}: {}\n", self.synopsis(), self.name, self.summary);
        if !self.options.is_empty() {
            text.push('\n');
        }
        for opt in self.options {
            let indent = if opt.short == Opt::LONG { "      " } else { "  " };
            text += &format!("{:HELP_COLUMN$}  {}\n", indent.to_owned() + &opt.synopsis(), opt.help);
        }
        if !self.details.is_empty() {
            text += &format!("\n{}\n", self.details.trim_matches('\n'));
        }
        text
    }
}
