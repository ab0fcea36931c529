//! Numbers in as few bytes as they need (LEB128), for the lists in the indexes.

#[inline]
pub fn push_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 128 {
        out.push(number as u8 | 128);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 127) << shift;
        if byte < 128 {
            break;
        }
    }
    Some(number)
}

/// The running sums of encoded steps.
pub fn sums(mut steps: &[u8]) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || take_number(&mut steps)).scan(0u64, |sum, step| {
        *sum = sum.wrapping_add(step);
        Some(*sum)
    })
}
