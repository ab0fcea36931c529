//! `rand()`, with the numbers that gawk gives for each seed, so that seeded scripts make the same data.
//!
//! That is BSD's additive generator of degree 63, with its results drawn through a shuffling table.

const DEGREE: usize = 63;
const TABLE: usize = 512;
const RANGE: f64 = (1u32 << 31) as f64;

pub struct Random {
    state: [u32; DEGREE],
    rear: usize,
    table: [u32; TABLE],
    last: u32,
}

impl Random {
    pub fn new(seed: u32) -> Box<Random> {
        let mut random = Box::new(Random { state: [seed; DEGREE], rear: 0, table: [0; TABLE], last: 0 });
        for index in 1..DEGREE {
            random.state[index] = park_miller(random.state[index - 1]);
        }
        for index in 0..TABLE {
            random.table[index] = random.added();
        }
        random.last = random.added();
        (0..10 * DEGREE).for_each(|_| _ = random.shuffled());
        random
    }

    fn added(&mut self) -> u32 {
        let front = (self.rear + 1) % DEGREE;
        self.state[front] = self.state[front].wrapping_add(self.state[self.rear]);
        self.rear = front;
        self.state[front] >> 1
    }

    fn shuffled(&mut self) -> u32 {
        let fresh = self.added();
        self.last = std::mem::replace(&mut self.table[self.last as usize % TABLE], fresh);
        self.last
    }

    /// A number from 0 up to but without 1.
    pub fn next(&mut self) -> f64 {
        loop {
            let (low, high) = (f64::from(self.shuffled()), f64::from(self.shuffled()));
            // Adding a half and taking it away rounds as gawk does.
            let number = 0.5 + (low / RANGE + high) / RANGE - 0.5;
            if number < 1.0 {
                return number;
            }
        }
    }
}

fn park_miller(previous: u32) -> u32 {
    let previous = if previous == 0 { 123_459_876 } else { i64::from(previous as i32) };
    (previous * 16_807).rem_euclid(i32::MAX.into()) as u32
}
