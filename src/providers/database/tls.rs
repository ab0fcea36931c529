//! `sslmode` and `sslrootcert`, which mean for both kinds of server what they mean to `psql`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::error::{Error, Result};
use crate::providers::host_path;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Disable,
    /// Encrypts if the server can, whatever its certificate.
    Prefer,
    Require,
    /// The certificate must be signed by a trusted authority.
    VerifyCa,
    /// It must also name the host.
    VerifyFull,
}

#[derive(Clone)]
pub struct Tls {
    pub level: Level,
    /// The authorities to trust, in place of the usual ones.
    pub roots: Option<PathBuf>,
}

impl Tls {
    /// Takes the parameters that concern TLS out of `url`. MySQL's own spellings are understood too.
    pub fn take(url: &mut Url, base: &Path) -> Result<Tls> {
        let (mut level, mut roots, mut others) = (None, None, Vec::new());
        for pair in url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
            match key {
                "sslmode" | "ssl-mode" => level = Some(parse_level(&value)?),
                "sslrootcert" if value == "system" => level = level.or(Some(Level::VerifyFull)),
                "sslrootcert" | "ssl-ca" => roots = Some(host_path(&value, base)?),
                _ => others.push(pair),
            }
        }
        let query = others.join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        let level = match level {
            None | Some(Level::Require) if roots.is_some() => Level::VerifyCa,
            level => level.unwrap_or(Level::Prefer),
        };
        Ok(Tls { level, roots })
    }

    /// What tokio-postgres makes its TLS connections with.
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let roots = self.roots.as_deref().filter(|_| self.level >= Level::VerifyCa).map(read_roots).transpose()?;
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(Error::unavailable)?;
        let config = match (self.level, roots) {
            (Level::VerifyFull, Some(roots)) => builder.with_root_certificates(roots),
            // Anybody can get a certificate from a public authority, so with those the name must be checked.
            (Level::VerifyCa | Level::VerifyFull, None) => {
                let native = MakeRustlsConnect::with_native_certs().map(|(connector, _)| connector);
                return native
                    .map_err(|_| Error::invalid("this system trusts no certificates").hint("set sslrootcert"));
            }
            (_, roots) => builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName { roots, algorithms })),
        };
        Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
    }
}

fn parse_level(text: &str) -> Result<Level> {
    match text.to_ascii_lowercase().replace('_', "-").as_str() {
        "disable" | "disabled" => Ok(Level::Disable),
        "allow" | "prefer" | "preferred" => Ok(Level::Prefer),
        "require" | "required" => Ok(Level::Require),
        "verify-ca" => Ok(Level::VerifyCa),
        "verify-full" | "verify-identity" => Ok(Level::VerifyFull),
        _ => Err(Error::invalid("unknown sslmode").hint("known: disable, prefer, require, verify-ca, verify-full")),
    }
}

fn read_roots(file: &Path) -> Result<RootCertStore> {
    let unreadable = |error: &dyn std::fmt::Display| Error::invalid(format!("cannot read {}: {error}", file.display()));
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(file).map_err(|error| unreadable(&error))? {
        roots.add(certificate.map_err(|error| unreadable(&error))?).map_err(|error| unreadable(&error))?;
    }
    Ok(roots)
}

/// Accepts a certificate for any host: from one of `roots`, or with none, from anybody.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        _name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&own, roots, chain, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
