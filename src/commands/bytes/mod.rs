//! Bytes shown, encoded and summed.

mod basenc;
mod checksum;
mod crc;
mod dump;
mod hexdump;
mod iconv;
mod od;
mod strings;
mod xxd;

use crate::command::Command;

/// This group's commands.
pub const COMMANDS: &[Command] = &[
    basenc::BASE_32,
    basenc::BASE_64,
    basenc::BASENC,
    checksum::B2SUM,
    checksum::MD5SUM,
    checksum::SHA1SUM,
    checksum::SHA224SUM,
    checksum::SHA256SUM,
    checksum::SHA384SUM,
    checksum::SHA512SUM,
    checksum::SHASUM,
    crc::CKSUM,
    crc::SUM,
    hexdump::HD,
    hexdump::HEXDUMP,
    iconv::ICONV,
    od::OD,
    strings::STRINGS,
    xxd::XXD,
];
