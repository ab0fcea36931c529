//! A provider of your own: a multiplication table, with a folder for each row and a file for each product.

use std::sync::Arc;

use grasp::vfs::{Entry, Kind, Metadata, Readable, path};
use grasp::{Code, Content, Mount, Namespace, Provider, Result};

struct Table;

impl Table {
    /// The product at a path, or `None` for a folder.
    fn cell(path: &[u8]) -> Result<Option<String>> {
        let factor =
            |name: &[u8]| if let [digit @ b'1'..=b'9'] = name { Ok(digit - b'0') } else { Err(Code::NotFound) };
        match path::names(path).map(factor).collect::<Result<Vec<u8>, _>>()?[..] {
            [] | [_] => Ok(None),
            [row, column] => Ok(Some(format!("{}\n", row * column))),
            _ => Err(Code::NotADirectory.into()),
        }
    }
}

impl Provider for Table {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(Table::cell(path)?.map_or(Metadata::folder(), |text| Metadata::file(text.len() as u64)))
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.stat(path)?.kind.require_folder()?;
        let kind = if path == b"/" { Kind::Folder } else { Kind::File };
        Ok((1..=9).map(|number: u8| Entry::new(number.to_string(), kind)).collect())
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }
}

impl Readable for Table {
    fn open(&self, path: &[u8]) -> Result<Content> {
        Ok(Table::cell(path)?.ok_or(Code::IsADirectory)?.into())
    }
}

fn main() -> Result<()> {
    // In your own project this line belongs in a test.
    assert_eq!(grasp::vfs::conformance::check_reading(&Table)?, 81);

    let namespace = Namespace::builder()
        .mount_custom(Mount::new("/times", Arc::new(Table)).with_description("Times tables"))
        .build()?;
    let reply = namespace.session().call("grep -rlx 42 /times");
    assert_eq!(reply.stdout, "/times/6/7\n/times/7/6\n");
    print!("{}", reply.stdout);
    Ok(())
}

#[test]
fn it_runs() -> Result<()> {
    main()
}
