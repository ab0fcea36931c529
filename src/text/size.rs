//! Byte counts as people write and read them: `10K`, `1.5M`.

const PREFIXES: &[u8] = b"KMGTPEZY";

/// Reads a count with a GNU suffix: `b` is 512, `K` and `KiB` are 1024, `kB` is 1000, and so on.
/// A count too large for 64 bits gives `u64::MAX`.
pub fn parse(text: &[u8]) -> Option<u64> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (number, suffix) = text.split_at(digits);
    let unit = match suffix {
        [] if digits > 0 => 1,
        [] => return None,
        b"b" => 512,
        [prefix, rest @ ..] => {
            let power = PREFIXES.iter().position(|known| known.eq_ignore_ascii_case(prefix))? as u32 + 1;
            match rest {
                b"" | b"iB" => 1024u64.saturating_pow(power),
                b"B" => 1000u64.saturating_pow(power),
                _ => return None,
            }
        }
    };
    let count = number.iter().fold(0u64, |sum, digit| sum.saturating_mul(10).saturating_add(u64::from(digit - b'0')));
    Some(if digits == 0 { unit } else { count.saturating_mul(unit) })
}

/// Writes a count as `ls -h` and `du -h` do, rounding up. `base` is 1024 or 1000.
pub fn human(count: u64, base: u64) -> String {
    if count < base {
        return count.to_string();
    }
    let (count, base) = (u128::from(count), u128::from(base));
    let (mut unit, mut index) = (base, 0);
    while count.div_ceil(unit) >= base {
        unit *= base;
        index += 1;
    }
    let prefix = if base == 1000 && index == 0 { 'k' } else { char::from(PREFIXES[index]) };
    match (count * 10).div_ceil(unit) {
        tenths @ ..100 => format!("{}.{}{prefix}", tenths / 10, tenths % 10),
        _ => format!("{}{prefix}", count.div_ceil(unit)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_scale() {
        let read = |text: &str| parse(text.as_bytes());
        assert_eq!([read("7"), read("2K"), read("2kB"), read("1MiB")], [7, 2048, 2000, 1 << 20].map(Some));
        assert_eq!([read(""), read("1x"), read("-1"), read("1.5K")], [None; 4]);
    }

    #[test]
    fn human_sizes_round_up() {
        let sizes = [1023, 1024, 1025, 10239, 10241, 1048575].map(|count| human(count, 1024));
        assert_eq!(sizes, ["1023", "1.0K", "1.1K", "10K", "11K", "1.0M"]);
    }
}
