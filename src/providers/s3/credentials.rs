//! The keys that requests are signed with, and fetching those of a machine's or container's role.

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::providers::net::{self, Retry};
use crate::providers::variable;
use crate::stream::lock;

/// Keys that expire sooner than this are fetched again.
const MARGIN: SignedDuration = SignedDuration::from_mins(4);

#[derive(Clone, Deserialize)]
pub struct Secret {
    #[serde(rename = "AccessKeyId")]
    pub id: String,
    #[serde(rename = "SecretAccessKey")]
    pub key: String,
    #[serde(rename = "Token")]
    pub token: Option<String>,
}

#[derive(Deserialize)]
pub struct Lease {
    #[serde(flatten)]
    secret: Secret,
    #[serde(rename = "Expiration")]
    ends: Timestamp,
}

pub enum Identity {
    Anonymous,
    Keys(Secret),
    Instance(Mutex<Option<Lease>>),
}

impl Identity {
    /// The keys to sign with now.
    pub fn secret(&self) -> Result<Option<Secret>> {
        let mut held = match self {
            Identity::Anonymous => return Ok(None),
            Identity::Keys(secret) => return Ok(Some(secret.clone())),
            Identity::Instance(held) => lock(held)?,
        };
        if held.as_ref().is_none_or(|lease| lease.ends.duration_since(Timestamp::now()) < MARGIN) {
            *held = Some(fetch().map_err(|error| match error.is_fatal() {
                true => error,
                false => Error::unavailable(format!("cannot get this instance's credentials: {error}")),
            })?);
        }
        Ok(held.as_ref().map(|lease| lease.secret.clone()))
    }
}

/// From the container's agent if there is one, and otherwise by version 2 of EC2's metadata service.
fn fetch() -> Result<Lease> {
    let (client, send) = (net::client()?, |request| net::send(request, Retry::Safe)?.success());
    let relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").map(|path| format!("http://169.254.170.2{path}"));
    if let Some(url) = relative.or_else(|| variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")) {
        let in_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(std::fs::read_to_string).transpose()?;
        let token = in_file.or_else(|| variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
        return send(token.iter().fold(client.get(url), |get, token| get.header("authorization", token.trim())))?
            .json();
    }
    let service = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT").unwrap_or_else(|| "http://169.254.169.254".into());
    let service = service.trim_end_matches('/');
    let ask = client.put(format!("{service}/latest/api/token")).header("x-aws-ec2-metadata-token-ttl-seconds", "60");
    let token = send(ask)?.bytes()?;
    let get = |role: &str| {
        let url = format!("{service}/latest/meta-data/iam/security-credentials/{role}");
        send(client.get(url).header("x-aws-ec2-metadata-token", &token[..]))
    };
    get(String::from_utf8_lossy(&get("")?.bytes()?).trim())?.json()
}
