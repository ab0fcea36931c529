//! Noticing that an input of `comm` or `join` is not sorted. As in GNU's, disorder counts only once it could have
//! mattered, which is after a line with no partner.

use crate::command::{Args, Context, Opt, Status};
use crate::error::{Error, Result};

pub const CHECK: Opt = Opt::flag(Opt::LONG, "check-order", "fail at once on a line out of order");
pub const NO_CHECK: Opt = Opt::flag(Opt::LONG, "nocheck-order", "never check the order");

pub struct OrderCheck {
    /// Whether a line with no partner has been seen.
    pub unpaired: bool,
    strict: Option<bool>,
    complained: [bool; 2],
}

impl OrderCheck {
    pub fn new(args: &Args) -> OrderCheck {
        let strict = args.last_of(&[CHECK, NO_CHECK]).map(|given| *given.opt == CHECK);
        OrderCheck { unpaired: false, strict, complained: [false; 2] }
    }

    pub fn is_active(&self, side: usize) -> bool {
        self.strict.unwrap_or(self.unpaired) && !self.complained[side]
    }

    pub fn complain(&mut self, cx: &mut Context, side: usize, message: String) -> Result<()> {
        self.complained[side] = true;
        if self.strict.is_some() { Err(Error::invalid(message)) } else { cx.warn(message) }
    }

    pub fn finish(self) -> Result<Status> {
        if self.complained.contains(&true) { Err(Error::invalid("input is not in sorted order")) } else { Ok(0) }
    }
}
