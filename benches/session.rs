//! The time and memory of a new library session, and of its first call.

use std::time::Instant;

use grasp::Namespace;

const SESSIONS: u32 = 5000;

#[expect(clippy::disallowed_methods, reason = "the host knows the process's size")]
fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
    kibibytes.unwrap_or(f64::NAN) * 1024.0
}

fn main() -> grasp::Result<()> {
    let namespace = Namespace::builder().mount("/work:memfs").build()?;
    let (before, start) = (resident_bytes(), Instant::now());
    let sessions: Vec<_> = (0..SESSIONS).map(|_| namespace.session()).collect();
    let each = || (resident_bytes() - before) / f64::from(SESSIONS) / 1000.0;
    println!("a new session: {:.1?} and {:.1} KB", start.elapsed() / SESSIONS, each());
    let start = Instant::now();
    sessions.iter().for_each(|session| assert_eq!(session.call("echo hi > /tmp/f; cat /tmp/f").stdout, "hi\n"));
    println!("its first call: {:.1?}, and then {:.1} KB", start.elapsed() / SESSIONS, each());
    Ok(())
}
