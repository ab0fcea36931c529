//! Requests to one Chroma collection.

use std::sync::OnceLock;

use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Code, Error, Result};
use crate::providers::net::api::Api;
use crate::providers::net::{Retry, send};

/// The most records that Chroma's hosted service reads or writes at once.
pub const BATCH: usize = 300;

#[derive(Clone, Default)]
pub struct Record {
    pub id: String,
    pub document: String,
    pub metadata: Map<String, Value>,
    pub vector: Vec<f32>,
}

/// Records as the server sends them. A column that was not asked for is null.
#[derive(Deserialize)]
struct Columns {
    ids: Vec<String>,
    documents: Option<Vec<Option<String>>>,
    metadatas: Option<Vec<Option<Map<String, Value>>>>,
    embeddings: Option<Vec<Option<Vec<f32>>>>,
}

impl Columns {
    fn records(self) -> Vec<Record> {
        fn cells<T: Default>(column: Option<Vec<Option<T>>>) -> impl FnMut() -> T {
            let mut cells = column.into_iter().flatten();
            move || cells.next().flatten().unwrap_or_default()
        }
        let (mut document, mut metadata, mut vector) =
            (cells(self.documents), cells(self.metadatas), cells(self.embeddings));
        self.ids
            .into_iter()
            .map(|id| Record { id, document: document(), metadata: metadata(), vector: vector() })
            .collect()
    }
}

#[derive(Deserialize)]
pub struct Description {
    id: String,
    /// The length of its vectors, which the first record fixes.
    pub dimension: Option<usize>,
}

pub struct Collection {
    /// Its address is that of the database's collections.
    api: Api,
    name: String,
    may_create: bool,
    id: OnceLock<String>,
}

impl Collection {
    pub fn new(api: Api, name: String, may_create: bool) -> Collection {
        Collection { api, name, may_create, id: OnceLock::new() }
    }

    /// Every request here can be repeated with no harm.
    fn request<T: DeserializeOwned>(&self, names: &[&str], body: Option<&Value>) -> Result<T> {
        let request =
            self.api.request(if body.is_some() { Method::POST } else { Method::GET }, self.api.join(names))?;
        let reply = send(body.iter().fold(request, |request, body| request.json(body)), Retry::Safe)?;
        if reply.status().is_success() {
            return reply.json();
        }
        let error = reply.failure();
        let said = reply.json::<Value>().ok().and_then(|body| Some(self.api.scrub(body["message"].as_str()?)));
        Err(Error::new(error.code(), format!("Chroma: {}", said.as_deref().unwrap_or(error.message()))))
    }

    /// Nothing, if it is yet to be made by the first write.
    pub fn describe(&self) -> Result<Option<Description>> {
        match self.request(&[&self.name], None) {
            Err(error) if error.code() == Code::NotFound && self.may_create => Ok(None),
            described => described.map_err(about_the_collection),
        }
    }

    /// Makes it if it is missing.
    pub fn create(&self) -> Result<Description> {
        let body = json!({"name": self.name, "get_or_create": true, "configuration": {"hnsw": {"space": "cosine"}}});
        self.describe()?.map_or_else(|| self.request(&[], Some(&body)).map_err(about_the_collection), Ok)
    }

    /// The answer to an operation, unless there is no collection yet.
    pub fn post<T: DeserializeOwned>(&self, operation: &str, body: &Value) -> Result<Option<T>> {
        let id = match self.id.get() {
            Some(id) => id,
            None => match self.describe()? {
                Some(described) => self.id.get_or_init(|| described.id),
                None => return Ok(None),
            },
        };
        self.request(&[id, operation], Some(body)).map_err(about_the_collection)
    }

    /// All the records that `filter` selects, with these columns.
    pub fn get(&self, mut filter: Value, include: &[&str]) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        (filter["include"], filter["limit"]) = (include.into(), BATCH.into());
        loop {
            filter["offset"] = records.len().into();
            let page = self.post("get", &filter)?.map(Columns::records).unwrap_or_default();
            let is_last = page.len() < BATCH;
            records.extend(page);
            if is_last {
                return Ok(records);
            }
        }
    }

    pub fn upsert(&self, records: &[Record]) -> Result<()> {
        records.chunks(BATCH).try_for_each(|batch| {
            let column = |cell: fn(&Record) -> Value| Value::from_iter(batch.iter().map(cell));
            let body = json!({
                "ids": column(|record| json!(record.id)),
                "documents": column(|record| json!(record.document)),
                "metadatas": column(|record| json!(record.metadata)),
                "embeddings": column(|record| json!(record.vector)),
            });
            self.change("upsert", &body)
        })
    }

    pub fn delete(&self, ids: &[&str]) -> Result<()> {
        ids.chunks(BATCH).try_for_each(|batch| self.change("delete", &json!({"ids": batch})))
    }

    pub fn change(&self, operation: &str, body: &Value) -> Result<()> {
        self.post::<Value>(operation, body)?.map(drop).ok_or_else(|| Error::unavailable("the collection has gone"))
    }
}

/// A missing collection is not a missing file.
fn about_the_collection(error: Error) -> Error {
    if error.code() == Code::NotFound { Error::unavailable(error.message()) } else { error }
}
