//! `echo`.

use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::Text;
use crate::text::escape::{self, Dialect};

pub fn echo(shell: &mut Interpreter, mut words: &[Text]) -> Flow {
    let (mut newline, mut escapes) = (true, shell.on(Setting::XPG_ECHO));
    while let [word, rest @ ..] = words
        && let [b'-', letters @ ..] = &word[..]
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        newline &= !letters.contains(&b'n');
        escapes = letters.iter().rfind(|&&letter| letter != b'n').map_or(escapes, |&letter| letter == b'e');
        words = rest;
    }
    let mut out = Vec::with_capacity(words.iter().map(|word| word.len() + 1).sum::<usize>() + 1);
    for (index, word) in words.iter().enumerate() {
        out.extend((index > 0).then_some(b' '));
        if !escapes {
            out.extend_from_slice(word);
        } else if !escape::decode(word, Dialect::Echo, &mut out) {
            newline = false;
            break;
        }
    }
    out.extend(newline.then_some(b'\n'));
    Ok(shell.print(&out).map(|()| 0)?)
}
