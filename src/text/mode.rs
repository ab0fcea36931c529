//! Permission bits as people write them: `755`, `u+x,go-w`, `rwxr-xr-x`.

const ALL: u32 = 0o7777;
const SET_IDS: u32 = 0o6000;

/// A change of mode, as `chmod` takes it.
#[derive(Clone, Debug)]
pub struct ModeChange(Vec<Clause>);

#[derive(Clone, Copy, Debug)]
struct Clause {
    /// The bits of the classes named. With none named, the umask decides.
    who: Option<u32>,
    operator: u8,
    bits: u32,
    /// `X`
    search: bool,
    /// The shift of the class whose bits are copied, as in `g=u`.
    copy: Option<u32>,
    /// Bits that `=` leaves alone on a folder.
    spared: u32,
}

impl ModeChange {
    /// Reads an octal or a symbolic mode.
    pub fn parse(text: &[u8]) -> Option<ModeChange> {
        if let Some(bits) = octal(text) {
            let spared = if text.len() < 5 { SET_IDS } else { 0 };
            return Some(ModeChange(vec![Clause { spared, ..Clause::octal(b'=', bits) }]));
        }
        let mut clauses = Vec::new();
        for part in text.split(|&byte| byte == b',') {
            let is_operator = |byte: &u8| b"+-=".contains(byte);
            let (classes, actions) = part.split_at(part.iter().position(is_operator)?);
            let who = classes.iter().try_fold(0, |who, &class| Some(who | class_bits(class)?))?;
            for action in actions.chunk_by(|_, next| !is_operator(next)) {
                clauses.push(Clause::parse((who != 0).then_some(who), action[0], &action[1..])?);
            }
        }
        Some(ModeChange(clauses))
    }

    /// What becomes of `mode`.
    pub fn apply(&self, mode: u32, is_folder: bool, umask: u32) -> u32 {
        self.0.iter().fold(mode & ALL, |mode, clause| {
            let search = if clause.search && (is_folder || mode & 0o111 != 0) { 0o111 } else { 0 };
            let copied = clause.copy.map_or(0, |shift| (mode >> shift & 7) * 0o111);
            let bits = (clause.bits | search | copied) & clause.who.unwrap_or(!umask);
            match clause.operator {
                b'+' => mode | bits,
                b'-' => mode & !bits,
                _ => mode & (!clause.who.unwrap_or(ALL) | if is_folder { clause.spared } else { 0 }) | bits,
            }
        })
    }
}

impl Clause {
    fn octal(operator: u8, bits: u32) -> Clause {
        Clause { who: Some(ALL), operator, bits, search: false, copy: None, spared: 0 }
    }

    fn parse(who: Option<u32>, operator: u8, letters: &[u8]) -> Option<Clause> {
        if let (None, Some(bits)) = (who, octal(letters)) {
            return Some(Clause::octal(operator, bits));
        }
        let mut clause = Clause { who, spared: SET_IDS, ..Clause::octal(operator, 0) };
        for letter in letters {
            match (letter, letters.len()) {
                (b'r', _) => clause.bits |= 0o444,
                (b'w', _) => clause.bits |= 0o222,
                (b'x', _) => clause.bits |= 0o111,
                (b's', _) => clause.bits |= SET_IDS,
                (b't', _) => clause.bits |= 0o1000,
                (b'X', _) => clause.search = true,
                (b'u', 1) => clause.copy = Some(6),
                (b'g', 1) => clause.copy = Some(3),
                (b'o', 1) => clause.copy = Some(0),
                _ => return None,
            }
        }
        Some(clause)
    }
}

fn class_bits(class: u8) -> Option<u32> {
    match class {
        b'u' => Some(0o4700),
        b'g' => Some(0o2070),
        b'o' => Some(0o1007),
        b'a' => Some(ALL),
        _ => None,
    }
}

fn octal(text: &[u8]) -> Option<u32> {
    let digits = std::str::from_utf8(text).ok().filter(|digits| !digits.starts_with('+'))?;
    u32::from_str_radix(digits, 8).ok().filter(|&bits| bits <= ALL)
}

/// The nine letters that `ls -l` shows.
pub fn letters(mode: u32) -> String {
    let mut text = String::with_capacity(10);
    for (shift, special, marks) in
        [(6, 0o4000, ['-', 'x', 'S', 's']), (3, 0o2000, ['-', 'x', 'S', 's']), (0, 0o1000, ['-', 'x', 'T', 't'])]
    {
        let bits = mode >> shift;
        text.push(if bits & 4 != 0 { 'r' } else { '-' });
        text.push(if bits & 2 != 0 { 'w' } else { '-' });
        text.push(marks[(bits & 1) as usize + 2 * usize::from(mode & special != 0)]);
    }
    text
}
