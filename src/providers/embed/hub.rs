//! Finding a model's files: in a folder, or in Hugging Face's usual cache, to which missing ones are downloaded.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Code, Error, Result};
use crate::providers::host::draft;
use crate::providers::host_path;
use crate::providers::net::{self, Retry};
use crate::providers::variable;
use crate::stream::Progress;
use crate::text::size;

/// With the weights last, so that their presence means that the rest are there.
const FILES: [&str; 4] = ["config.json", POOLING, "tokenizer.json", "model.safetensors"];
/// Only models made for sentences have this.
pub const POOLING: &str = "1_Pooling/config.json";

pub enum Source {
    Folder(PathBuf),
    Hub(String),
}

impl Source {
    pub fn new(name: &str, base: &Path) -> Result<Source> {
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match host_path(name, base)? {
            folder if folder.is_dir() => Ok(Source::Folder(folder)),
            _ if name.split('/').count() <= 2 && name.split('/').all(is_name) => Ok(Source::Hub(name.to_owned())),
            folder => Err(Error::invalid(format!("{} is no folder, and no model's name", folder.display()))),
        }
    }

    /// The folder that has the model's files.
    pub fn fetch(&self, progress: &Progress) -> Result<PathBuf> {
        let name = match self {
            Source::Folder(folder) => return Ok(folder.clone()),
            Source::Hub(name) => name,
        };
        let home = || {
            variable("HF_HOME")
                .or_else(|| Some(variable("XDG_CACHE_HOME")? + "/huggingface"))
                .unwrap_or("~/.cache/huggingface".into())
        };
        let cache = host_path(&variable("HF_HUB_CACHE").unwrap_or_else(|| home() + "/hub"), Path::new("."))?
            .join(format!("models--{}", name.replace('/', "--")));
        let mut revision = std::fs::read_to_string(cache.join("refs/main")).ok().map(|text| text.trim().to_owned());
        let snapshot = |revision: &str| cache.join("snapshots").join(revision);
        if let Some(folder) = revision
            .as_deref()
            .map(snapshot)
            .filter(|folder| FILES.iter().all(|&file| file == POOLING || folder.join(file).exists()))
        {
            return Ok(folder);
        }
        if variable("HF_HUB_OFFLINE").is_some_and(|value| !matches!(&*value.to_lowercase(), "0" | "false")) {
            return Err(Error::unavailable(format!("{name} is not in the cache, and HF_HUB_OFFLINE is set")));
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        for file in FILES {
            let request = net::client()?.get(format!("{}/{name}/resolve/main/{file}", endpoint.trim_end_matches('/')));
            let reply = match net::send(
                variable("HF_TOKEN").iter().fold(request, |request, token| request.bearer_auth(token)),
                Retry::Safe,
            )?
            .success()
            {
                Err(error) if file == POOLING && error.code() == Code::NotFound => continue,
                reply => reply.map_err(|error| error.about(format!("{name}/{file}")))?,
            };
            if file == FILES[0] {
                revision = reply
                    .header("x-repo-commit")
                    .filter(|commit| commit.chars().all(|c| c.is_ascii_hexdigit()))
                    .map(str::to_owned);
            }
            download(reply, &snapshot(revision.as_deref().unwrap_or("main")).join(file), progress)?;
        }
        let revision = revision.as_deref().unwrap_or("main");
        std::fs::create_dir_all(cache.join("refs")).and_then(|()| std::fs::write(cache.join("refs/main"), revision))?;
        Ok(snapshot(revision))
    }
}

fn download(mut reply: net::Reply, target: &Path, progress: &Progress) -> Result<()> {
    std::fs::create_dir_all(target.parent().unwrap_or(target))?;
    draft::replace(target, |file| {
        let mut total = 0;
        while let Some(chunk) = reply.chunk()? {
            file.write_all(&chunk)?;
            total += chunk.len() as u64;
            progress.show(|| format!("downloading the model: {}", size::human(total, 1024)))?;
        }
        Ok(())
    })
}
