//! Vectors from a service with OpenAI's `POST /embeddings`.

use serde::Deserialize;
use url::Url;

use super::Embedder;
use crate::error::{Error, Result};
use crate::providers::net::{self, Retry};

/// Within the limits of OpenAI (2,048 texts) and of smaller servers, some of which stop at 32.
const BATCH: usize = 32;

#[derive(Clone)]
pub struct Service {
    url: Url,
    model: Option<String>,
    key: Option<String>,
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
        let mut url = Url::parse(address).map_err(|error| Error::invalid(error.to_string()))?;
        let model = model.or(url.fragment().map(str::to_owned));
        url.set_path(&format!("{}/embeddings", url.path().trim_end_matches('/').trim_end_matches("/embeddings")));
        url.set_fragment(None);
        let identity =
            format!("{}{} {}", url.origin().ascii_serialization(), url.path(), model.as_deref().unwrap_or_default());
        Ok(Service { url, model, key, identity })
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
            let request = self
                .key
                .iter()
                .fold(net::client()?.post(self.url.clone()).json(&body), |request, key| request.bearer_auth(key));
            let mut items = net::send(request, Retry::Safe)?.success()?.json::<Answer>()?.data;
            if items.len() != batch.len() {
                return Err(Error::unavailable(format!("it gave {} vectors for {} texts", items.len(), batch.len())));
            }
            items.sort_by_key(|item| item.index);
            vectors.extend(items.into_iter().map(|item| item.embedding));
        }
        Ok(vectors)
    }
}
