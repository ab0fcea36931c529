//! Archives and compression.

mod gzip;
mod tar;
mod unpack;
mod unzip;
mod zip;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[gzip::GUNZIP, gzip::GZIP, gzip::ZCAT, tar::TAR, unzip::UNZIP, zip::ZIP];
