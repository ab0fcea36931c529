//! The secret that clients must show.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};
use crate::providers::random_id;

const VARIABLE: &str = "GRASP_TOKEN";

pub struct Token {
    text: String,
    is_made_up: bool,
    /// Keyed with a secret of this process, so that a signature is no help in guessing the token.
    signer: Hmac<Sha256>,
}

impl Token {
    /// `$GRASP_TOKEN`, or else a random one.
    pub fn from_environment() -> Result<Token> {
        let given = std::env::var_os(VARIABLE).map(|text| text.to_string_lossy().into_owned());
        if given.as_ref().is_some_and(|text| text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::invalid(format!("{VARIABLE} must be printable ASCII, with no space, and not empty"))
                .hint("unset it to have a token made up"));
        }
        let signer = Hmac::new_from_slice(random_id(32)?.as_bytes()).map_err(Error::unavailable)?;
        Ok(Token { is_made_up: given.is_none(), text: given.map_or_else(|| random_id(16), Ok)?, signer })
    }

    /// The token, if the user has yet to be told it.
    pub fn made_up(&self) -> Option<&str> {
        self.is_made_up.then_some(&self.text)
    }

    /// Whether `offered` is the token. The time taken says nothing of how much of it is right.
    pub fn accepts(&self, offered: &[u8]) -> bool {
        offered.ct_eq(self.text.as_bytes()).into()
    }

    /// What follows the token in `offered`, if that starts with it.
    pub fn strip<'a>(&self, offered: &'a [u8]) -> Option<&'a [u8]> {
        offered.split_at_checked(self.text.len()).filter(|(start, _)| self.accepts(start)).map(|(_, rest)| rest)
    }

    /// A proof that this server has issued `text`.
    pub fn sign(&self, text: &str) -> String {
        URL_SAFE_NO_PAD.encode(self.signer.clone().chain_update(text).finalize().into_bytes())
    }

    pub fn has_signed(&self, text: &str, signature: &str) -> bool {
        let verify = |bytes: Vec<u8>| self.signer.clone().chain_update(text).verify_slice(&bytes).is_ok();
        URL_SAFE_NO_PAD.decode(signature).is_ok_and(verify)
    }
}
