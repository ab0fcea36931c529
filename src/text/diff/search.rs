//! Myers's search for a shortest edit script, in linear space, on lines that have been given numbers.
//!
//! Where several scripts are equally short, the choices here give the hunks that people know from GNU diff.

use std::ops::Range;

use crate::error::Result;

/// Past this many edits, a search settles for the best place to split that it has seen.
const MOST_EDITS: isize = 2048;

/// For each text, which lines are not in the common subsequence.
pub fn mark_changed(texts: &[Vec<usize>; 2], distinct: usize, poll: fn() -> Result<()>) -> Result<[Vec<bool>; 2]> {
    // A line that only one text has is changed whatever else happens, so the search need not see it.
    let shared = [0, 1].map(|side| {
        let mut in_other = vec![false; distinct];
        texts[1 - side].iter().for_each(|&line| in_other[line] = true);
        (0..texts[side].len()).filter(|&at| in_other[texts[side][at]]).collect::<Vec<_>>()
    });
    let [old, new] = [0, 1].map(|side| shared[side].iter().map(|&at| texts[side][at]).collect::<Vec<_>>());
    let mut changed = [0, 1].map(|side| vec![true; texts[side].len()]);
    let (mut pending, mut reach) = (vec![(0..old.len(), 0..new.len())], [Vec::new(), Vec::new()]);
    while let Some((mut a, mut b)) = pending.pop() {
        let mut keep = |i: usize, j: usize| (changed[0][shared[0][i]], changed[1][shared[1][j]]) = (false, false);
        while !a.is_empty() && !b.is_empty() && old[a.start] == new[b.start] {
            keep(a.start, b.start);
            (a.start, b.start) = (a.start + 1, b.start + 1);
        }
        while !a.is_empty() && !b.is_empty() && old[a.end - 1] == new[b.end - 1] {
            (a.end, b.end) = (a.end - 1, b.end - 1);
            keep(a.end, b.end);
        }
        if !a.is_empty() && !b.is_empty() {
            let (x, y) = split_point(&old[a.clone()], &new[b.clone()], &mut reach, poll)?;
            pending.extend([(a.start + x..a.end, b.start + y..b.end), (a.start..a.start + x, b.start..b.start + y)]);
        }
    }
    let [removed, added] = &mut changed;
    slide(&texts[0], removed, added);
    slide(&texts[1], added, removed);
    Ok(changed)
}

/// A point halfway along a shortest path. `reach` holds, for each diagonal, how far each of the two searches has come
/// from its own end; the backward one runs on the texts reversed.
fn split_point(
    old: &[usize],
    new: &[usize],
    reach: &mut [Vec<isize>; 2],
    poll: fn() -> Result<()>,
) -> Result<(usize, usize)> {
    const UNREACHED: isize = isize::MIN / 2;
    let (n, m) = (old.len() as isize, new.len() as isize);
    let radius = MOST_EDITS.min(n + m) + 1;
    let slot = |diagonal: isize| (diagonal + radius) as usize;
    for side in reach.iter_mut() {
        side.clear();
        side.resize(slot(radius) + 1, UNREACHED);
        side[slot(0)] = 0;
    }
    let (mut best, point) = ((0, 0), |(x, y): (isize, isize)| (x as usize, y as usize));
    for edits in 1..radius {
        poll()?;
        for backward in [false, true] {
            let (own, other) = (usize::from(backward), usize::from(!backward));
            let same = |x: isize, y: isize| match backward {
                false => old[x as usize] == new[y as usize],
                true => old[(n - 1 - x) as usize] == new[(m - 1 - y) as usize],
            };
            for step in 0..=edits {
                let diagonal = if backward { 2 * step - edits } else { edits - 2 * step };
                let arrivals = [reach[own][slot(diagonal - 1)] + 1, reach[own][slot(diagonal + 1)]];
                let Some(mut x) = arrivals.into_iter().filter(|&x| x >= 0 && x <= n && x - diagonal <= m).max() else {
                    continue;
                };
                while x < n && x - diagonal < m && same(x, x - diagonal) {
                    x += 1;
                }
                reach[own][slot(diagonal)] = x;
                let (y, facing) = (x - diagonal, n - m - diagonal);
                if facing.abs() < radius && x + reach[other][slot(facing)] >= n {
                    return Ok(point(if backward { (n - x, m - y) } else { (x, y) }));
                }
                if !backward && x + y > best.0 + best.1 {
                    best = (x, y);
                }
            }
        }
    }
    Ok(point(best))
}

/// Moves each run of changed lines among its equals: to join other runs, to face a change in the other text, or else
/// as far down as it goes.
fn slide(lines: &[usize], changed: &mut [bool], other: &[bool]) {
    // Whether the other text has changes just after this many unchanged lines.
    let faces: Vec<bool> = other.split(|changed| !changed).map(|run| !run.is_empty()).collect();
    let (mut at, mut unchanged) = (0, 0);
    while at < lines.len() {
        if !changed[at] {
            (at, unchanged) = (at + 1, unchanged + 1);
            continue;
        }
        let mut run = widened(changed, at..at);
        let facing_end = loop {
            let length = run.len();
            while run.start > 0 && lines[run.start - 1] == lines[run.end - 1] {
                changed.swap(run.start - 1, run.end - 1);
                (run, unchanged) = (widened(changed, run.start - 1..run.end - 1), unchanged - 1);
            }
            let mut facing_end = faces[unchanged].then_some(run.end);
            while run.end < lines.len() && lines[run.start] == lines[run.end] {
                changed.swap(run.start, run.end);
                (run, unchanged) = (widened(changed, run.start + 1..run.end + 1), unchanged + 1);
                facing_end = faces[unchanged].then_some(run.end).or(facing_end);
            }
            if run.len() == length {
                break facing_end;
            }
        };
        while facing_end.is_some_and(|end| end < run.end) {
            changed.swap(run.start - 1, run.end - 1);
            (run, unchanged) = (run.start - 1..run.end - 1, unchanged - 1);
        }
        at = run.end;
    }
}

/// The run with the changed lines that touch it.
fn widened(changed: &[bool], run: Range<usize>) -> Range<usize> {
    let before = changed[..run.start].iter().rev().take_while(|&&changed| changed).count();
    run.start - before..run.end + changed[run.end..].iter().take_while(|&&changed| changed).count()
}
