//! The commands of a session, by name.

use super::Command;

/// A set of commands.
#[derive(Clone, Default)]
pub struct Registry(foldhash::HashMap<&'static [u8], Command>);

impl Registry {
    /// Adds a command, in place of any of the same name.
    pub fn add(&mut self, command: Command) {
        self.0.insert(command.name.as_bytes(), command);
    }

    /// The command of this name.
    pub fn get(&self, name: &[u8]) -> Option<&Command> {
        self.0.get(name)
    }

    /// All of them, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Command> {
        self.0.values()
    }

    /// All of them, by name.
    pub fn sorted(&self) -> Vec<&Command> {
        let mut commands: Vec<&Command> = self.iter().collect();
        commands.sort_by_key(|command| command.name);
        commands
    }
}

impl FromIterator<Command> for Registry {
    fn from_iter<I: IntoIterator<Item = Command>>(commands: I) -> Registry {
        Registry(commands.into_iter().map(|command| (command.name.as_bytes(), command)).collect())
    }
}

/// The known word that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = if typed.len() > 5 { 2 } else { 1 };
    let near = known.into_iter().filter(|word| word.len() > 1 && word.len().abs_diff(typed.len()) <= allowed);
    let scored = near.map(|word| (strsim::osa_distance(typed, word), word));
    scored.filter(|(distance, _)| *distance <= allowed).min().map(|(_, word)| word)
}
