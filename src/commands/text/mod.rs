//! Filters on lines.

mod cat;
mod column;
mod comm;
mod csplit;
mod cut;
mod ends;
mod envsubst;
mod fmt;
mod fold;
mod head;
mod join;
mod lines;
mod nl;
mod numfmt;
mod paste;
mod reverse;
mod seq;
mod shuf;
mod sort;
mod sorted;
mod split;
mod tabs;
mod tail;
mod tee;
mod tr;
mod tsort;
mod uniq;
mod wc;
mod yes;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[
    cat::CAT,
    column::COLUMN,
    comm::COMM,
    csplit::CSPLIT,
    cut::CUT,
    envsubst::ENVSUBST,
    fmt::FMT,
    fold::FOLD,
    head::HEAD,
    join::JOIN,
    nl::NL,
    numfmt::NUMFMT,
    paste::PASTE,
    reverse::REV,
    reverse::TAC,
    seq::SEQ,
    shuf::SHUF,
    sort::SORT,
    split::SPLIT,
    tabs::EXPAND,
    tabs::UNEXPAND,
    tail::TAIL,
    tee::TEE,
    tr::TR,
    tsort::TSORT,
    uniq::UNIQ,
    wc::WC,
    yes::YES,
];
