//! An index's URL: `http(s)://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...]/NAME[?OPTION=VALUE&...]`.
//!
//! A password may stand anywhere in a mistyped URL, so no error quotes any of it.

use std::env;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use plait_core::host::is_loopback;
use plait_core::{Error, Result};
use ureq::http::uri::Authority;

const MAX_NAME_BYTES: usize = 200;

/// Where an index lies on a cluster, and how to get there. It displays without login or options.
#[derive(Clone)]
pub struct Address {
    pub(crate) scheme: &'static str,
    pub(crate) hosts: Vec<Authority>,
    pub(crate) name: String,
    /// `USER:PASSWORD`
    pub(crate) login: Option<String>,
    pub(crate) ca: Option<PathBuf>,
    pub(crate) timeout: Duration,
    pub(crate) shards: u16,
    /// `None` is one replica, wherever there is a node for it.
    pub(crate) replicas: Option<u8>,
    /// Whether the cluster may let a node that is cut off go on answering.
    pub(crate) allows_stale_reads: bool,
}

impl Address {
    /// Whether `location` is meant as a URL, however badly it is written.
    pub fn is_meant(location: &str) -> bool {
        let scheme = location.split_once(":/").map_or("", |(scheme, _)| scheme.trim_start());
        // One letter is a drive on Windows.
        scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphabetic())
    }

    fn set(&mut self, option: &str) -> Option<()> {
        let (key, value) = option.split_once('=')?;
        match (key, &*decode(value)) {
            ("shards", count) => self.shards = count.parse().ok().filter(|&count| count > 0)?,
            ("replicas", count) => self.replicas = Some(count.parse().ok()?),
            ("stale_reads", "allow") => self.allows_stale_reads = true,
            ("ca", file) => self.ca = Some(file.into()),
            ("timeout", seconds) => {
                let seconds = seconds.parse().ok().filter(|it| (0.001..=86_400.0).contains(it))?;
                self.timeout = Duration::from_secs_f64(seconds);
            }
            _ => return None,
        }
        Some(())
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        let scheme = ["http", "https"].into_iter().find(|it| it.eq_ignore_ascii_case(scheme));
        let scheme = scheme.ok_or_else(|| invalid("must start with http:// or https://"))?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['/', '?', '#']) {
            return Err(invalid("has a login with / ? or # in it, or an @ after the host"));
        }
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, name) = place.trim_end_matches('/').split_once('/').unwrap_or((place, ""));
        let hosts = hosts.split(',').map(host).collect::<Option<Vec<_>>>();
        let hosts = hosts.ok_or_else(|| invalid("has a host or port that is not valid"))?;
        if !is_name(name) {
            return Err(invalid("must end in a name of small letters, digits, - _ and ."));
        }

        let mut address = Self {
            scheme,
            hosts,
            name: name.to_owned(),
            login: complete_login(login),
            ca: variable("PLAIT_CLUSTER_CA").map(PathBuf::from),
            timeout: Duration::from_secs(60),
            shards: 3,
            replicas: None,
            allows_stale_reads: false,
        };
        if !options.split_terminator('&').all(|option| address.set(option).is_some()) {
            return Err(invalid(
                "has an option other than shards=N, replicas=N, timeout=SECONDS, ca=FILE and \
                 stale_reads=allow",
            ));
        }
        let is_local = address.hosts.iter().all(|it| is_loopback(it.host()));
        if address.login.is_some() && scheme == "http" && !is_local {
            let advice =
                "the cluster's password would cross the network in the clear; use https://";
            return Err(Error::Invalid(advice.into()));
        }
        Ok(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.hosts.iter().map(Authority::as_str).collect();
        write!(f, "{}://{}/{}", self.scheme, hosts.join(","), self.name)
    }
}

fn invalid(problem: &str) -> Error {
    Error::Invalid(format!(
        "the index's URL {problem}; write it like https://search.example.com:9200/handbook"
    ))
}

fn host(text: &str) -> Option<Authority> {
    let host: Authority = text.parse().ok()?;
    (!host.host().is_empty() && (host.host() == text || host.port_u16().is_some())).then_some(host)
}

/// Narrower than what OpenSearch takes, so that a name is never a pattern, a list or an API.
fn is_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "-_.".contains(c))
}

/// The environment gives what the URL leaves out.
fn complete_login(given: &str) -> Option<String> {
    let (user, password) = given.split_once(':').unwrap_or((given, ""));
    let part = |given: &str, name| (!given.is_empty()).then(|| decode(given)).or(variable(name));
    let user = part(user, "PLAIT_CLUSTER_USER")?;
    Some(format!("{user}:{}", part(password, "PLAIT_CLUSTER_PASSWORD").unwrap_or_default()))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
