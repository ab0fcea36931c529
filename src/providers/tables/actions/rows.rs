//! The actions that read and change rows. Each change is one transaction.

use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::{destroys, gather, looks, rows_outcome, text};
use crate::error::{Code, Error, Result};
use crate::providers::tables::catalog::{Class, Table, list};
use crate::providers::tables::condition::condition;
use crate::providers::tables::dialect::Dialect;
use crate::providers::tables::engine::{Cell, Session};
use crate::providers::tables::render::needs_guard;
use crate::providers::tables::write::{Fields, Values, not_a_row, parse_rows};
use crate::providers::tables::{Tables, key};
use crate::vfs::{Action, Arguments, Format, Outcome};

const WHERE: &str = "which rows: {\"column\": value}, or tests such as {\"age\": {\"$gte\": 18}}";

pub fn of_table() -> Vec<Action> {
    let choice = |names: &[&str]| json!({"type": "string", "enum": names});
    let count = json!({"type": "integer", "minimum": 0});
    vec![
        looks("query", "Find rows")
            .optional("where", "object", WHERE)
            .optional("orderBy", json!({}), "a column, or a list of columns and [column, \"asc\" or \"desc\"] pairs")
            .optional("limit", count.clone(), "at most this many")
            .optional("offset", count, "after this many"),
        looks("count", "Count rows").optional("where", "object", WHERE),
        looks("export", "Give every row").optional("format", choice(&["json", "csv"]), "json by default"),
        Action::new("insert", "Add a row").required("data", "object", "its values"),
        Action::new("bulk_insert", "Add rows, all or none").required(
            "rows",
            json!({"type": "array", "items": {"type": "object"}}),
            "their values",
        ),
        Action::new("import", "Add rows from a text, all or none")
            .required("format", choice(&["json", "csv"]), "the kind of text")
            .required("data", json!({}), "a JSON array, lines of JSON, or CSV")
            .optional("onConflict", choice(&["abort", "ignore", "replace"]), "what to do with a row whose key is taken")
            .optional("delimiter", "string", "what parts the fields of CSV; a comma by default")
            .optional("header", "boolean", "whether CSV starts with the columns' names, as it does by default"),
        destroys("update_where", "Change rows").required("where", "object", WHERE).required(
            "data",
            "object",
            "the new values",
        ),
        destroys("delete_where", "Remove rows").required("where", "object", WHERE),
    ]
}

pub fn of_row() -> Vec<Action> {
    vec![
        Action::new("update", "Change this row").required("data", "object", "the new values"),
        Action::new("duplicate", "Add a copy of this row, with a key that the database chooses"),
        destroys("delete", "Remove this row"),
        looks("validate", "Check that each column that needs a value has one, and that numbers are numbers"),
    ]
}

fn fields(row: Option<&Value>) -> Result<Fields> {
    serde_json::from_str(&row.unwrap_or(&Value::Null).to_string()).map_err(not_a_row)
}

fn ordering(table: &Table, order: Option<&Value>) -> Result<String> {
    let term = |term: &Value| {
        let (name, direction) = if term.is_array() { (&term[0], &term[1]) } else { (term, &Value::Null) };
        match (name.as_str(), direction.as_str().unwrap_or("asc").to_uppercase()) {
            (Some(name), direction) if direction == "ASC" || direction == "DESC" => {
                Ok(format!("{} {direction}", table.column(name)?.sql))
            }
            _ => Err(Error::invalid(format!("cannot order by {term}"))),
        }
    };
    let terms = order.map_or(&[][..], |order| order.as_array().map_or(std::slice::from_ref(order), Vec::as_slice));
    let terms = terms
        .iter()
        .map(term)
        .chain(table.key.iter().map(|column| Ok(column.sql.clone())))
        .collect::<Result<Vec<_>>>()?;
    Ok(if terms.is_empty() { String::new() } else { format!("ORDER BY {}", terms.join(", ")) })
}

/// An empty field is NULL, unless the column is one of text that may not be.
/// A field without the `'` that `export` puts before what a spreadsheet would take for a formula.
fn unguarded(field: &str) -> &str {
    field.strip_prefix('\'').filter(|rest| needs_guard(rest.as_bytes())).unwrap_or(field)
}

