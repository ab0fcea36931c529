//! A user's own SQL, run statement by statement on a connection that nothing else uses afterwards.
//!
//! Without leave to write, the connection is read-only, and only queries are sent, so that none can undo that.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Tables;
use super::dialect::Dialect;
use super::engine::Each;
use crate::error::{Code, Error, Result};

const QUERIES: [&str; 9] = ["SELECT", "WITH", "VALUES", "TABLE", "SHOW", "EXPLAIN", "DESCRIBE", "DESC", "PRAGMA"];
/// The usual ways for a privileged account to reach its server's files, which may well be this host's.
static SERVER_FILES: LazyLock<Regex> = LazyLock::new(|| {
    let functions = r"pg_read_(binary_)?file|pg_ls_\w+|pg_stat_file|pg_file_\w+|lo_(im|ex)port|load_file";
    Regex::new(&format!(r"(?i-u)\b(({functions})\W*\(|(out|dump|in)file\W*['\x22]|(to|from)\s+program\b)"))
        .expect("a fixed pattern")
});

pub fn reaches_the_host() -> Error {
    Error::new(Code::NotPermitted, "SQL may not reach the host's files")
}

struct Statement<'a> {
    text: &'a str,
    /// Its first word, in capitals.
    verb: String,
}

impl Tables {
    /// Runs `sql`, and returns how many rows it changed.
    pub(super) fn run_sql(&self, sql: &str, writes: bool, each: Each) -> Result<u64> {
        let statements = split(self.dialect, sql.trim_start_matches('\u{feff}'));
        if statements.is_empty() {
            return Err(Error::invalid("there is no SQL to run"));
        }
        for Statement { text, verb } in &statements {
            let on_server = self.dialect != Dialect::Sqlite && SERVER_FILES.is_match(text.as_bytes());
            if on_server || matches!(verb.as_str(), "COPY" | "LOAD" | "ATTACH" | "INSTALL") {
                return Err(reaches_the_host());
            } else if !writes && !QUERIES.contains(&verb.as_str()) {
                return Err(Error::new(Code::ReadOnly, format!("only queries run here, and {verb} is not one")));
            }
        }
        let mut session = self.pool.engine.connect(writes)?;
        if !writes && self.dialect == Dialect::Postgres {
            // A query can change the default for later transactions, but not the one that it is in.
            session.execute("BEGIN READ ONLY")?;
        }
        let (mut changed, mut is_open) = (0, false);
        let done = statements.iter().try_for_each(|Statement { text, verb }| {
            let count = session.run(text, each)?;
            changed += if QUERIES.contains(&verb.as_str()) { 0 } else { count };
            is_open = match verb.as_str() {
                "BEGIN" | "START" => true,
                "COMMIT" | "END" | "ROLLBACK" => text.split_whitespace().any(|word| word.eq_ignore_ascii_case("TO")),
                _ => is_open,
            };
            Ok(())
        });
        self.catalog.forget();
        match done {
            Ok(()) if is_open => {
                Err(Error::invalid("the transaction was left open, and has been rolled back")
                    .hint("end it with COMMIT"))
            }
            done => done.map(|()| changed),
        }
    }
}

/// Cuts at the semicolons that end statements. Each piece is prepared alone, so a wrong cut is only a syntax error.
fn split(dialect: Dialect, sql: &str) -> Vec<Statement<'_>> {
    let (mut statements, mut start, mut at) = (Vec::new(), 0, 0);
    let (mut verb, mut has_body, mut depth) = (None::<String>, false, 0u32);
    while at <= sql.len() {
        let rest = &sql[at..];
        let token = &rest[..token_length(dialect, rest)];
        let is = |word: &str| token.eq_ignore_ascii_case(word);
        if rest.is_empty() || token == ";" && depth == 0 {
            statements.extend(verb.take().map(|verb| Statement { text: &sql[start..at], verb }));
            (start, has_body) = (at + 1, false);
        } else if verb.is_none() && !is_blank(dialect, token) && token != "(" {
            verb = Some(token.to_uppercase());
        } else if verb.as_deref() == Some("CREATE") && ["TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"].into_iter().any(is)
        {
            has_body = true;
        } else if has_body && (is("BEGIN") || is("CASE") && !sql[..at].trim_end().to_uppercase().ends_with("END")) {
            depth += 1;
        } else if has_body && is("END") {
            let next = rest[3..]
                .split(|c: char| !c.is_alphabetic() && c != ';')
                .find(|word| !word.is_empty())
                .unwrap_or_default();
            let closes_other =
                ["IF", "LOOP", "WHILE", "REPEAT"].contains(&next.trim_end_matches(';').to_uppercase().as_str());
            depth = depth.saturating_sub(u32::from(!closes_other));
        }
        at += token.len().max(1);
    }
    statements
}

/// MySQL runs what is in a comment that starts `/*!` or `/*M!`.
fn is_blank(dialect: Dialect, token: &str) -> bool {
    let is_comment = token.starts_with("/*") && !token.starts_with("/*!") && !token.starts_with("/*M!");
    is_comment
        || token.starts_with("--")
        || dialect == Dialect::Mysql && token.starts_with('#')
        || token.trim().is_empty()
}

fn token_length(dialect: Dialect, rest: &str) -> usize {
    let through = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = |from: usize| rest[from..].find(|c| !is_word(c)).map_or(rest.len(), |at| from + at);
    let escaped = |from: usize, quote: u8| {
        let mut is_escaped = false;
        let is_end = |byte: u8| {
            let ends = !is_escaped && byte == quote;
            is_escaped = !is_escaped && byte == b'\\';
            ends
        };
        rest.bytes().skip(from).position(is_end).map_or(rest.len(), |at| from + at + 1)
    };
    match (rest.as_bytes(), dialect) {
        ([b'-', b'-', ..], _) | ([b'#', ..], Dialect::Mysql) => through(1, "\n"),
        ([b'/', b'*', ..], _) => through(2, "*/"),
        ([b'E' | b'e', b'\'', ..], Dialect::Postgres) => escaped(2, b'\''),
        ([quote @ (b'\'' | b'"'), ..], Dialect::Mysql) => escaped(1, *quote),
        ([b'\'' | b'"' | b'`', ..], _) => through(1, &rest[..1]),
        ([b'[', ..], Dialect::Sqlite) => through(1, "]"),
        ([b'$', ..], Dialect::Postgres) if rest[word(1)..].starts_with('$') => through(word(1) + 1, &rest[..=word(1)]),
        _ => word(0).max(rest.chars().next().map_or(0, char::len_utf8)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verbs(dialect: Dialect, sql: &str) -> String {
        split(dialect, sql).iter().map(|statement| statement.verb.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_a_bare_semicolon_ends_a_statement() {
        assert_eq!(
            verbs(Dialect::Sqlite, "-- a;\n(select ';', [;], 'é''; x');; /* ; */ delete from t;"),
            "SELECT DELETE"
        );
        assert_eq!(verbs(Dialect::Postgres, r"do $a$ x; $$ $a$; select E'\';', '\'; end"), "DO SELECT END");
        assert_eq!(verbs(Dialect::Mysql, r"select '\';'; # x;"), "SELECT");
        assert_eq!(
            verbs(Dialect::Sqlite, "create trigger t begin select case 1 when 1 then 2 end; end; drop x"),
            "CREATE DROP"
        );
    }
}
