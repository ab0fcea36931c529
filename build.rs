//! On x86-64 Linux the program is linked statically and at a fixed address. Loading shared libraries and fixing up
//! pointers would take longer than all the rest of a short script.
//!
//! rustc's own `crt-static` can't be asked for by a package, so the shared libraries that it names are shadowed with
//! linker scripts that name the static ones. A release build also lays out its code by `src/startup.ld`.
//! `GRASP_DYNAMIC=1` asks for the usual linking.

#![allow(clippy::disallowed_methods, reason = "a build script works on the host")]

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

const TARGET: &str = "x86_64-unknown-linux-gnu";
const LAYOUT: &str = "src/startup.ld";
const SHADOWED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=GRASP_DYNAMIC");
    if env::var_os("GRASP_DYNAMIC").is_some()
        || !["HOST", "TARGET"].iter().all(|name| env::var(name).is_ok_and(|value| value == TARGET))
    {
        return Ok(());
    }
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // Flags of the user's may choose a linker that reads no such script.
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if env::var("PROFILE").is_ok_and(|name| name == "release")
        && !is_set("CARGO_ENCODED_RUSTFLAGS")
        && !is_set("RUSTC_LINKER")
    {
        println!("cargo::rerun-if-changed={LAYOUT}");
        println!("cargo::rustc-link-arg-bins=-T{}", std::path::absolute(LAYOUT)?.display());
    }
    // Since glibc 2.34, threads and name lookup are in libc.a, and libpthread.a is an empty archive.
    let is_recent = archive_size("libpthread.a").is_some_and(|size| size < 1024);
    if let Some(folder) =
        env::var_os("OUT_DIR").map(PathBuf::from).filter(|_| is_recent && archive_size("libc.a").is_some())
    {
        for name in SHADOWED {
            fs::write(folder.join(format!("lib{name}.so")), "GROUP(libm.a libc.a libgcc_eh.a libgcc.a)\n")?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
        println!("cargo::rustc-link-arg-bins=-static");
    }
    Ok(())
}

fn archive_size(name: &str) -> Option<u64> {
    let found = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    Some(fs::metadata(String::from_utf8(found.stdout).ok()?.trim()).ok()?.len())
}
