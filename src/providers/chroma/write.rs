//! Changing a collection. New records go in before old ones go out, so an interruption loses nothing.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use serde_json::{Map, Value, json};

use super::collection::Record;
use super::{Chroma, Key, PATH_TREE, Shared, joined};
use crate::error::{Code, Error, Result};
use crate::providers::checks::{check_move, occupant};
use crate::providers::whole::Whole;
use crate::stream::{Progress, Sink, lock};
use crate::vfs::{Kind, Metadata, Provider, Writable, WriteMode, path};

/// About what a small embedding model reads.
const CHUNK_BYTES: usize = 1200;
/// OpenFS gives each record three zeros for a vector, since Chroma demands one.
const DUMMY_DIMENSION: usize = 3;

/// Cuts only at the ends of lines, which lets grep trust Chroma's filters.
fn split(text: &str) -> Vec<&str> {
    let (mut chunks, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if end > start && end - start + line.len() > CHUNK_BYTES {
            chunks.push(&text[start..end]);
            start = end;
        }
        end += line.len();
    }
    chunks.push(&text[start..]);
    chunks
}

fn page_at(path: &[u8]) -> Result<String> {
    path[1..].to_str().map(String::from).map_err(|_| Error::invalid("a name in Chroma must be UTF-8"))
}

impl Shared {
    fn key_at(&self, path: &[u8]) -> Result<Option<Key>> {
        Ok(self.files()?.file(path).ok().cloned())
    }

    fn vectors(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        match (&self.model, self.collection.create()?.dimension.unwrap_or(DUMMY_DIMENSION)) {
            (Some(model), _) => model.embed(texts, &Progress::new(None)),
            (None, dimension @ ..=DUMMY_DIMENSION) => Ok(vec![vec![0.0; dimension]; texts.len()]),
            (None, _) => {
                Err(Error::invalid("the collection has real vectors, and the mount names no model to make more")
                    .hint("set embeddings"))
            }
        }
    }

    fn write(&self, path: &[u8], bytes: &[u8], append: bool) -> Result<()> {
        let _writing = lock(&self.writing)?;
        let old = self.key_at(path)?.map(|key| self.chunks(&key, &["documents"])).transpose()?.unwrap_or_default();
        let added = bytes.to_str().ok().filter(|text| !text.contains('\0'));
        let added = added.ok_or_else(|| Error::invalid("Chroma holds only UTF-8 text with no NUL byte"))?;
        // The chunks before the last stay as they are, vectors and all.
        let kept = if append { old.len().saturating_sub(1) } else { 0 };
        let kept = if old[..kept].iter().zip(0..).all(|(chunk, index)| self.position(chunk) == Some(f64::from(index))) {
            kept
        } else {
            0
        };
        let text = if append { joined(&old[kept..]) + added } else { added.to_owned() };
        let texts = split(&text);
        // Whatever else the file's records say, such as who may read them, goes on being said.
        let metadata = old.first().map(|chunk| chunk.metadata.clone()).unwrap_or_default();
        let records = texts.iter().zip(self.vectors(&texts)?).map(|(text, vector)| Record {
            document: (*text).to_owned(),
            metadata: metadata.clone(),
            vector,
            ..Record::default()
        });
        self.place(path, records.collect(), kept, &old[kept..])
    }

    /// Makes `records` the chunks of the file at `path` from position `first` on, in place of `old`.
    fn place(&self, path: &[u8], mut records: Vec<Record>, first: usize, old: &[Record]) -> Result<()> {
        let known = self.key_at(path)?;
        let page = if let Some(Key::Page(page)) = &known { page.clone() } else { page_at(path)? };
        for (index, record) in records.iter_mut().enumerate() {
            let position = first + index;
            record.id = old.get(index).map_or_else(|| format!("{page}__chunk_{position}"), |chunk| chunk.id.clone());
            record.metadata.insert(self.page_key.clone(), page.as_str().into());
            record.metadata.insert(self.chunk_key.clone(), position.into());
        }
        self.collection.upsert(&records)?;
        let ids: HashSet<&str> = records.iter().map(|record| record.id.as_str()).collect();
        let surplus = old.iter().map(|chunk| chunk.id.as_str()).filter(|id| !ids.contains(id));
        self.collection.delete(&Vec::from_iter(surplus))?;
        if known.is_none() {
            self.edit_path_tree(&page, records.first())?;
        }
        self.files.update(|files| files.put(path, Metadata::new(Kind::File, None), Key::Page(page)))
    }

