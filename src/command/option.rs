//! The definition of one option.

/// What follows an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// Nothing.
    Nothing,
    /// A value, attached or in the next word.
    Value,
    /// A value only if it is attached: `-i.bak`, `--color=always`.
    Optional,
    /// The next two words: `--arg NAME VALUE`.
    Pair,
}

/// An option. A `short` of [`Opt::LONG`] means that it has no letter, and an empty `long` that it has no name.
#[derive(Clone, Copy, Debug)]
pub struct Opt {
    /// Its letter.
    pub short: char,
    /// Its name, without dashes.
    pub long: &'static str,
    /// What follows it.
    pub takes: Takes,
    /// What the help calls its value.
    pub value_name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// Another letter for it.
    pub short_alias: char,
    /// Another name for it.
    pub long_alias: &'static str,
    /// Whether `-NUM` gives it that value.
    pub numeric: bool,
}

pub(super) const HELP: Opt = Opt::flag(Opt::LONG, "help", "show this help");
pub(super) const VERSION: Opt = Opt::flag(Opt::LONG, "version", "show the version");

impl Opt {
    /// In place of a letter, for an option that has only a name.
    pub const LONG: char = '\0';

    /// An option that takes nothing.
    pub const fn flag(short: char, long: &'static str, help: &'static str) -> Opt {
        Opt {
            short,
            long,
            takes: Takes::Nothing,
            value_name: "",
            help,
            short_alias: Opt::LONG,
            long_alias: "",
            numeric: false,
        }
    }

    /// An option that takes a value.
    pub const fn value(short: char, long: &'static str, value_name: &'static str, help: &'static str) -> Opt {
        Opt { takes: Takes::Value, value_name, ..Opt::flag(short, long, help) }
    }

    /// An option that takes a value only if it is attached.
    pub const fn optional(short: char, long: &'static str, value_name: &'static str, help: &'static str) -> Opt {
        Opt { takes: Takes::Optional, ..Opt::value(short, long, value_name, help) }
    }

    /// An option that takes two words.
    pub const fn pair(long: &'static str, value_names: &'static str, help: &'static str) -> Opt {
        Opt { takes: Takes::Pair, ..Opt::value(Opt::LONG, long, value_names, help) }
    }

    /// Gives it a second letter.
    pub const fn or_short(self, short_alias: char) -> Opt {
        Opt { short_alias, ..self }
    }

    /// Gives it a second name.
    pub const fn or_long(self, long_alias: &'static str) -> Opt {
        Opt { long_alias, ..self }
    }

    /// Lets `-NUM` stand for it, as in `head -5`.
    pub const fn or_number(self) -> Opt {
        Opt { numeric: true, ..self }
    }

    /// Its letters.
    pub fn letters(&self) -> impl Iterator<Item = char> + use<> {
        [self.short, self.short_alias].into_iter().filter(|&letter| letter != Opt::LONG)
    }

    /// Its names.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.long, self.long_alias].into_iter().filter(|name| !name.is_empty())
    }

    /// How a message names it: `--lines`, or `-n` if it has no name.
    pub fn label(&self) -> String {
        if self.long.is_empty() { format!("-{}", self.short) } else { format!("--{}", self.long) }
    }
}

/// Defines each option as a constant, and `OPTIONS` as the table of them all.
macro_rules! options {
    ($($name:ident = $opt:expr;)*) => {
        $(pub const $name: Opt = $opt;)*
        pub const OPTIONS: &[Opt] = &[$($name),*];
    };
}
pub(crate) use options;

impl PartialEq for Opt {
    fn eq(&self, other: &Opt) -> bool {
        self.short == other.short && self.long == other.long
    }
}
