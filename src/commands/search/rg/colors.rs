//! `rg --colors`.

use bstr::ByteSlice;

use super::options as opt;
use crate::command::Args;
use crate::commands::search::print::Colors;
use crate::error::{Error, Result};

const RESET: &str = "\x1b[0m";
const PARTS: [&str; 4] = ["path", "line", "column", "match"];
const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
/// Each style, with its number for the terminal.
const STYLES: [(&str, u8); 3] = [("bold", 1), ("italic", 3), ("underline", 4)];

#[derive(Default)]
struct Look {
    styles: [bool; STYLES.len()],
    intense: bool,
    /// For the text and for its background: a name, a number, or three numbers.
    colors: [Option<String>; 2],
}

pub fn from_args(args: &Args) -> Result<Colors> {
    let mut looks: [Look; PARTS.len()] = Default::default();
    let usual = ["path:fg:magenta", "line:fg:green", "match:fg:red", "match:style:bold"];
    for spec in usual.map(str::as_bytes).into_iter().chain(args.values(&opt::COLORS)) {
        let spec = spec.to_str_lossy().to_lowercase();
        set(&mut looks, &spec).ok_or_else(|| Error::usage(format!("invalid color spec format: '{spec}'")))?;
    }
    let [name, number, position, found] = looks.map(|look| look.sequence());
    Ok(Colors { name, number, position, found, separator: String::new(), reset: RESET })
}

fn set(looks: &mut [Look], spec: &str) -> Option<()> {
    let (part, setting) = spec.split_once(':')?;
    let look = &mut looks[PARTS.iter().position(|known| *known == part)?];
    match setting.split_once(':') {
        None if setting == "none" => *look = Look::default(),
        Some((layer @ ("fg" | "bg"), color)) => {
            look.colors[usize::from(layer == "bg")] = code(color, false).map(|_| Some(color.to_owned()))?;
        }
        Some(("style", style)) => {
            let (name, is_on) = style.strip_prefix("no").map_or((style, true), |name| (name, false));
            match name {
                "intense" => look.intense = is_on,
                _ => look.styles[STYLES.iter().position(|(known, _)| *known == name)?] = is_on,
            }
        }
        _ => return None,
    }
    Some(())
}

/// What follows the 3 or the 4 in a colour's escape sequence.
fn code(color: &str, intense: bool) -> Option<String> {
    if let Some(index) = NAMES.iter().position(|known| *known == color) {
        return Some(if intense { format!("8;5;{}", index + 8) } else { index.to_string() });
    }
    let number = |text: &str| text.strip_prefix("0x").map_or(text.parse(), |hex| u8::from_str_radix(hex, 16)).ok();
    match color.split(',').map(number).collect::<Option<Vec<u8>>>()?[..] {
        [index] => Some(format!("8;5;{index}")),
        [red, green, blue] => Some(format!("8;2;{red};{green};{blue}")),
        _ => None,
    }
}

impl Look {
    fn sequence(&self) -> String {
        let styles =
            STYLES.iter().zip(self.styles).filter(|(_, is_on)| *is_on).map(|((_, number), _)| number.to_string());
        let colors = self.colors.iter().zip(['3', '4']);
        let colors =
            colors.filter_map(|(color, layer)| Some(format!("{layer}{}", code(color.as_ref()?, self.intense)?)));
        styles.chain(colors).fold(RESET.to_owned(), |sequence, code| format!("{sequence}\x1b[{code}m"))
    }
}
