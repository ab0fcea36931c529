//! Vectors from a service with OpenAI's `POST /embeddings`.

use serde::Deserialize;

use super::Embedder;
use crate::error::{Error, Result};
use crate::providers::net::api::Api;
use crate::providers::net::{self, Retry};

/// Within the limits of OpenAI (2,048 texts) and of smaller servers, some of which stop at 32.
const BATCH: usize = 32;

#[derive(Clone)]
pub struct Service {
    api: Api,
    model: Option<String>,
    identity: String,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Service {
    /// The address is the API's base, such as `https://api.openai.com/v1`, or the route itself. `#NAME` names the model.
    pub fn new(address: &str, model: Option<String>, key: Option<String>) -> Result<Service> {
        let mut api = Api::at(address)?;
        key.iter().try_for_each(|key| api.set_token(key))?;
        let (model, url) = (model.or(api.route_to("embeddings")), &api.url);
        let identity =
            format!("{}{} {}", url.origin().ascii_serialization(), url.path(), model.as_deref().unwrap_or_default());
        Ok(Service { api, model, identity })
    }
}

impl Embedder for Service {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::new();
        for batch in texts.chunks(BATCH) {
            let mut body = serde_json::json!({"input": batch});
            self.model.iter().for_each(|model| body["model"] = model.as_str().into());
            let mut items = net::send(self.api.post(&body)?, Retry::Safe)?.success()?.json::<Answer>()?.data;
            if items.len() != batch.len() {
                return Err(Error::unavailable(format!("it gave {} vectors for {} texts", items.len(), batch.len())));
            }
            items.sort_by_key(|item| item.index);
            vectors.extend(items.into_iter().map(|item| item.embedding));
        }
        Ok(vectors)
    }
}
