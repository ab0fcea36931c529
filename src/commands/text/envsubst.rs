//! `envsubst`: environment variables filled into text.

use std::ops::Range;

use crate::command::{Args, Command, Context, Opt, Status};
use crate::error::Result;
use crate::text::name::name_length;

pub const ENVSUBST: Command =
    Command::new("envsubst", "replace $NAME and ${NAME} in stdin with exported variables", run)
        .options(&[VARIABLES])
        .operands("[ONLY]")
        .details("With ONLY, such as '$HOST $PORT', other variables are left as they are.");

const VARIABLES: Opt = Opt::flag('v', "variables", "print the names that ONLY mentions");

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let only = args.operands_between(args.has(&VARIABLES).into(), 1)?.first();
    let only: Option<Vec<&[u8]>> = only.map(|text| references(text).map(|(_, name)| name).collect());
    if args.has(&VARIABLES) {
        return only.iter().flatten().try_for_each(|name| cx.out.line(name)).map(|()| 0);
    }
    let environment: foldhash::HashMap<Vec<u8>, _> =
        cx.environment().into_iter().map(|(name, value)| (name.into(), value)).collect();
    let mut input = cx.stdin();
    while let Some(block) = input.block(b'\n')? {
        let mut copied = 0;
        for (range, name) in references(block).filter(|(_, name)| only.as_ref().is_none_or(|only| only.contains(name)))
        {
            cx.out.write(&block[copied..range.start])?;
            cx.out.write(environment.get(name).map_or(b"", |value| value))?;
            copied = range.end;
        }
        cx.out.write(&block[copied..])?;
    }
    Ok(0)
}

/// Where each variable is mentioned, and its name.
fn references(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    memchr::memchr_iter(b'$', text).filter_map(|dollar| {
        let braces = usize::from(text.get(dollar + 1) == Some(&b'{'));
        let rest = &text[dollar + 1 + braces..];
        let name = &rest[..name_length(rest)];
        let valid = !name.is_empty() && (braces == 0 || rest.get(name.len()) == Some(&b'}'));
        valid.then_some((dollar..dollar + 1 + name.len() + 2 * braces, name))
    })
}