fn csv_rows(table: &Table, arguments: &Arguments) -> Result<Vec<Fields>> {
    let bad = |error: csv::Error| Error::invalid(error.to_string());
    let delimiter = match text(arguments, "delimiter").as_bytes() {
        [] => b',',
        &[byte] => byte,
        _ => return Err(Error::invalid("the delimiter must be one ASCII character")),
    };
    let has_header = arguments.get("header") != Some(&Value::Bool(false));
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(has_header)
        .from_reader(text(arguments, "data").as_bytes());
    let first = reader.headers().map_err(bad)?;
    let columns: Vec<_> = match has_header {
        true => first.iter().map(|name| table.column(unguarded(name))).collect::<Result<_>>()?,
        false if first.len() == table.columns.len() => table.columns.iter().collect(),
        false => return Err(Error::invalid(format!("with no header, each line needs {} fields", table.columns.len()))),
    };
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(bad)?;
        let values = columns.iter().zip(&record).map(|(column, field)| {
            let json = match field {
                "" if column.nullable || column.class != Class::Text => to_raw_value(&()),
                _ if column.class == Class::Json => serde_json::from_str(field),
                _ => to_raw_value(unguarded(field)),
            };
            Ok((column.name.clone(), json.map_err(not_a_row)?))
        });
        values.collect()
    };
    reader.records().map(row).collect()
}

fn imported_rows(table: &Table, arguments: &Arguments) -> Result<Vec<Fields>> {
    match (text(arguments, "format"), arguments.get("data")) {
        ("csv", Some(Value::String(_))) => csv_rows(table, arguments),
        ("json", Some(Value::Array(rows))) => rows.iter().map(|row| fields(Some(row))).collect(),
        ("json", Some(Value::String(text))) => match text.trim_start_matches('\u{feff}').trim_start() {
            array if array.starts_with('[') => serde_json::from_str(array).map_err(not_a_row),
            lines => parse_rows(lines.as_bytes()).collect(),
        },
        _ => Err(Error::invalid("data must be a text, or for json an array")),
    }
}

impl Tables {
    pub(super) fn on_table(&self, table: &Table, action: &str, arguments: &Arguments) -> Result<Outcome> {
        let filter = condition(self.dialect, table, arguments.get("where").unwrap_or(&json!({})))?;
        let number = |name| arguments.get(name).and_then(Value::as_u64);
        let data = match action {
            "export" if text(arguments, "format") == "csv" => {
                let csv = gather(|out| self.all_rows(table, Format::Sheet, out))?;
                return Ok(Outcome { data: String::from_utf8_lossy(&csv).into(), output: Some(csv), error: None });
            }
            "query" | "export" => {
                let (limit, offset) = (number("limit").unwrap_or(i64::MAX as u64), number("offset").unwrap_or(0));
                let order = ordering(table, arguments.get("orderBy"))?;
                let sql = format!("{} WHERE {filter} {order} LIMIT {limit} OFFSET {offset}", table.select());
                return rows_outcome(|each| self.pool.read(|session| session.run(&sql, each)), false);
            }
            "count" => {
                let rows = self
                    .pool
                    .read(|session| session.texts(&format!("SELECT count(*) FROM {} WHERE {filter}", table.sql)))?;
                json!({"count": rows.into_iter().next().and_then(|[count]| count?.parse::<u64>().ok())})
            }
            "insert" => self.insert_one(table, &self.values(table, &fields(arguments.get("data"))?)?)?,
            "bulk_insert" => {
                let rows = arguments.get("rows").and_then(Value::as_array).into_iter().flatten();
                json!({"count": self.insert_all(table, rows.map(|row| fields(Some(row))))?})
            }
            "import" => json!({"count": self.import(table, arguments)?}),
            _ if arguments.get("where").and_then(Value::as_object).is_none_or(Arguments::is_empty) => {
                return Err(Error::invalid("an empty 'where' would take in every row").hint("use sql for that"));
            }
            "update_where" => {
                let values = self.values(table, &fields(arguments.get("data"))?)?;
                json!({"count": self.pool.write(|session| self.update(session, table, &values, &filter))?})
            }
            _ => {
                json!({"count": self.pool.write(|session| session.execute(&format!("DELETE FROM {} WHERE {filter}", table.sql)))?})
            }
        };
        Ok(data.into())
    }

