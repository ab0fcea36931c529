//! bash's syntax, read one complete command at a time into the tree that the shell runs.
//!
//! What a word means depends on where it stands, so our lexer reads words, simple commands and the heads of
//! compound commands. brush-parser's grammar then puts those pieces together (see `grammar`).

pub mod arithmetic;
mod brace;
mod command;
mod compound;
mod condition;
mod grammar;
mod name;
mod parameter;
mod parser;
pub mod print;
mod string;
mod tree;
mod word;

pub use brace::Sequence;
pub use command::subscript_length;
pub use condition::{is_binary_test, is_unary_test};
pub use name::{Name, NameMap};
pub use parser::{Aliases, KEYWORDS, Parser, SyntaxError, is_complete};
pub use string::Text;
pub use tree::*;
pub use word::mark_tildes;

pub use crate::stream::with_stack;
pub use crate::text::name::{is_name, name_length};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_when_another_line_is_needed() {
        for text in ["if a; then", "echo 'a", "a |", "cat <<E\nx\n", "f()", "echo $(", "a \\", "case a in", "[[ a &&"] {
            assert!(!is_complete(text.as_bytes()), "{text}");
        }
        for text in ["", "a &", "fi", "if ; then", "cat <<E\nx\nE", "echo >", "x=$(case a in a) echo y;; esac)"] {
            assert!(is_complete(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_an_error() {
        for open in ["{ ", "( ", "$(", "$((", "${a:-", "${a[", "if ", "case a in a) ", "\"$(", "[[ ( ", "coproc "] {
            assert!(Parser::new(open.repeat(100_000).as_bytes(), 1).next_command().is_err(), "{open}");
        }
    }

    #[test]
    fn random_text_never_panics() {
        let pieces: Vec<&str> =
            "a| |\n|;|&|(|)|{|}|$|\"|'|`|\\|<<|>|[|]|[[|]]|=|if|then|fi|for|in|do|done|case|esac|,|..|#|!|:|/|é"
                .split('|')
                .collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut parsed = 0;
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Ok(Some(list)) = Parser::new(text.as_bytes(), 1).next_command() {
                parsed += list.iter().map(print::statement).count();
            }
        }
        assert!(parsed > 1000);
    }
}
