//! `plait serve`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use plait::{Access, Index};
use plait_server::auth::{Keys, Verifier};
use plait_server::{Limits, Server};
use serde_json::json;

use super::token::{self, Rules, SECRET};
use crate::arguments::{Global, positive};
use crate::llm::LlmFlags;
use crate::output::Status;
use crate::service::Offer;

#[derive(Args)]
pub struct Arguments {
    /// HOST:PORT, or a port on this machine; port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", env = "PLAIT_LISTEN", default_value = "127.0.0.1:7700")]
    listen: String,
    /// Start an empty index if there is none: restricted with a key, and open without
    #[arg(long)]
    create: bool,
    /// The embedder of a new index: a hub name, a folder, `english` or `none`
    #[arg(long, requires = "create")]
    model: Option<String>,
    #[command(flatten)]
    offer: Offer,
    #[command(flatten)]
    keys: KeySource,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    load: Load,
    #[command(flatten)]
    llm: LlmFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Keys (or set PLAIT_JWT_SECRET to a shared secret)")]
struct KeySource {
    /// Verify tokens with the RSA, EC or Ed25519 public key in this PEM file
    #[arg(long, value_name = "FILE", env = "PLAIT_JWT_PUBLIC_KEY")]
    jwt_public_key: Option<PathBuf>,
    /// Verify tokens with the keys that an identity provider publishes here
    #[arg(long, value_name = "URL", env = "PLAIT_JWKS_URL")]
    jwks_url: Option<String>,
    /// How often to fetch those keys again
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = seconds())]
    jwks_refresh: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct Load {
    /// The largest batch of documents, in MiB
    #[arg(long, value_name = "MIB", value_parser = positive())]
    #[arg(default_value_t = Limits::default().batch_bytes >> 20)]
    max_body: usize,
    /// How long a client may take to send or read, and a search to finish
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    #[arg(default_value_t = Limits::default().timeout.as_secs())]
    timeout: u64,
    /// How many searches and fetches may be running or waiting
    #[arg(long, value_name = "N", value_parser = positive())]
    #[arg(default_value_t = Limits::default().in_flight)]
    max_in_flight: usize,
    /// How many of those run at once; raise it if searches wait for other services
    #[arg(long, value_name = "N", value_parser = positive())]
    #[arg(default_value_t = Limits::default().workers)]
    workers: usize,
    /// How many connections may be open
    #[arg(long, value_name = "N", value_parser = positive())]
    #[arg(default_value_t = Limits::default().connections)]
    max_connections: usize,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let verifier = match self.keys.load()? {
            Some(keys) => Some(Verifier::new(keys, self.rules.resolve())?),
            None if self.rules.names_a_party() => bail!(
                "without a key, no token's issuer or audience would be checked; \
                 set {SECRET}, or pass --jwt-public-key or --jwks-url"
            ),
            None => None,
        };
        let has_key = verifier.is_some();
        let index = self.open(global, has_key)?;
        let llm = index.llm(&self.llm.options())?;
        let service = self.offer.service(index)?.llm(llm);
        let address = match self.listen.parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}"),
            Err(_) => self.listen,
        };
        let server = Server::bind(&address, service, verifier, self.load.limits())?;
        let stop = server.termination()?;
        let url = format!("http://{}", server.address());
        let who = if has_key { "callers with a token" } else { "this machine, without tokens" };
        global.print(&json!({ "url": url }), || format!("serving {url} to {who}"))?;
        server.run(stop);
        Ok(Status::Done)
    }

    fn open(&self, global: &Global, has_key: bool) -> plait::Result<Index> {
        if !self.create {
            return global.open();
        }
        let mut builder = global.builder(self.model.as_deref());
        if !Index::exists(&global.index)? {
            builder = builder.access(if has_key { Access::Restricted } else { Access::Open });
        }
        builder.create()
    }
}

impl KeySource {
    fn load(&self) -> Result<Option<Keys>> {
        Ok(Some(match (token::secret(), &self.jwt_public_key, &self.jwks_url) {
            (None, None, None) => return Ok(None),
            (Some(secret), None, None) => Keys::secret(&secret)?,
            (None, Some(path), None) => Keys::public(path)?,
            (None, None, Some(url)) => {
                Keys::published(url, Duration::from_secs(self.jwks_refresh))?
            }
            _ => bail!(
                "there is more than one key; keep one of {SECRET}, --jwt-public-key and --jwks-url"
            ),
        }))
    }
}

impl Load {
    fn limits(&self) -> Limits {
        Limits {
            batch_bytes: self.max_body.saturating_mul(1 << 20),
            timeout: Duration::from_secs(self.timeout),
            in_flight: self.max_in_flight,
            workers: self.workers,
            connections: self.max_connections,
        }
    }
}

/// From a second to a day.
fn seconds() -> clap::builder::RangedU64ValueParser {
    clap::value_parser!(u64).range(1..=86_400)
}