    pub(super) fn on_row(&self, table: &Table, name: &[u8], action: &str, arguments: &Arguments) -> Result<Value> {
        let only = self.only(table, name)?;
        let line = self.row(table, name)?.ok_or(Code::NotFound)?;
        let mut row = parse_rows(&line).next().ok_or(Code::NotFound)??;
        match action {
            "update" => self.save(table, name, fields(arguments.get("data"))?, true).map(|()| json!({"count": 1})),
            "delete" => {
                let sql = format!("DELETE FROM {} WHERE {only}", table.sql);
                Ok(json!({"count": self.pool.write(|session| session.execute(&sql))?}))
            }
            "duplicate" => {
                row.retain(|name, _| table.key.iter().all(|column| column.name != *name));
                self.insert_one(table, &self.values(table, &row)?)
            }
            _ => {
                let faults = table.columns.iter().zip(row.values()).filter_map(|(column, value)| match value.get() {
                    "null" if !column.nullable => Some(format!("'{}' must have a value", column.name)),
                    text if column.is_numeric() && text.starts_with('"') => {
                        Some(format!("'{}' is not a number", column.name))
                    }
                    _ => None,
                });
                let faults: Vec<String> = faults.collect();
                Ok(json!({"valid": faults.is_empty(), "errors": faults}))
            }
        }
    }

    /// Adds a row, and says what its file is called.
    fn insert_one(&self, table: &Table, values: &Values) -> Result<Value> {
        let (insertion, key, mut name) = (self.insertion(table, values), list(table.naming()), None);
        let mut note = |session: &mut dyn Session, sql: &str| {
            session.each_row(sql, |cells| {
                name = Some(format!("{}.json", String::from_utf8_lossy(&key::name(&table.key, cells))));
                match cells.contains(&Cell::Null) {
                    true => Err(Error::invalid(format!("the row needs a key, {key}"))),
                    false => Ok(()),
                }
            })
        };
        self.pool.write(|session| match self.dialect {
            _ if table.key.is_empty() => session.execute(&insertion),
            Dialect::Mysql => {
                let given = |name: &str| values.iter().find(|(column, value)| column.name == name && value != "NULL");
                let tests = table.key.iter().map(|column| {
                    format!("{} = {}", column.sql, given(&column.name).map_or("LAST_INSERT_ID()", |(_, value)| value))
                });
                session.execute(&insertion)?;
                note(
                    session,
                    &format!("SELECT {key} FROM {} WHERE {}", table.sql, tests.collect::<Vec<_>>().join(" AND ")),
                )
            }
            _ => note(session, &format!("{insertion} RETURNING {key}")),
        })?;
        Ok(json!({"count": 1, "name": name}))
    }

    fn import(&self, table: &Table, arguments: &Arguments) -> Result<u64> {
        let (rows, on_conflict) = (imported_rows(table, arguments)?, text(arguments, "onConflict"));
        let add = |session: &mut dyn Session, row: &Fields| {
            let values = self.values(table, row)?;
            let of_key = values.iter().filter(|(column, _)| table.key.iter().any(|part| part.name == column.name));
            let tests: Vec<String> = of_key.map(|(column, value)| format!("{} = {value}", column.sql)).collect();
            let same = tests.join(" AND ");
            let may_clash =
                matches!(on_conflict, "ignore" | "replace") && !tests.is_empty() && tests.len() == table.key.len();
            match may_clash && !session.texts::<1>(&format!("SELECT 1 FROM {} WHERE {same}", table.sql))?.is_empty() {
                true if on_conflict == "ignore" => Ok(0),
                true => self.update(session, table, &values, &same),
                false => session.execute(&self.insertion(table, &values)),
            }
        };
        self.pool.write(|session| rows.iter().map(|row| add(session, row)).sum())
    }
}
