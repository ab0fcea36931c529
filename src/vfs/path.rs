//! Paths as bytes, with no look at any mount. A *clean* path starts with `/` and has no `.`, `..` or empty name.

use bstr::{BString, ByteSlice};

/// The names in a path, leaving out empty ones and `.`.
pub fn names(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."))
}

/// `folder/name`, with one slash between them. An empty folder gives the name alone.
pub fn join(folder: &[u8], name: &[u8]) -> BString {
    let mut path = Vec::with_capacity(folder.len() + 1 + name.len());
    path.extend_from_slice(folder);
    if !folder.is_empty() && !folder.ends_with(b"/") {
        path.push(b'/');
    }
    path.extend_from_slice(name);
    path.into()
}

/// The clean path that `path` names from the clean folder `base`, taking `..` to undo the name before it.
pub fn clean(base: &[u8], path: &[u8]) -> BString {
    let mut clean = Vec::with_capacity(base.len() + 1 + path.len());
    if !path.starts_with(b"/") && base != b"/" {
        clean.extend_from_slice(base);
    }
    for name in names(path) {
        if name == b".." {
            clean.truncate(clean.rfind_byte(b'/').unwrap_or(0));
        } else {
            clean.push(b'/');
            clean.extend_from_slice(name);
        }
    }
    if clean.is_empty() {
        clean.push(b'/');
    }
    clean.into()
}

/// The path without slashes at its end. `/` stays.
pub fn trim_end(path: &[u8]) -> &[u8] {
    let len = path.iter().rposition(|&byte| byte != b'/').map_or(path.len().min(1), |last| last + 1);
    &path[..len]
}

/// What `basename` prints.
pub fn file_name(path: &[u8]) -> &[u8] {
    match trim_end(path) {
        b"/" => b"/",
        path => &path[path.rfind_byte(b'/').map_or(0, |slash| slash + 1)..],
    }
}

/// What `dirname` prints.
pub fn parent(path: &[u8]) -> &[u8] {
    let path = trim_end(path);
    path.rfind_byte(b'/').map_or(b".", |slash| trim_end(&path[..=slash]))
}

/// The clean `path` as seen from inside the clean `folder`: `/` for the folder itself, `None` if it is outside.
pub fn within<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    if folder == b"/" {
        return Some(path);
    }
    match path.strip_prefix(folder)? {
        b"" => Some(b"/"),
        rest => rest.starts_with(b"/").then_some(rest),
    }
}

/// The reverse of [`within`]: the clean path of what is `inner` inside `folder`.
pub fn nest(folder: &[u8], inner: &[u8]) -> BString {
    if inner == b"/" { folder.into() } else { join(folder, &inner[1..]) }
}

/// The shortest relative path that leads from the clean folder `base` to the clean `path`.
pub fn relative(path: &[u8], base: &[u8]) -> BString {
    let shared = names(path).zip(names(base)).take_while(|(a, b)| a == b).count();
    let steps: Vec<&[u8]> = names(base).skip(shared).map(|_| &b".."[..]).chain(names(path).skip(shared)).collect();
    if steps.is_empty() { ".".into() } else { steps.join(&b'/').into() }
}

/// The clean `path`, then each folder above it, leaving out `/`.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(path), |path| Some(parent(path))).take_while(|path| path.len() > 1)
}

/// A name for the new contents of a file until they take its place.
pub(crate) fn draft_name() -> String {
    format!(".grasp-{:016x}.tmp", fastrand::u64(..))
}

/// Compiles a pattern for whole paths, in which only `**` matches a `/`.
pub(crate) fn matcher(pattern: &str) -> crate::Result<globset::GlobMatcher> {
    let glob = globset::GlobBuilder::new(pattern).literal_separator(true).build();
    Ok(glob.map_err(|error| crate::Error::invalid(error.to_string()))?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_never_climbs_past_the_root() {
        assert_eq!(clean(b"/a/b", b"../../../c/./d//"), "/c/d");
        assert_eq!(clean(b"/a", b"/.."), "/");
    }

    #[test]
    fn a_prefix_counts_only_at_a_slash() {
        assert_eq!(within(b"/ab/c", b"/a"), None);
        assert_eq!(within(b"/a/c", b"/a"), Some(&b"/c"[..]));
    }

    #[test]
    fn relative_paths_lead_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut path = || (0..random.usize(..4)).fold(BString::from("/"), |path, _| join(&path, &[random.u8(97..100)]));
        for _ in 0..500 {
            let (target, base) = (path(), path());
            assert_eq!(clean(&base, &relative(&target, &base)), target);
        }
    }
}
