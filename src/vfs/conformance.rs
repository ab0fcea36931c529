//! The checks that every provider must pass. Call them from the tests of your own; they panic on a fault.

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::{Entry, Kind, Provider, Writable, WriteMode, path};
use crate::error::{Code, Result};

/// How many paths of a large source are looked at.
const MAX_PATHS: usize = 2000;

#[track_caller]
fn expect<T>(result: Result<T>, code: Code, what: &str) {
    assert_eq!(result.err().map(|error| error.code()), Some(code), "{what}");
}

fn read(provider: &dyn Provider, path: &[u8]) -> Result<Vec<u8>> {
    provider.input(path)?.read_all()
}

fn names(mut entries: Vec<Entry>) -> Vec<(BString, Kind)> {
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries.into_iter().map(|entry| (entry.name, entry.kind)).collect()
}

/// Checks that `stat`, `list`, `scan` and reading agree on whatever the provider holds, and give the right errors.
/// Returns how many files it met.
pub fn check_reading(provider: &dyn Provider) -> Result<usize> {
    assert!(provider.stat(b"/")?.is_folder(), "the root is a folder");
    let scan = provider.scan(b"/")?;
    let (mut folders, mut seen, mut files) = (std::collections::VecDeque::from([BString::from("/")]), 0, 0);
    while let Some(folder) = folders.pop_front().filter(|_| seen < MAX_PATHS) {
        let entries = provider.list(&folder)?;
        let listed = names(entries.clone());
        assert!(listed.windows(2).all(|pair| pair[0].0 != pair[1].0), "{folder} lists a name twice");
        if let Some(scanned) = scan.as_ref().and_then(|scan| scan.get(&folder)) {
            assert_eq!(names(scanned.clone()), listed, "the scan of {folder}");
        }
        let missing = path::join(&folder, b"no such name");
        expect(provider.stat(&missing), Code::NotFound, &format!("stat of {missing}"));
        expect(provider.list(&missing), Code::NotFound, &format!("list of {missing}"));
        if provider.readable().is_some() {
            expect(read(provider, &missing), Code::NotFound, &format!("read of {missing}"));
            expect(read(provider, &folder), Code::IsADirectory, &format!("read of {folder}"));
        }
        for entry in entries.into_iter().take(MAX_PATHS / 4) {
            assert!(
                path::names(&entry.name).eq([entry.name.as_bytes()]) && entry.name != "..",
                "{:?} is no name",
                entry.name
            );
            let path = path::join(&folder, &entry.name);
            check_entry(provider, &path, &entry)?;
            (seen, files) = (seen + 1, files + usize::from(entry.kind == Kind::File));
            folders.extend((entry.kind == Kind::Folder).then_some(path));
        }
    }
    Ok(files)
}

fn check_entry(provider: &dyn Provider, path: &BString, entry: &Entry) -> Result<()> {
    let metadata = provider.stat(path)?;
    assert_eq!(metadata.kind, entry.kind, "the kind of {path}");
    match entry.kind {
        Kind::File if provider.readable().is_some() => {
            expect(provider.list(path), Code::NotADirectory, &format!("list of {path}"));
            let bytes = read(provider, path)?;
            for size in [metadata.size, entry.metadata.as_ref().and_then(|listed| listed.size)].into_iter().flatten() {
                assert_eq!(size, bytes.len() as u64, "the size of {path}");
            }
            let mut input = provider.input(path)?;
            input.skip(bytes.len() as u64 / 2)?;
            assert!(input.read_all()? == bytes[bytes.len() / 2..], "the second half of {path}");
        }
        Kind::Link => {
            provider.read_link(path)?;
            expect(read(provider, path), Code::Loop, &format!("read of the link {path}"));
            expect(provider.stat(&path::join(path, b"x")), Code::Loop, &format!("stat through the link {path}"));
        }
        _ => {}
    }
    Ok(())
}

/// Checks a provider that holds any bytes under any names, by making, changing and removing `/conformance`.
pub fn check_writing(provider: &dyn Provider) -> Result<()> {
    let writable = provider.writable().ok_or(Code::ReadOnly)?;
    let subject = Subject { provider, writable };
    writable.mkdir(&at(""), 0o755)?;
    subject.contents()?;
    subject.folders()?;
    subject.links_and_attributes()?;
    check_reading(provider)?;
    subject.remove(&at(""))?;
    expect(provider.stat(&at("")), Code::NotFound, "stat of a removed folder");
    Ok(())
}

fn at(name: &str) -> BString {
    path::clean(b"/conformance", name.as_bytes())
}

struct Subject<'a> {
    provider: &'a dyn Provider,
    writable: &'a dyn Writable,
}

