//! `sql`: statements on a mounted database.

use bstr::ByteSlice;

use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::{Error, Result};
use crate::vfs::Format;

pub const SQL: Command = Command::new("sql", "run SQL on a mounted database", run)
    .options(&[JSON, CSV])
    .operands("MOUNT [QUERY]")
    .parsing(Parsing::Filter)
    .details(
        "Rows come as they are found, under a header, with tabs between their values. With no QUERY, or -, it is read
from standard input. Statements run in turn until one fails, and can change the database only if the mount is rw.

    sql /orders 'SELECT city, count(*) FROM customers GROUP BY 1' --csv",
    );

const JSON: Opt = Opt::flag(Opt::LONG, "json", "print each row as a line of JSON");
const CSV: Opt = Opt::flag(Opt::LONG, "csv", "print CSV with a header");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let operands = args.operands_between(1, 2)?;
    let query = match operands.get(1).filter(|query| **query != b"-") {
        Some(query) => query.to_vec(),
        None => cx.stdin().read_all()?,
    };
    let query = query.to_str().map_err(|_| Error::invalid("the query is not UTF-8"))?;
    let format = match args.last_of(&[JSON, CSV]) {
        Some(given) if *given.opt == JSON => Format::Json,
        Some(_) => Format::Csv,
        None => Format::Tabs,
    };
    cx.fs.sql(operands[0], query, format, &mut |bytes| cx.out.write(bytes)).map(|()| 0)
}
