use bstr::ByteSlice;

use super::*;

fn found<'t>(syntax: Syntax, pattern: &str, text: &'t str) -> Option<&'t str> {
    Regex::new(pattern.as_bytes(), Options::new(syntax)).unwrap().find(text.as_bytes()).unwrap().map(|at| &text[at])
}

#[test]
fn dialects_match_as_their_tools_do() {
    let cases = [
        (Syntax::Extended, "a|ab|abc", "abcd", "abc"),
        (Syntax::Extended, "a?(ab)?", "abc", "ab"),
        (Syntax::Extended, "a{,2}b{", "aab{", "aab{"),
        (Syntax::Basic, r"*\(a\+\)b\1", "*aabaa", "*aabaa"),
        (Syntax::Basic, r"[]\]*$x", r"\]$x", r"\]$x"),
        (Syntax::Basic, r"\<[[:alpha:]]*.", "école!", "école!"),
        (Syntax::Awk, r"\y[\]\t]*b", "a]\tb", "]\tb"),
        (Syntax::Perl, r"(?<=a)\h\K\Q.*\E", "a .*", ".*"),
        (Syntax::Perl, r"[\w-.]+?c", "a-.cc", "a-.c"),
        (Syntax::Rust, r"\p{Greek}+", "abγδ", "γδ"),
    ];
    for (syntax, pattern, text, expected) in cases {
        assert_eq!(found(syntax, pattern, text), Some(expected), "{pattern}");
    }
}

#[test]
fn runaway_backtracking_is_an_error() {
    let regex = Regex::new(br"^(a|aa)+(?=\1)\1b\1", Options::new(Syntax::Perl)).unwrap();
    let error = regex.is_match(format!("{}cb", "a".repeat(60)).as_bytes()).unwrap_err();
    assert!(error.message().contains("backtracking limit"));
}

fn holds(needs: &Needs, line: &[u8]) -> bool {
    match needs {
        Needs::Nothing => true,
        Needs::Literal { bytes, fold: false } => line.contains_str(bytes),
        Needs::Literal { bytes, fold: true } => line.to_ascii_lowercase().contains_str(bytes.to_ascii_lowercase()),
        Needs::All(all) => all.iter().all(|need| holds(need, line)),
        Needs::Any(any) => any.iter().any(|need| holds(need, line)),
    }
}

#[test]
fn line_search_and_needs_agree_with_matching_each_line() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pick =
        |parts: &[&str], most| -> String { (0..rng.usize(..most)).map(|_| parts[rng.usize(..parts.len())]).collect() };
    for round in 0..150 {
        let pattern = pick(&["a", "S", "é", ".", "*", "|", "(ab|s)", "[ab]", "[^a]", "^", "$", r"\b", r"(a)\1"], 6);
        let options = Options::new(Syntax::Extended).ignore_case(round % 2 == 0);
        let single = Regex::new(pattern.as_bytes(), options).unwrap();
        let many = Regex::new(pattern.as_bytes(), Options { lines: true, ..options }).unwrap();
        for _ in 0..10 {
            let text = pick(&["a", "b", "s", "S", "ſ", "é", " ", "\n"], 12) + "\n";
            let expected = text.lines().position(|line| single.is_match(line.as_bytes()).unwrap());
            let at = many.scan(text.as_bytes()).unwrap().find_line(0).unwrap();
            assert_eq!(at.map(|at| text.as_bytes()[..at].find_iter("\n").count()), expected, "{pattern} in {text:?}");
            assert!(expected.is_none() || holds(&many.needs(), text.as_bytes()), "{pattern} in {text:?}");
        }
    }
}
