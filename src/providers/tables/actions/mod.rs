//! The actions of a database, a table and a row, by the names that AFS gives them.

mod rows;
mod shape;

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::engine::{Each, Out};
use super::render::printer;
use super::{Node, Tables};
use crate::error::{Code, Error, Result};
use crate::stream::Limit;
use crate::vfs::{Action, Actions, Arguments, Format, Outcome, Severity, Statements};

fn looks(name: &str, description: &str) -> Action {
    Action::new(name, description).severity(Severity::Ambient).read_only()
}

fn destroys(name: &str, description: &str) -> Action {
    Action::new(name, description).severity(Severity::Critical)
}

fn text<'a>(arguments: &'a Arguments, name: &str) -> &'a str {
    arguments.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn flag(arguments: &Arguments, name: &str) -> bool {
    arguments.get(name) == Some(&Value::Bool(true))
}

/// The bytes that `work` puts out, within the memory limit.
fn gather(work: impl FnOnce(Out) -> Result<()>) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    work(&mut |bytes| {
        all.extend_from_slice(bytes);
        Limit::Memory.check(all.len())
    })?;
    Ok(all)
}

/// `{"rows": […], "count": N}`. It is printed from the text, in which no number has been rounded.
fn rows_outcome(run: impl FnOnce(Each) -> Result<u64>, with_changes: bool) -> Result<Outcome> {
    let mut changes = 0;
    let lines = gather(|out| run(&mut printer(Format::Json, out)).map(|count| changes = count))?;
    let lines = String::from_utf8_lossy(&lines);
    let rows: Vec<&str> = lines.split_terminator('\n').collect();
    let more = if with_changes { format!(",\"changes\":{changes}") } else { String::new() };
    let output = format!("{{\"rows\":[{}],\"count\":{}{more}}}\n", rows.join(","), rows.len());
    let data = serde_json::from_str(&output).unwrap_or_else(|_| json!(output));
    Ok(Outcome { data, output: Some(output.into()), error: None })
}

impl Actions for Tables {
    fn of(&self, path: &[u8]) -> Result<Vec<Action>> {
        Ok(match self.node(path)? {
            Node::Root => {
                let query = looks(Statements::QUERY, "Run SQL that changes nothing");
                let execute = destroys(Statements::EXECUTE, "Run any SQL");
                let raw = [query, execute].map(|action| action.required("sql", "string", "one or more statements"));
                raw.into_iter().chain(shape::of_database(self.dialect)).collect()
            }
            Node::Table(table) if table.is_view => {
                rows::of_table().into_iter().filter(|action| action.read_only).collect()
            }
            Node::Table(_) => rows::of_table().into_iter().chain(shape::of_table()).collect(),
            Node::Row(table, _) if !table.key.is_empty() => rows::of_row(),
            _ => Vec::new(),
        })
    }

    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome> {
        let (name, writes) = (action.name.as_str(), !action.read_only);
        let sql = match self.node(path)? {
            Node::Root if arguments.contains_key("sql") => text(arguments, "sql").to_owned(),
            Node::Root => shape::change_database(self, name, arguments)?,
            Node::Table(table) if shape::of_table().contains(action) => {
                shape::change_table(self.dialect, &table, name, arguments)?
            }
            Node::Table(table) => return self.on_table(&table, name, arguments),
            Node::Row(table, row) => return self.on_row(&table, row, name, arguments).map(Outcome::from),
            _ => return Err(Code::NotFound.into()),
        };
        if self.dialect != Dialect::Sqlite && sql.contains('\0') {
            return Err(Error::invalid("SQL cannot hold a NUL"));
        }
        rows_outcome(|each| self.run_sql(&sql, writes, each), writes)
    }

    fn sql(&self, statements: &Statements, out: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.run_sql(statements.text, statements.may_write, &mut printer(statements.format, out)).map(drop)
    }
}
