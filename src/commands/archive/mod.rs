//! Archives and compression.

pub(super) mod codec;
mod compress;
mod tar;
mod unpack;
mod unzip;
mod zip;
mod zip_listing;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[
    compress::BUNZIP2,
    compress::BZCAT,
    compress::BZIP2,
    compress::GUNZIP,
    compress::GZIP,
    compress::UNXZ,
    compress::UNZSTD,
    compress::XZ,
    compress::XZCAT,
    compress::ZCAT,
    compress::ZLESS,
    compress::ZSTD,
    compress::ZSTDCAT,
    tar::TAR,
    unzip::UNZIP,
    unzip::ZIPINFO,
    zip::ZIP,
];
