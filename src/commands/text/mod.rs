//! Filters on lines.

mod cat;
mod colrm;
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
mod look;
mod newlines;
mod nl;
mod numfmt;
mod paste;
mod pr;
mod reverse;
mod seq;
mod shuf;
mod sort;
mod sorted;
mod split;
mod sponge;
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
    colrm::COLRM,
    column::COLUMN,
    comm::COMM,
    csplit::CSPLIT,
    cut::CUT,
    envsubst::ENVSUBST,
    fmt::FMT,
    fold::FOLD,
    head::HEAD,
    join::JOIN,
    look::LOOK,
    newlines::DOS2UNIX,
    newlines::UNIX2DOS,
    nl::NL,
    numfmt::NUMFMT,
    paste::PASTE,
    pr::PR,
    reverse::REV,
    reverse::TAC,
    seq::SEQ,
    shuf::SHUF,
    sort::SORT,
    split::SPLIT,
    sponge::SPONGE,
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
