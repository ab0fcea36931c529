//! Reading a line that is still being typed. The real parser wants whole commands; this one takes anything, and knows
//! just enough to say what each stretch of text is.

use std::ops::Range;

use crate::syntax::{KEYWORDS, name_length};

/// Words after which another command is named.
const WRAPPERS: [&str; 11] =
    ["builtin", "command", "env", "exec", "help", "man", "nice", "nohup", "type", "which", "xargs"];
/// Keywords that are not followed by a command.
const HEADS: [&str; 6] = ["for", "case", "select", "function", "[[", "in"];

/// What a stretch of the line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Command,
    Keyword,
    Assignment,
    Argument,
    /// The file of a redirection.
    Target,
    Operator,
    Comment,
    Quoted,
    Variable,
}

/// A word, or another stretch of the line.
#[derive(Clone, Debug)]
pub struct Token {
    pub role: Role,
    pub span: Range<usize>,
    /// The word without its quotes and backslashes.
    pub text: String,
    /// The command that it is an argument of.
    pub command: String,
    /// Where its last name starts in the line, and the quote that is open there.
    pub name_start: (usize, Option<char>),
    /// The quote that is open at its end.
    pub quote: Option<char>,
}

/// The state of one level of substitution.
#[derive(Default)]
struct Level {
    command: Option<String>,
    redirecting: bool,
    word: Option<Token>,
    quote: Option<(char, usize)>,
    closer: Option<char>,
}

#[derive(Default)]
struct Scanner {
    tokens: Vec<Token>,
    level: Level,
    outer: Vec<Level>,
}

/// The tokens of `line`, with those inside a word after the word, and the word that is open at its end, maybe empty.
pub fn scan(line: &str) -> (Vec<Token>, Token) {
    let mut scanner = Scanner::default();
    let mut at = 0;
    while let Some(next) = line[at..].chars().next() {
        at += scanner.step(line, at, next);
    }
    let quote = scanner.level.quote.map(|(quote, _)| quote);
    let last = Token { quote, ..scanner.word(line.len()).clone() };
    let last = Token { span: last.span.start..line.len(), ..last };
    loop {
        if let Some((_, start)) = scanner.level.quote {
            scanner.mark(Role::Quoted, start..line.len());
        }
        scanner.end_word(line.len());
        let Some(level) = scanner.outer.pop() else { break };
        scanner.level = level;
    }
    scanner.tokens.sort_by_key(|token| {
        (token.span.start, std::cmp::Reverse(token.span.end), matches!(token.role, Role::Quoted | Role::Variable))
    });
    (scanner.tokens, last)
}

impl Scanner {
    /// Takes what starts with `next`, and returns its length.
    fn step(&mut self, line: &str, at: usize, next: char) -> usize {
        let (rest, quote) = (&line[at..], self.level.quote.map(|(quote, _)| quote));
        let opens = rest.starts_with("$(") || quote.is_none() && (rest.starts_with("<(") || rest.starts_with(">("));
        match (next, quote) {
            ('\'' | '"', None) => {
                self.word(at);
                self.level.quote = Some((next, at));
            }
            _ if quote == Some(next) => {
                self.level.quote.take().into_iter().for_each(|(_, start)| self.mark(Role::Quoted, start..at + 1))
            }
            (_, Some('\'')) => self.push(at, next),
            ('\\', _) => return 1 + rest[1..].chars().next().map_or(0, |escaped| self.push_escaped(at, escaped)),
            _ if self.level.closer == Some(next) && quote.is_none() => self.close(at),
            _ if opens => return self.open(at, 2, ')'),
            ('`', _) => return self.open(at, 1, '`'),
            ('$', _) => return self.variable(at, rest),
            (_, Some(_)) => self.push(at, next),
            ('#', None) if self.level.word.is_none() => {
                let len = rest.find('\n').unwrap_or(rest.len());
                self.mark(Role::Comment, at..at + len);
                return len;
            }
            (' ' | '\t', None) => self.end_word(at),
            ('|' | '&' | ';' | '(' | ')' | '<' | '>' | '\n', None) => self.operator(line, at, next),
            _ => self.push(at, next),
        }
        next.len_utf8()
    }

    fn word(&mut self, at: usize) -> &mut Token {
        let role = match &self.level.command {
            _ if self.level.redirecting => Role::Target,
            Some(command) if !WRAPPERS.contains(&command.as_str()) => Role::Argument,
            _ => Role::Command,
        };
        let command = self.level.command.clone().unwrap_or_default();
        self.level.word.get_or_insert(Token {
            role,
            span: at..at,
            text: String::new(),
            command,
            name_start: (at, None),
            quote: None,
        })
    }

