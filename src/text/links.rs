//! The files that a file mentions: Markdown's links, and the imports of common languages.
//!
//! Nothing here looks at the tree. An import gives every path that it could mean, and those that exist are its edges.

use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// The type of edge that a Markdown link makes.
pub const LINKS: &str = "links";
/// The type of edge that an import makes.
pub const IMPORTS: &str = "imports";

const SCRIPT_ENDINGS: [&str; 10] =
    ["", ".ts", ".tsx", ".js", ".jsx", ".mjs", "/index.ts", "/index.tsx", "/index.js", "/index.jsx"];

/// Gives paths from the file's own folder, or from the mount's root if they start with `/`.
type Finder = fn(&str, &str) -> Vec<String>;

fn finder(path: &[u8]) -> Option<(&'static str, Finder)> {
    Some(match path.rsplit_once_str(".")?.1.to_ascii_lowercase().as_slice() {
        b"md" | b"markdown" | b"mdx" => (LINKS, markdown),
        b"py" => (IMPORTS, python),
        b"js" | b"jsx" | b"mjs" | b"cjs" | b"ts" | b"tsx" => (IMPORTS, script),
        b"rs" => (IMPORTS, rust),
        b"go" => (IMPORTS, go),
        b"c" | b"h" | b"cc" | b"cpp" | b"hpp" => (IMPORTS, includes),
        _ => return None,
    })
}

/// Whether a file of this name can mention others.
pub fn can_link(path: &[u8]) -> bool {
    finder(path).is_some()
}

/// The type of edge that the file at `path` makes, and the paths that it may be to, not yet cleaned.
pub fn mentions(path: &[u8], text: &[u8]) -> (&'static str, Vec<BString>) {
    let Some((kind, find)) = finder(path) else { return (LINKS, Vec::new()) };
    (
        kind,
        find(&path.to_str_lossy(), text.to_str_lossy().trim_start_matches('\u{feff}'))
            .into_iter()
            .map(BString::from)
            .collect(),
    )
}

macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("a fixed pattern"));
        &*PATTERN
    }};
}

/// Each folder above `path`, any of which may be where absolute imports start.
fn roots(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.rmatch_indices('/').map(|(slash, _)| &path[..=slash])
}

fn markdown(_: &str, text: &str) -> Vec<String> {
    let destinations = Parser::new(text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    let local = |url: &str| {
        url.split(['#', '?'])
            .next()
            .filter(|path| !path.is_empty() && !path.contains(':') && !path.starts_with("//"))
            .map(str::to_owned)
    };
    destinations
        .filter_map(|url| local(&url))
        .map(|path| percent_encoding::percent_decode_str(&path).decode_utf8_lossy().into())
        .collect()
}

fn python(path: &str, text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for found in
        pattern!(r"(?m)^[ \t]*(?:from +(\.*)([A-Za-z0-9_.]*) +)?import +(\([^)]*\)|[^#;\n]*)").captures_iter(text)
    {
        let (dots, package) =
            (found.get(1).map_or(0, |dots| dots.len()), found.get(2).map_or("", |name| name.as_str()));
        let names = found[3].trim_matches(['(', ')']).split(',').filter_map(|item| item.split_whitespace().next());
        let starts: Vec<&str> =
            if dots == 0 { roots(path).collect() } else { roots(path).nth(dots - 1).into_iter().collect() };
        for module in
            names.map(|name| format!("{package}.{name}")).chain((!package.is_empty()).then(|| package.to_owned()))
        {
            let module = module.replace('.', "/");
            paths.extend(
                starts.iter().flat_map(|start| [format!("{start}{module}.py"), format!("{start}{module}/__init__.py")]),
            );
        }
    }
    paths
}

fn script(_: &str, text: &str) -> Vec<String> {
    let names = pattern!(r#"(?:from|import|require)[ \t]*\(?[ \t]*["'](\.\.?(?:/[^"'\n]*)?)["']"#)
        .captures_iter(text)
        .map(|found| found[1].to_owned());
    // TypeScript names a `.ts` file by the `.js` that it becomes.
    names
        .flat_map(|name| {
            SCRIPT_ENDINGS.map(|ending| {
                format!("{}{ending}", if ending.is_empty() { &name } else { name.trim_end_matches(".js") })
            })
        })
        .collect()
}

fn rust(path: &str, text: &str) -> Vec<String> {
    let stem = path.trim_end_matches(".rs");
    let own = ["/mod", "/lib", "/main"].iter().find_map(|name| stem.strip_suffix(name)).unwrap_or(stem);
    let crate_root = roots(path).find(|root| root.ends_with("/src/")).or(roots(path).next()).unwrap_or("/");
    let mut modules: Vec<String> = Vec::new();
    for found in pattern!(
        r"(?m)^[ \t]*(?:pub(?:\([a-z ]+\))? +)?(?:mod +([a-z0-9_]+) *;|use +(crate|super|self)::([a-z0-9_:]+))"
    )
    .captures_iter(text)
    {
        let Some(start) = found.get(2) else {
            modules.push(format!("{own}/{}", &found[1]));
            continue;
        };
        let mut module = if start.as_str() == "crate" {
            crate_root.to_owned()
        } else {
            format!("{own}/{}", if start.as_str() == "super" { ".." } else { "." })
        };
        for name in found[3].split("::").filter(|name| !name.is_empty()) {
            module = format!("{module}/{}", if name == "super" { ".." } else { name });
            modules.extend((name != "super").then(|| module.clone()));
        }
    }
    modules.iter().flat_map(|module| [format!("{module}.rs"), format!("{module}/mod.rs")]).collect()
}

/// A package is a folder, named by its module's address and then its path within the module.
fn go(path: &str, text: &str) -> Vec<String> {
    let blocks = pattern!(r"(?m)^import *(\([^)]*\)|.*)").find_iter(text);
    let packages = blocks.flat_map(|block| block.as_str().split('"').skip(1).step_by(2));
    let tails = packages.flat_map(|package| package.match_indices('/').map(move |(slash, _)| &package[slash + 1..]));
    tails.flat_map(|tail| roots(path).map(move |root| format!("{root}{tail}"))).collect()
}

fn includes(_: &str, text: &str) -> Vec<String> {
    pattern!(r#"(?m)^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)""#)
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}