impl Subject<'_> {
    fn write(&self, name: &str, how: WriteMode, bytes: &[u8]) -> Result<()> {
        let mut sink = self.writable.create(&at(name), how, 0o644)?;
        bytes.chunks(100_000).try_for_each(|part| sink.write(part))?;
        sink.close()
    }

    #[track_caller]
    fn holds(&self, name: &str, bytes: &[u8]) -> Result<()> {
        assert!(read(self.provider, &at(name))? == bytes, "the contents of {name}");
        Ok(())
    }

    fn contents(&self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let large: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(700_000).collect();
        for (name, bytes) in [("empty", &b""[..]), ("a b+c%20#?é", b"caf\xe9\0\r\n"), ("large", &large)] {
            self.write(name, WriteMode::Exclusive, bytes)?;
            self.holds(name, bytes)?;
        }
        expect(self.write("empty", WriteMode::Exclusive, b"x"), Code::Exists, "making a file that exists");
        for (how, bytes, after) in
            [(WriteMode::Append, "one", "one"), (WriteMode::Append, "two", "onetwo"), (WriteMode::Truncate, "3", "3")]
        {
            self.write("file", how, bytes.as_bytes())?;
            self.holds("file", after.as_bytes())?;
        }
        let mut abandoned = self.writable.create(&at("file"), WriteMode::Replace, 0o644)?;
        abandoned.write(&large).and_then(|()| abandoned.flush())?;
        self.holds("file", b"3")?;
        drop(abandoned);
        self.holds("file", b"3")?;
        self.write("file", WriteMode::Replace, b"four")?;
        self.holds("file", b"four")
    }

    fn folders(&self) -> Result<()> {
        let writable = self.writable;
        ["d", "d/inner", "dd"].iter().try_for_each(|name| writable.mkdir(&at(name), 0o755))?;
        ["d/inner/x", "dd/y"].iter().try_for_each(|name| self.write(name, WriteMode::Truncate, name.as_bytes()))?;
        expect(writable.mkdir(&at("d"), 0o755), Code::Exists, "making a folder that exists");
        expect(writable.mkdir(&at("no/d"), 0o755), Code::NotFound, "making a folder in a missing one");
        expect(self.write("no/x", WriteMode::Truncate, b""), Code::NotFound, "making a file in a missing folder");
        expect(self.write("file/x", WriteMode::Truncate, b""), Code::NotADirectory, "making a file in a file");
        expect(self.write("d", WriteMode::Truncate, b""), Code::IsADirectory, "writing a folder");
        expect(writable.rmdir(&at("d")), Code::NotEmpty, "removing a full folder");
        expect(writable.rmdir(&at("file")), Code::NotADirectory, "removing a file as a folder");
        expect(writable.unlink(&at("nothing")), Code::NotFound, "removing a missing file");
        expect(writable.rename(&at("d"), &at("dd")), Code::NotEmpty, "moving onto a full folder");
        expect(writable.rename(&at("d"), &at("d/inner/d")), Code::Invalid, "moving a folder into itself");
        writable.rename(&at("d"), &at("e"))?;
        self.holds("e/inner/x", b"d/inner/x")?;
        self.holds("dd/y", b"dd/y")?;
        expect(self.provider.stat(&at("d/inner/x")), Code::NotFound, "stat of a moved file");
        writable.rename(&at("e/inner/x"), &at("file"))?;
        self.holds("file", b"d/inner/x")?;
        assert!(self.provider.list(&at("e/inner"))?.is_empty(), "a folder outlasts its last file");
        Ok(())
    }

    fn links_and_attributes(&self) -> Result<()> {
        if let Some(links) = self.provider.links() {
            links.symlink(b"../elsewhere", &at("link"))?;
            assert_eq!(self.provider.read_link(&at("link"))?, "../elsewhere");
            expect(self.write("link", WriteMode::Truncate, b""), Code::Loop, "writing a link");
            links.hard_link(&at("file"), &at("twin"))?;
            self.write("twin", WriteMode::Truncate, b"shared")?;
            self.holds("file", b"shared")?;
            assert_eq!(self.provider.stat(&at("file"))?.links, 2);
        }
        if let Some(attributes) = self.provider.attributes() {
            let time = Timestamp::constant(1_000_000_000, 5000);
            attributes
                .set_mode(&at("file"), 0o750)
                .and_then(|()| attributes.set_times(&at("file"), None, Some(time)))?;
            assert_eq!(self.provider.stat(&at("file")).map(|found| (found.mode, found.modified))?, (0o750, time));
            self.write("file", WriteMode::Replace, b"")?;
            assert_eq!(self.provider.stat(&at("file"))?.mode, 0o750, "a replacement keeps the mode");
        }
        Ok(())
    }

    fn remove(&self, folder: &[u8]) -> Result<()> {
        for entry in self.provider.list(folder)? {
            let path = path::join(folder, &entry.name);
            if entry.kind == Kind::Folder { self.remove(&path) } else { self.writable.unlink(&path) }?;
        }
        self.writable.rmdir(folder)
    }
}
