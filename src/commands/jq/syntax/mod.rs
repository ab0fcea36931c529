//! Compiles a filter in one pass: every name is defined before it is used, so the parser resolves it on the spot.

mod definitions;
mod lexer;
mod modules;
mod parser;
mod terms;
pub mod tree;

pub use modules::module_metadata;

use self::lexer::Span;
use self::parser::Parser;
use self::tree::Program;
use super::value::Value;

/// What a filter can name beyond its own text.
pub trait Surroundings {
    /// A variable that the command line or the environment supplies.
    fn variable(&self, name: &str) -> Option<Value>;

    /// Finds `NAME.EXTENSION` in the given folders, which are relative to the importer's file, or in the usual ones.
    fn module(&self, name: &str, extension: &str, search: &[String], importer: Option<&str>) -> Result<Source, String>;
}

pub struct Source {
    pub path: String,
    pub text: String,
}

/// Something wrong at a place in the source.
struct Problem {
    message: String,
    span: Span,
}

impl Problem {
    /// The message, its place, and the line with the culprit underlined.
    fn render(&self, source: &str, file: Option<&str>) -> String {
        let start = source[..self.span.start].rfind('\n').map_or(0, |end| end + 1);
        let line = source[start..].lines().next().unwrap_or_default();
        let column = self.span.start - start;
        let marks = "^".repeat(self.span.len().min(line.len().saturating_sub(column)).max(1));
        let place = format!("{}, line {}", file.unwrap_or(TOP_LEVEL), line_number(source, start));
        format!("{} at {place}, column {}:\n    {line}\n    {}{marks}", self.message, column + 1, " ".repeat(column))
    }
}

const TOP_LEVEL: &str = "<top-level>";

fn line_number(source: &str, position: usize) -> usize {
    1 + source[..position].matches('\n').count()
}

/// The program, or a message for each error in it.
pub fn compile(source: &str, surroundings: &dyn Surroundings) -> Result<Program, Vec<String>> {
    let mut unit = parser::Unit::new(surroundings);
    Parser::run(&mut unit, source, None, |parser| {
        parser.header()?;
        parser.unit.program.root = parser.main_query()?;
        Ok(())
    });
    if !unit.errors.is_empty() {
        return Err(unit.errors);
    }
    unit.program.find_single_nodes();
    Ok(unit.program)
}
