//! The keys that may have signed a token.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};

use super::jwks::KeySet;
use crate::{Error, Result, text_file};

/// RFC 7518's least for HS256. Anyone who holds a token can try secrets against it offline.
const MIN_SECRET_BYTES: usize = 32;

/// Where the keys come from.
pub struct Keys(Source);

enum Source {
    Fixed(Arc<[Key]>),
    Published(Arc<KeySet>),
}

/// A key, which verifies only the algorithms of its own kind. So a public key is never taken for a
/// shared secret.
pub(super) struct Key {
    pub key: DecodingKey,
    id: Option<String>,
    only: Option<Algorithm>,
}

impl Keys {
    /// A shared secret, for HS256, HS384 and HS512.
    pub fn secret(secret: &[u8]) -> Result<Self> {
        check_secret(secret)?;
        let key = DecodingKey::from_secret(secret);
        Ok(Self::fixed(key.map_err(|error| Error::Key(error.to_string()))?))
    }

    /// The RSA, P-256, P-384 or Ed25519 public key in a PEM file.
    pub fn public(path: &Path) -> Result<Self> {
        let mut pem = Vec::new();
        let read = text_file::open(path).and_then(|mut file| file.read_to_end(&mut pem));
        read.map_err(|error| Error::File(path.to_owned(), error))?;
        let is_private = String::from_utf8_lossy(&pem).contains("PRIVATE KEY");
        let readers =
            [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
        let key = readers.iter().find_map(|read| read(&pem).ok()).filter(|_| !is_private);
        key.map(Self::fixed).ok_or_else(|| {
            Error::Key(format!(
                "{} is not an RSA, EC or Ed25519 public key in PEM; \
                 make one with `openssl pkey -in PRIVATE_KEY -pubout`",
                path.display()
            ))
        })
    }

    /// The JSON Web Key Set at `url`, which is fetched now and again after every `interval`.
    pub fn published(url: &str, interval: Duration) -> Result<Self> {
        let keys = KeySet::connect(url, interval).map_err(Error::KeySet)?;
        Ok(Self(Source::Published(Arc::new(keys))))
    }

    fn fixed(key: DecodingKey) -> Self {
        Self(Source::Fixed(Arc::new([Key { key, id: None, only: None }])))
    }

    pub(super) fn are_published(&self) -> bool {
        matches!(self.0, Source::Published(_))
    }

    pub(super) fn current(&self) -> Arc<[Key]> {
        match &self.0 {
            Source::Fixed(keys) => Arc::clone(keys),
            Source::Published(set) => set.current(),
        }
    }

    pub(super) async fn refresh(&self) {
        if let Source::Published(set) = &self.0 {
            set.refresh_early().await;
        }
    }

    pub(super) async fn follow(&self) {
        if let Source::Published(set) = &self.0 {
            set.follow().await;
        }
    }
}

impl Key {
    /// A published key, if it is for signatures. A published secret is none.
    pub fn from_jwk(jwk: &Jwk) -> Option<Self> {
        let key = DecodingKey::from_jwk(jwk).ok()?;
        let only = jwk.common.key_algorithm.map(Algorithm::try_from).transpose().ok()?;
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature))
            && jwk
                .common
                .key_operations
                .as_ref()
                .is_none_or(|all| all.contains(&KeyOperations::Verify));
        let is_public = key.family() != AlgorithmFamily::Hmac;
        (signs && is_public).then(|| Self { key, id: jwk.common.key_id.clone(), only })
    }

    pub fn suits(&self, header: &Header) -> bool {
        self.key.family() == header.alg.family()
            && self.only.is_none_or(|only| only == header.alg)
            && self.id.as_ref().zip(header.kid.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

pub(super) fn check_secret(secret: &[u8]) -> Result<()> {
    let fault = if secret.len() < MIN_SECRET_BYTES {
        format!("has fewer than {MIN_SECRET_BYTES} bytes; make one with `openssl rand -hex 32`")
    } else if secret.trim_ascii_start().starts_with(b"-----BEGIN") {
        "is a PEM key, which anyone who has it could sign with; use --jwt-public-key".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Key(format!("the secret {fault}")))
}