    fn remove(&self, path: &[u8]) -> Result<()> {
        let key = self.files()?.file(path)?.clone();
        self.collection.delete(&Vec::from_iter(self.chunks(&key, &[])?.iter().map(|chunk| chunk.id.as_str())))?;
        if let Key::Page(page) = &key {
            self.edit_path_tree(page, None)?;
        }
        self.folders.lock().insert(path::parent(path).into());
        self.files.update(|files| files.remove(path))
    }

    /// Keeps OpenFS's list true, if the collection has one: adds the page of `chunk`, or with none removes it.
    fn edit_path_tree(&self, page: &str, chunk: Option<&Record>) -> Result<()> {
        let found = self.collection.get(json!({"ids": [PATH_TREE]}), &["documents"])?;
        let Ok(mut tree) = serde_json::from_str::<Map<String, Value>>(&joined(&found)) else { return Ok(()) };
        let page = page.trim_start_matches('/');
        let slash = if tree.keys().next().is_none_or(|path| path.starts_with('/')) { "/" } else { "" };
        tree.retain(|path, _| path.trim_start_matches('/') != page);
        if let Some(Record { metadata, .. }) = chunk {
            let groups = metadata.get("groups").and_then(|groups| serde_json::from_str(groups.as_str()?).ok());
            let is_public = metadata.get("isPublic").unwrap_or(&Value::Bool(true));
            tree.insert(
                format!("{slash}{page}"),
                json!({"isPublic": is_public, "groups": groups.unwrap_or(json!([]))}),
            );
        }
        self.collection.change("update", &json!({"ids": [PATH_TREE], "documents": [Value::Object(tree).to_string()]}))
    }

    /// Moves a file's records with their vectors, so that no model is needed.
    fn move_file(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let chunks = self.chunks(self.files()?.file(from)?, &["documents", "embeddings"])?;
        let old = self.key_at(to)?.map(|key| self.chunks(&key, &[])).transpose()?.unwrap_or_default();
        self.place(to, chunks, 0, &old).and_then(|()| self.remove(from))
    }

    fn add_folder(&self, path: &[u8]) -> Result<()> {
        self.folders.lock().insert(path.into());
        self.files.update(|files| files.add_folder(path))
    }

    fn forget_folder(&self, path: &[u8]) -> Result<()> {
        self.folders.lock().retain(|folder| path::within(folder, path).is_none());
        self.files.update(|files| files.remove(path)).and_then(|()| self.add_folder(path::parent(path)))
    }
}

impl Writable for Chroma {
    fn create(&self, path: &[u8], how: WriteMode, _mode: u32) -> Result<Box<dyn Sink>> {
        let ((reader, read), (writer, written)) = [(); 2].map(|()| (self.clone(), BString::from(path))).into();
        Ok(Whole::as_it_goes(
            how,
            occupant(self, path)?.map(|found| found.kind),
            move || reader.contents(&read).map(String::into_bytes),
            move |bytes, append| writer.0.write(&written, bytes, append),
        )?)
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> Result<()> {
        occupant(self, path)?.map_or_else(|| self.0.add_folder(path), |_| Err(Code::Exists.into()))
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        let _writing = lock(&self.0.writing)?;
        self.0.remove(path)
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        if self.list(path)?.is_empty() { self.0.forget_folder(path) } else { Err(Code::NotEmpty.into()) }
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        if from == to {
            return self.stat(from).map(drop);
        }
        let _writing = lock(&self.0.writing)?;
        check_move(self, from, to)?;
        let moved = |inner: &[u8]| Some(path::nest(to, path::within(inner, from)?));
        let is_folder = self.stat(from)?.is_folder();
        let files: Vec<_> =
            self.0.files()?.files(from).filter_map(|(file, _)| Some((file.clone(), moved(file)?))).collect();
        files.iter().try_for_each(|(old, new)| self.0.move_file(old, new))?;
        let folders: Vec<BString> = self.0.folders.lock().iter().filter_map(|folder| moved(folder)).collect();
        folders.iter().try_for_each(|folder| self.0.add_folder(folder))?;
        if is_folder { self.0.forget_folder(from) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_end_lines_and_join_up() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let lines: Vec<String> = (0..random.usize(..9)).map(|_| "é".repeat(random.usize(..900))).collect();
            let text = lines.join("\n");
            let chunks = split(&text);
            assert_eq!(chunks.concat(), text);
            assert!(chunks.iter().rev().skip(1).all(|chunk| chunk.ends_with('\n')));
        }
    }
}
