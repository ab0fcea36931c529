//! Finding the servers that `.ci/servers` starts, and opening any source as a bare provider.

use std::path::Path;
use std::sync::Arc;

use grasp::providers::{KINDS, Options, Source};
use grasp::vfs::{Mode, Provider};

/// A variable that `.ci/servers` sets.
pub fn server(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run this test through .ci/servers"))
}

/// A name that no other test uses.
pub fn unique() -> String {
    format!("t{:016x}", getrandom::u64().unwrap())
}

/// The provider of a source, with no mount around it.
pub fn provider(text: &str, base: &Path) -> Arc<dyn Provider> {
    let mut prefixes = KINDS.iter().flat_map(|kind| kind.prefixes.iter().map(move |prefix| (kind, prefix)));
    let (kind, rest) = prefixes.find_map(|(kind, prefix)| Some((kind, text.strip_prefix(prefix)?))).unwrap();
    let (limits, policy, options) = (&Default::default(), &Default::default(), &mut Options::default());
    (kind.prepare)(&mut Source { text, rest, mode: Mode::ReadWrite, base, limits, has_rules: false, policy, options })
        .unwrap()()
    .unwrap()
}
