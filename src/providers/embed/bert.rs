//! Running a model of the BERT family on the processor, as sentence-transformers does.

use std::path::Path;

use candle_core::{D, DType, Device, Module, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::{Embedder, hub};
use crate::error::{Error, Result};
use crate::stream::parallel::{CONTINUE, Width, ordered};

/// What sentence models are trained on. It also keeps one text quick enough for a cancel to be felt.
const MAX_TOKENS: usize = 256;

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_act: String,
    vocab_size: usize,
    type_vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f64,
}

struct Layer {
    /// The query, the key and the value.
    attention: [Linear; 3],
    mix: (Linear, LayerNorm),
    widen: Linear,
    narrow: (Linear, LayerNorm),
}

pub struct Bert {
    identity: String,
    tokenizer: Tokenizer,
    encoding: EncodeOptions,
    /// Of tokens, of positions and of the one kind of segment.
    embeddings: [Embedding; 3],
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
    first_token_only: bool,
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Error {
        Error::invalid(error.to_string().lines().next().unwrap_or_default().to_owned())
    }
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::invalid(error.to_string())
}

impl Bert {
    pub fn load(folder: &Path) -> Result<Bert> {
        let read = |name: &str| std::fs::read(folder.join(name)).map_err(|error| Error::from(error).about(name));
        let other_kind = || Error::unsupported("only BERT models run here").hint("serve any other, and name its URL");
        let config: Config = serde_json::from_slice(&read("config.json")?).map_err(|_| other_kind())?;
        if config.model_type != "bert" || config.hidden_act != "gelu" {
            return Err(other_kind());
        }
        let tokenizer = tokenizers::from_bytes(read("tokenizer.json")?).map_err(invalid)?;
        let mut encoding = EncodeOptions::default();
        encoding.padding = Override::Off;
        encoding.truncation = TruncationParams::new(MAX_TOKENS.min(config.max_position_embeddings)).into();
        let pooling: serde_json::Value =
            read(hub::POOLING).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        let first_token_only = pooling["pooling_mode_cls_token"] == true;

        let weights = read("model.safetensors")?;
        let identity = format!("{:x} {first_token_only}", xxhash_rust::xxh3::xxh3_128(&weights));
        let all = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        let all = if all.contains_tensor("embeddings.word_embeddings.weight") { all } else { all.pp("bert") };
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let table = |rows, name: &str| embedding(rows, width, all.pp("embeddings").pp(name));
        let output = |from, part: VarBuilder| {
            Ok::<_, Error>((
                linear(from, width, part.pp("dense"))?,
                layer_norm(width, config.layer_norm_eps, part.pp("LayerNorm"))?,
            ))
        };
        let layer = |index: usize| {
            let own = all.pp("encoder.layer").pp(index);
            let projection = |name| linear(width, width, own.pp("attention.self").pp(name));
            Ok(Layer {
                attention: [projection("query")?, projection("key")?, projection("value")?],
                mix: output(width, own.pp("attention.output"))?,
                widen: linear(width, inner, own.pp("intermediate.dense"))?,
                narrow: output(inner, own.pp("output"))?,
            })
        };
        Ok(Bert {
            embeddings: [
                table(config.vocab_size, "word_embeddings")?,
                table(config.max_position_embeddings, "position_embeddings")?,
                table(config.type_vocab_size, "token_type_embeddings")?,
            ],
            norm: layer_norm(width, config.layer_norm_eps, all.pp("embeddings.LayerNorm"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: config.num_attention_heads,
            identity,
            tokenizer,
            encoding,
            first_token_only,
        })
    }

    /// Texts go one at a time, so none is padded.
    fn embed_one(&self, text: &str) -> Result<Vec<f32>> {
        let encoded = self.tokenizer.encode(text, &self.encoding).wait().map_err(invalid)?;
        let tokens = Tensor::new(encoded[0].ids(), &Device::Cpu)?;
        let count = tokens.dim(0)?;
        let [words, positions, segments] = &self.embeddings;
        let sum = (words.forward(&tokens)? + positions.embeddings().narrow(0, 0, count)?)?
            .broadcast_add(&segments.embeddings().get(0)?)?;
        let mut state = self.norm.forward(&sum)?;
        for layer in &self.layers {
            crate::stream::check()?;
            let by_head = |index: usize| {
                layer.attention[index].forward(&state)?.reshape((count, self.heads, ()))?.transpose(0, 1)?.contiguous()
            };
            let (query, key, value) = (by_head(0)?, by_head(1)?, by_head(2)?);
            let affinity = (query.matmul(&key.t()?)? / (query.dim(D::Minus1)? as f64).sqrt())?;
            let gathered =
                candle_nn::ops::softmax_last_dim(&affinity)?.matmul(&value)?.transpose(0, 1)?.reshape((count, ()))?;
            state = layer.mix.1.forward(&(layer.mix.0.forward(&gathered)? + state)?)?;
            state = layer
                .narrow
                .1
                .forward(&(layer.narrow.0.forward(&layer.widen.forward(&state)?.gelu_erf()?)? + state)?)?;
        }
        Ok(if self.first_token_only { state.get(0) } else { state.mean(0) }?.to_vec1()?)
    }
}

impl Embedder for Bert {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let (mut pending, mut vectors) = (texts.iter(), Vec::new());
        let width = if texts.len() > 2 { Width::Cores } else { Width::Threads(1) };
        ordered(
            width,
            |()| Ok(pending.next()),
            || (),
            |(), text| self.embed_one(text),
            |vector| {
                vectors.push(vector);
                CONTINUE
            },
        )?;
        Ok(vectors)
    }
}
