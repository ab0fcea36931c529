//! Signals, and the other conditions that `trap` takes, by name and by number.

use bstr::ByteSlice;

pub const EXIT: u8 = 0;
pub const INT: u8 = 2;
pub const QUIT: u8 = 3;
pub const KILL: u8 = 9;
pub const PIPE: u8 = 13;
pub const CHLD: u8 = 17;
pub const CONT: u8 = 18;
pub const STOP: u8 = 19;
pub const LAST_SIGNAL: u8 = 64;
pub const DEBUG: u8 = 65;
pub const ERR: u8 = 66;
pub const RETURN: u8 = 67;

/// STOP, and the three signals from a terminal that do the same.
pub const STOPPING: [u8; 4] = [STOP, 20, 21, 22];
/// With URG and WINCH, the signals that do nothing unless they are trapped.
pub const HARMLESS: [u8; 4] = [CHLD, CONT, 23, 28];

const NAMES: &str = "EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
                     TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

/// The name of a signal or other condition, without `SIG`.
pub fn signal_name(number: u8) -> Option<String> {
    Some(match number {
        34 => "RTMIN".into(),
        35..=49 => format!("RTMIN+{}", number - 34),
        50..=63 => format!("RTMAX-{}", 64 - number),
        64.. => ["RTMAX", "DEBUG", "ERR", "RETURN"].get(usize::from(number - 64))?.to_string(),
        _ => NAMES.split(' ').nth(number.into())?.into(),
    })
}

pub fn signal_number(text: &[u8]) -> Option<u8> {
    let name = text.to_str().ok()?.to_ascii_uppercase();
    let by_name = || {
        (EXIT..=RETURN)
            .find(|&number| signal_name(number).as_deref() == Some(name.strip_prefix("SIG").unwrap_or(&name)))
    };
    name.parse().ok().filter(|number| *number <= LAST_SIGNAL).or_else(by_name)
}
