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

#[test]
fn look_around_at_the_ends_agrees_with_backtracking() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut pick = |parts: &[&str], count| -> String { (0..count).map(|_| parts[rng.usize(..parts.len())]).collect() };
    let all = |pattern: &str, text: &str| {
        let regex = Regex::new(pattern.as_bytes(), Options::new(Syntax::Perl)).unwrap();
        let (mut scan, mut groups, mut found) = (regex.scan(text.as_bytes()).unwrap(), Captures::default(), Vec::new());
        while scan.next_captures(&mut groups).unwrap().is_some() {
            found.extend((0..regex.group_count()).map(|group| groups.get(group)));
        }
        (found, regex.group_names().to_vec())
    };
    for _ in 0..120 {
        let pattern = pick(&["", "(?<=a)", "(?<=é)", "(?<=[ab]b)", "(?<=^a)", r"a+\K", r"a\s*\K", r"(a)\K"], 1)
            + &pick(&["a", "b+", "[^b]*", ".*?", "(a|ab)", "(?<n>b)?c", "é?"], 1)
            + &pick(&["", "a*", "(b)"], 1)
            + &pick(&["", "(?=b)", "(?=a+ |$)", "(?=(é))"], 1);
        for _ in 0..8 {
            let text = pick(&["a", "a", "b", "b", "c", "é", " "], 9);
            assert_eq!(all(&pattern, &text), all(&format!("{pattern}(?!x)"), &text), "{pattern} in {text:?}");
        }
    }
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
fn text_with_a_match_has_what_the_pattern_needs() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pick =
        |parts: &[&str], most| -> String { (0..rng.usize(..most)).map(|_| parts[rng.usize(..parts.len())]).collect() };
    for round in 0..150 {
        let pattern = pick(&["a", "S", "é", ".", "*", "|", "(ab|s)", "[ab]", "[^a]", "^", "$", r"\b", r"(a)\1"], 6);
        let options = Options::new(Syntax::Extended).ignore_case(round % 2 == 0);
        let many = Regex::new(pattern.as_bytes(), Options { lines: true, ..options }).unwrap();
        for _ in 0..10 {
            let text = pick(&["a", "b", "s", "S", "ſ", "é", " ", "\n"], 12) + "\n";
            let found = many.matching_lines(text.as_bytes(), 1).unwrap();
            assert!(found.is_empty() || holds(&many.needs(), text.as_bytes()), "{pattern} in {text:?}");
        }
    }
}
