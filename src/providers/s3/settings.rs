//! Where the service is and who we are: from the mount, then the `AWS_*` variables, then the profile.

use std::path::PathBuf;

use foldhash::HashMap;
use url::Url;

use super::credentials::{Identity, Secret};
use crate::error::{Code, Error, Result};
use crate::providers::Options;
use crate::providers::variable;

pub const SETTINGS: &[(&str, &str)] = &[
    ("endpoint", "the URL of a service other than AWS; default: AWS_ENDPOINT_URL"),
    ("region", "default: AWS_REGION, the profile's, or us-east-1; a bucket's own is found by itself"),
    ("profile", "a profile in ~/.aws; default: AWS_PROFILE"),
    ("access_key_id", "with secret_access_key and perhaps session_token, the keys to use"),
    ("credentials", "\"anonymous\" for a public bucket, or \"instance\" for the role of this machine or container"),
    ("path_style", "whether the bucket goes in the path and not the host name; default: true with an endpoint"),
];

/// What the mount says.
pub struct Settings {
    endpoint: Option<Url>,
    region: Option<String>,
    profile: Option<String>,
    keys: Option<Secret>,
    credentials: Option<Other>,
    path_style: Option<bool>,
}

#[derive(Clone, Copy)]
enum Other {
    Anonymous,
    Instance,
}

/// All that a client needs.
pub struct Service {
    /// `None` for AWS.
    pub endpoint: Option<Url>,
    pub region: String,
    pub path_style: bool,
    pub identity: Identity,
}

impl Settings {
    pub fn take(options: &mut Options) -> Result<Settings> {
        let keys = match (
            options.take("access_key_id")?,
            options.take("secret_access_key")?,
            options.take("session_token")?,
        ) {
            (Some(id), Some(key), token) => Some(Secret { id, key, token }),
            (None, None, None) => None,
            _ => return Err(Error::invalid("access_key_id and secret_access_key go together")),
        };
        Ok(Settings {
            endpoint: options.take_with("endpoint", |text: String| parse_endpoint(&text))?,
            region: options.take("region")?,
            profile: options.take("profile")?,
            keys,
            credentials: options.take_with("credentials", |text: String| match text.as_str() {
                "anonymous" => Ok(Other::Anonymous),
                "instance" => Ok(Other::Instance),
                _ => Err(Error::invalid("expected \"anonymous\" or \"instance\"")),
            })?,
            path_style: options.take("path_style")?,
        })
    }

    /// Fills in the rest from the host.
    pub fn complete(&self) -> Result<Service> {
        let name = self.profile.clone().or_else(|| variable("AWS_PROFILE")).or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let profile = read_profile(name.as_deref().unwrap_or("default"));
        let setting = |variables: &[&str], key: &str| {
            variables.iter().copied().find_map(variable).or_else(|| profile.get(key).cloned())
        };
        let keys = |get: &dyn Fn(&str) -> Option<String>| {
            Some(Secret {
                id: get("aws_access_key_id")?,
                key: get("aws_secret_access_key")?,
                token: get("aws_session_token"),
            })
        };
        let from_variables = || keys(&|key| variable(&key.to_uppercase())).filter(|_| self.profile.is_none());
        let identity = match self.credentials {
            Some(Other::Anonymous) => Identity::Anonymous,
            Some(Other::Instance) => Identity::Instance(Default::default()),
            None => {
                let found =
                    self.keys.clone().or_else(from_variables).or_else(|| keys(&|key| profile.get(key).cloned()));
                Identity::Keys(found.ok_or_else(|| no_keys(name.as_deref()))?)
            }
        };
        let from_host = || setting(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"], "endpoint_url");
        let endpoint =
            self.endpoint.clone().map(Ok).or_else(|| from_host().map(|text| parse_endpoint(&text))).transpose()?;
        let region = self.region.clone().or_else(|| setting(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region"));
        let path_style = self.path_style.unwrap_or(endpoint.is_some());
        Ok(Service { endpoint, region: region.unwrap_or_else(|| "us-east-1".into()), path_style, identity })
    }
}

fn no_keys(profile: Option<&str>) -> Error {
    match profile {
        Some(name) => Error::new(Code::PermissionDenied, format!("the AWS profile '{name}' is missing or has no keys"))
            .hint("for single sign-on or a role, set the variables that `aws configure export-credentials` prints"),
        None => Error::new(Code::PermissionDenied, "there are no S3 credentials").hint(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the mount a profile, \
             or credentials = \"anonymous\" or \"instance\"",
        ),
    }
}

fn parse_endpoint(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.username().is_empty());
    url.ok_or_else(|| Error::invalid("the S3 endpoint is not a URL such as https://HOST:PORT"))
}

/// A profile's keys and values, from both of the files that the AWS tools keep.
fn read_profile(name: &str) -> HashMap<String, String> {
    let mut values = HashMap::default();
    for (moved_by, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
        let path =
            variable(moved_by).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".aws").join(file)));
        let bytes = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let mut is_inside = false;
        for line in encoding_rs::UTF_8.decode(&bytes).0.lines().map(str::trim) {
            if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                is_inside = section.trim().trim_start_matches("profile ").trim() == name;
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
                values.insert(key.trim().to_lowercase(), value.trim().to_owned());
            }
        }
    }
    values
}
