//! Feeds one of grasp's parsers, and runs what it accepts. `TARGET` names the parser; `fuzz/run` tries each in turn.
//!
//! A panic aborts, and a call that outlives its time-out trips libFuzzer's own.

#![no_main]
#![allow(clippy::disallowed_methods, reason = "the target is chosen on the host")]

use std::sync::LazyLock;
use std::time::Duration;

use grasp::{Call, Limit, Namespace};

/// Each script has the input in `$1`, and a few lines of text in `f`.
const TARGETS: [(&str, &str); 9] = [
    ("syntax", r#"bash -nc "$1""#),
    ("words", r#"a=(1 'x y' é) s=one.two; declare -A m=([k]=v); eval "echo $1""#),
    ("arithmetic", r#"a=(1 2) x=3; echo $(($1))"#),
    ("printf", r#"printf -- "$1" 1 -2.5 'é x' "$1""#),
    ("globs", r#"shopt -s extglob globstar; s=aé/b.c; [[ $s == $1 ]]; echo ${s//$1} ${s%%$1} $1; find . -name "$1""#),
    ("regex", r#"grep -o -e "$1" f; grep -Eo -e "$1" f; grep -P -e "$1" f; [[ abc =~ $1 ]]"#),
    ("awk", r#"awk -- "$1" f"#),
    ("sed", r#"sed -e "$1" f; sed -E -e "$1" f"#),
    ("jq", r#"jq -c -- "$1" <<< '{"a": [1, 2.5, "é"], "b": null}'"#),
];

static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let name = std::env::var("TARGET").expect("set TARGET");
    let (_, script) = TARGETS.iter().find(|(target, _)| *target == name).expect("an unknown TARGET");
    format!(r#"cd /tmp; printf 'a b 1\nfoo,é 22\n\nlast' > f; IFS= read -rd '' x; set -- "$x"; {script}"#)
});

static NAMESPACE: LazyLock<Namespace> = LazyLock::new(|| {
    let small = [Limit::Memory, Limit::String, Limit::MemoryMount, Limit::Words];
    small.into_iter().fold(Namespace::builder(), |builder, limit| builder.limit(limit, 1 << 20)).build().unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    NAMESPACE.session().call(Call::new(SCRIPT.as_str()).stdin(input).timeout(Duration::from_millis(30)));
});