    fn push(&mut self, at: usize, character: char) {
        let quote = self.level.quote.map(|(quote, _)| quote);
        let word = self.word(at);
        if word.role == Role::Command
            && character == '='
            && name_length(word.text.as_bytes()) == word.text.trim_end_matches('+').len()
        {
            word.role = Role::Assignment;
        } else if word.role == Role::Command && character == '-' && word.text.is_empty() && !word.command.is_empty() {
            word.role = Role::Argument;
        }
        let starts_value = character == '='
            && !word.text.contains('=')
            && (word.role == Role::Assignment || word.text.starts_with("--"));
        word.text.push(character);
        if character == '/' || starts_value {
            word.name_start = (at + 1, quote);
        }
    }

    fn push_escaped(&mut self, at: usize, character: char) -> usize {
        if character != '\n' {
            self.word(at).text.push(character);
        }
        character.len_utf8()
    }

    fn variable(&mut self, at: usize, rest: &str) -> usize {
        let len = match rest.strip_prefix("${") {
            Some(inside) => inside.find('}').map_or(rest.len(), |end| end + 3),
            None => {
                1 + name_length(&rest.as_bytes()[1..])
                    .max(rest[1..].starts_with(|c: char| c.is_ascii_digit() || "?#@*!$".contains(c)).into())
            }
        };
        self.word(at).text += &rest[..len];
        self.mark(Role::Variable, at..at + len);
        len
    }

    fn open(&mut self, at: usize, len: usize, closer: char) -> usize {
        self.word(at).text.push('`');
        self.mark(Role::Operator, at..at + len);
        self.outer.push(std::mem::replace(&mut self.level, Level { closer: Some(closer), ..Level::default() }));
        len
    }

    fn close(&mut self, at: usize) {
        self.end_word(at);
        self.mark(Role::Operator, at..at + 1);
        self.level = self.outer.pop().unwrap_or_default();
    }

    fn operator(&mut self, line: &str, at: usize, operator: char) {
        let redirects = matches!(operator, '<' | '>');
        // The 2 of `2>` is no word.
        self.level.word.take_if(|word| redirects && word.text.bytes().all(|byte| byte.is_ascii_digit()));
        self.end_word(at);
        self.mark(Role::Operator, at..at + 1);
        self.level.redirecting =
            redirects || operator == '&' && (line[..at].ends_with(['<', '>']) || line[at + 1..].starts_with('>'));
        if !self.level.redirecting {
            // An array's elements and an arithmetic expression are no commands.
            self.level.command = (operator == '(' && line[..at].ends_with(['=', '('])).then(|| "(".to_owned());
        }
    }

    fn end_word(&mut self, at: usize) {
        let Some(mut word) = self.level.word.take().filter(|word| word.span.start < at) else { return };
        word.span.end = at;
        if word.role == Role::Command {
            let is_keyword = word.command.is_empty() && KEYWORDS.contains(&word.text.as_str());
            word.role = if is_keyword { Role::Keyword } else { Role::Command };
            self.level.command = (!is_keyword || HEADS.contains(&word.text.as_str())).then(|| word.text.clone());
        }
        self.level.redirecting = false;
        self.tokens.push(word);
    }

    fn mark(&mut self, role: Role, span: Range<usize>) {
        self.tokens.push(Token {
            role,
            name_start: (span.start, None),
            span,
            text: String::new(),
            command: String::new(),
            quote: None,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_knows_its_place() {
        for (line, role, command, text) in [
            ("cat a | gr", Role::Command, "", "gr"),
            ("x=1 echo \"$(cd 'my d", Role::Argument, "cd", "my d"),
            ("if true; then sort 2>", Role::Target, "sort", ""),
            ("diff <(ls) a\\ b", Role::Argument, "diff", "a b"),
            ("ls | xargs -0 ca", Role::Command, "xargs", "ca"),
        ] {
            let word = scan(line).1;
            assert_eq!((word.role, word.command.as_str(), word.text.as_str()), (role, command, text), "{line}");
        }
    }

    #[test]
    fn any_text_gives_spans_within_it() {
        let (mut random, pieces) = (
            fastrand::Rng::with_seed(5),
            ["'", "\"", "\\", "$(", "${", "}", ")", "`", " ", "é", "=", "2>", "#", "\n", "/"],
        );
        for _ in 0..3000 {
            let line: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (tokens, last) = scan(&line);
            assert!(
                tokens
                    .iter()
                    .chain([&last])
                    .all(|token| line.get(token.span.clone()).is_some() && line.is_char_boundary(token.name_start.0))
            );
        }
    }
}
