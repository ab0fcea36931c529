//! Where the three kinds of SQL differ: quoting, and the queries that describe a database.

use bstr::ByteSlice;

use super::render::to_hex;
use crate::error::{Error, Result};

/// A kind of SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// SQLite's.
    Sqlite,
    /// PostgreSQL's.
    Postgres,
    /// That of MySQL and MariaDB.
    Mysql,
}

impl Dialect {
    pub(super) fn name(self) -> &'static str {
        match self {
            Dialect::Sqlite => "SQLite",
            Dialect::Postgres => "PostgreSQL",
            Dialect::Mysql => "MySQL",
        }
    }

    /// A name, quoted.
    pub(super) fn quote(self, name: &str) -> String {
        let mark = if self == Dialect::Mysql { "`" } else { "\"" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    /// A literal for a text, which means the same whatever the connection's settings for backslashes.
    pub(super) fn text(self, text: &[u8]) -> Result<String> {
        let quoted = text.to_str().ok().filter(|text| !text.contains('\0')).map(|text| text.replace('\'', "''"));
        match (self, quoted) {
            (Dialect::Postgres, Some(quoted)) => Ok(format!("E'{}'", quoted.replace('\\', "\\\\"))),
            (Dialect::Postgres, None) => Err(Error::invalid("text in PostgreSQL must be UTF-8 with no NUL")),
            (Dialect::Sqlite, Some(quoted)) => Ok(format!("'{quoted}'")),
            (Dialect::Sqlite, None) => Ok(format!("CAST({} AS TEXT)", self.blob(text))),
            (Dialect::Mysql, Some(quoted)) if !quoted.contains(['\\', '?', ':']) => Ok(format!("'{quoted}'")),
            (Dialect::Mysql, _) => Ok(format!("_utf8mb4 {}", self.blob(text))),
        }
    }

    pub(super) fn blob(self, bytes: &[u8]) -> String {
        let mut hex = Vec::new();
        to_hex(bytes, &mut hex);
        format!("{}{}'", if self == Dialect::Postgres { "E'\\\\x" } else { "x'" }, hex.as_bstr())
    }

    /// Gives each table's name, its name in SQL if that is not just the same quoted, and 1 for a view.
    pub(super) fn tables(self) -> &'static str {
        match self {
            Dialect::Sqlite => {
                "SELECT name, NULL, type = 'view' FROM pragma_table_list
                WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*'"
            }
            Dialect::Postgres => {
                "SELECT CASE WHEN pg_table_is_visible(c.oid) THEN relname::text ELSE nspname || '.' || relname END,
                    c.oid::regclass::text, (relkind IN ('v', 'm'))::int
                FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
                    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"
            }
            Dialect::Mysql => {
                "SELECT table_name, NULL, table_type LIKE '%VIEW' FROM information_schema.tables WHERE table_schema = DATABASE()"
            }
        }
    }

    /// Gives each column's name, type, 1 if it may be null, default, place in the primary key, and 1 if it is
    /// generated. `$T` is the table's name as a literal.
    pub(super) fn columns(self) -> &'static str {
        match self {
            Dialect::Sqlite => {
                "SELECT name, type, NOT \"notnull\", dflt_value, pk, hidden > 1 FROM pragma_table_xinfo($T) WHERE hidden <> 1"
            }
            Dialect::Postgres => {
                "SELECT attname, format_type(atttypid, atttypmod), (NOT attnotnull)::int, pg_get_expr(adbin, adrelid),
                    array_position(conkey, attnum), (attgenerated <> '')::int
                FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
                    LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
                WHERE attrelid = $T::regclass AND attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT')
                ORDER BY attnum"
            }
            Dialect::Mysql => {
                "SELECT c.column_name, column_type, is_nullable = 'YES', column_default,
                    (SELECT seq_in_index FROM information_schema.statistics s WHERE s.table_schema = DATABASE()
                        AND s.table_name = $T AND index_name = 'PRIMARY' AND s.column_name = c.column_name),
                    extra LIKE '%L GENERATED%' OR extra LIKE '%D GENERATED%'
                FROM information_schema.columns c WHERE table_schema = DATABASE() AND table_name = $T ORDER BY ordinal_position"
            }
        }
    }

    /// Gives each column that refers to another table, that table, and the column there.
    pub(super) fn foreign_keys(self) -> &'static str {
        match self {
            Dialect::Sqlite => "SELECT \"from\", \"table\", \"to\" FROM pragma_foreign_key_list($T) ORDER BY id, seq",
            Dialect::Postgres => {
                "SELECT a.attname, confrelid::regclass::text, b.attname
                FROM pg_constraint, unnest(conkey, confkey) k(own, other), pg_attribute a, pg_attribute b
                WHERE conrelid = $T::regclass AND contype = 'f' AND (a.attrelid, a.attnum) = (conrelid, own)
                    AND (b.attrelid, b.attnum) = (confrelid, other) ORDER BY conname, own"
            }
            Dialect::Mysql => {
                "SELECT column_name, referenced_table_name, referenced_column_name FROM information_schema.key_column_usage
                WHERE table_schema = DATABASE() AND table_name = $T AND referenced_table_name IS NOT NULL
                ORDER BY constraint_name, ordinal_position"
            }
        }
    }

    /// Gives, for each column of each index in turn, the index's name, 1 if it is unique, and the column.
    pub(super) fn indexes(self) -> &'static str {
        match self {
            Dialect::Sqlite => {
                "SELECT l.name, l.\"unique\", i.name FROM pragma_index_list($T) l, pragma_index_info(l.name) i ORDER BY 1, seqno"
            }
            Dialect::Postgres => {
                "SELECT relname, indisunique::int, coalesce(attname, pg_get_indexdef(indexrelid, n, true))
                FROM pg_index JOIN pg_class c ON c.oid = indexrelid CROSS JOIN generate_series(1, indnkeyatts) n
                    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n - 1]
                WHERE indrelid = $T::regclass ORDER BY 1, n"
            }
            Dialect::Mysql => {
                "SELECT index_name, NOT non_unique, column_name FROM information_schema.statistics
                WHERE table_schema = DATABASE() AND table_name = $T ORDER BY 1, seq_in_index"
            }
        }
    }
}
