//! `sdiff`: `diff -y` with other letters.

use bstr::BString;

use super::options::{self as diff, EXPAND_TABS, IGNORE_AMOUNT, IGNORE_BLANK, IGNORE_CASE, IGNORE_MATCHING};
use crate::command::{Args, Command, Context, Opt, Parsing, Status};
use crate::error::Result;

/// Each has the long name that it has in `diff`.
pub const SDIFF: Command = Command::new("sdiff", "show two files side by side", run)
    .operands("OLD NEW")
    .options(&[
        Opt { short: 'w', ..diff::WIDTH },
        Opt { short: 'l', ..diff::LEFT_ONLY },
        Opt { short: 's', ..diff::NO_COMMON },
        Opt { short: 'W', ..diff::IGNORE_SPACE },
        EXPAND_TABS,
        IGNORE_CASE,
        IGNORE_AMOUNT,
        IGNORE_BLANK,
        IGNORE_MATCHING,
        diff::IGNORE_TABS,
        diff::IGNORE_TRAILING,
        diff::STRIP_CR,
        diff::TEXT,
        diff::MINIMAL,
    ])
    .failure(2);

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let mut words: Vec<BString> = vec!["-y".into()];
    for given in args.given() {
        words.push(given.opt.label().into());
        words.extend(given.value.map(BString::from));
    }
    words.push("--".into());
    words.extend(args.operands().iter().map(|&operand| operand.into()));
    super::run(cx, &Args::parse(diff::OPTIONS, Parsing::Anywhere, &words)?)
}
