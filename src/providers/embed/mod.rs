//! Turning text into vectors, with the model that a mount's `embeddings` names. Nothing is loaded, downloaded or sent
//! until a vector is needed, and nothing at all for a mount with no such setting.

#[cfg(feature = "embed")]
mod bert;
#[cfg(feature = "embed")]
mod hub;
#[cfg(feature = "net")]
mod service;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::Options;
use crate::error::{Error, Result};
use crate::stream::Progress;

/// The settings of a mount that embeds.
pub const SETTINGS: &[(&str, &str)] = &[
    ("embeddings", "a Hugging Face model's name or folder, to run here, or the URL of an OpenAI-compatible service"),
    ("embeddings_model", "the model to ask that service for"),
    ("embeddings_key", "the key to give that service"),
];

trait Embedder: Send + Sync {
    /// Changes whenever the vectors would.
    fn identity(&self) -> &str;

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

type Load = Box<dyn Fn(&Progress) -> Result<Box<dyn Embedder>> + Send + Sync>;

/// A model that is loaded on first use.
pub struct Model {
    load: Load,
    loaded: OnceLock<Box<dyn Embedder>>,
}

/// The model that a mount's settings name, if they name one. A relative folder starts at `base`.
pub fn from_options(options: &mut Options, base: &Path) -> Result<Option<Arc<Model>>> {
    let (model, key) = (options.take("embeddings_model")?, options.take("embeddings_key")?);
    let load = options.take_with("embeddings", |name: String| loader(name, model, key, base))?;
    Ok(load.map(|load| Arc::new(Model { load, loaded: OnceLock::new() })))
}

#[cfg_attr(not(feature = "embed"), expect(unused_variables, reason = "they are for the models that this build lacks"))]
fn loader(name: String, model: Option<String>, key: Option<String>, base: &Path) -> Result<Load> {
    match name.starts_with("http://") || name.starts_with("https://") {
        #[cfg(feature = "net")]
        true => {
            let service = service::Service::new(&name, model, key)?;
            Ok(Box::new(move |_| Ok(Box::new(service.clone()))))
        }
        #[cfg(feature = "embed")]
        false => {
            let source = hub::Source::new(&name, base)?;
            Ok(Box::new(move |progress| Ok(Box::new(bert::Bert::load(&source.fetch(progress)?)?))))
        }
        #[cfg(not(feature = "embed"))]
        _ => Err(Error::unsupported("this build can't use that model").hint("build with the embed feature")),
    }
}

impl Model {
    fn embedder(&self, progress: &Progress) -> Result<&dyn Embedder> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(&**loaded);
        }
        let loaded = (self.load)(progress).map_err(about_the_model)?;
        Ok(&**self.loaded.get_or_init(|| loaded))
    }

    /// A name that changes whenever the vectors would.
    pub fn identity(&self, progress: &Progress) -> Result<&str> {
        Ok(self.embedder(progress)?.identity())
    }

    /// A vector of length one for each text.
    pub fn embed(&self, texts: &[&str], progress: &Progress) -> Result<Vec<Vec<f32>>> {
        let mut vectors = self.embedder(progress)?.embed(texts).map_err(about_the_model)?;
        for vector in &mut vectors {
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(vectors)
    }
}

/// Otherwise a model's missing file would read as if the searched path were missing.
fn about_the_model(error: Error) -> Error {
    if error.is_fatal() { error } else { Error::unavailable(format!("the embedding model failed: {error}")) }
}
