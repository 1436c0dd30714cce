//! Downloads from a Hugging Face hub into the cache that its other clients use.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use crate::Locations;
use crate::error::{Problem, Result};
use crate::pack::draft_in;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RENAMES: usize = 5;
/// How long to wait each time that the hub is busy.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

/// TLS that trusts the system's root certificates, for every request that plait makes.
pub fn system_tls() -> TlsConfig {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build()
}

/// One model on the hub.
pub(crate) struct Repository<'a> {
    name: &'a str,
    locations: &'a Locations,
    cache: PathBuf,
}

impl<'a> Repository<'a> {
    pub fn new(name: &'a str, locations: &'a Locations) -> Self {
        let cache = locations.hub_cache.join(format!("models--{}", name.replace('/', "--")));
        Self { name, locations, cache }
    }

    /// The commit to use: the cached one if there is one, so that a model never changes by itself.
    pub fn commit(&self) -> Result<String> {
        let reference = self.cache.join("refs/main");
        if let Some(commit) = fs::read_to_string(&reference).ok().filter(|text| is_commit(text)) {
            return Ok(commit);
        }
        let commit = self.latest_commit()?;
        self.save(commit.as_bytes(), &reference)?;
        Ok(commit)
    }

    /// The folder of a commit's files.
    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.cache.join("snapshots").join(commit)
    }

    pub fn is_offline(&self) -> bool {
        self.locations.offline
    }

    /// Puts `file` in the snapshot, unless the model has no such file.
    pub fn download(&self, commit: &str, file: &'static str) -> Result<()> {
        // This is where the hub's own clients note that there is no need to ask again.
        let lack = self.cache.join(".no_exist").join(commit).join(file);
        if lack.exists() {
            return Ok(());
        }
        let (agent, path) = (self.agent(file)?, format!("/{}/resolve/{commit}/{file}", self.name));
        let response = self.call(|| agent.get(self.url(&path)))?;
        // A model or commit that is gone gets a 404 too.
        let code = response.headers().get("x-error-code");
        match response.status().as_u16() {
            200 => {
                let body = response.into_body();
                let progress = progress_bar(format!("{} {file}", self.name), body.content_length());
                self.save(progress.wrap_read(body.into_reader()), &self.snapshot(commit).join(file))
            }
            404 if code.is_none_or(|code| code == "EntryNotFound") => {
                // A cache that is only read serves without the note.
                self.save(io::empty(), &lack).ok();
                Ok(())
            }
            _ => Err(self.refusal(&response)),
        }
    }

    /// Redirects are followed by hand, because the commit is named in a response that may itself
    /// redirect to a file server.
    fn latest_commit(&self) -> Result<String> {
        let agent = self.agent("config.json")?;
        let mut path = format!("/{}/resolve/main/config.json", self.name);
        for _ in 0..MAX_RENAMES {
            let response =
                self.call(|| agent.head(self.url(&path)).config().max_redirects(0).build())?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            match (header("x-repo-commit"), header("location")) {
                (Some(commit), _) if is_commit(commit) => return Ok(commit.to_owned()),
                (_, Some(renamed)) if renamed.starts_with('/') => path = renamed.to_owned(),
                _ => return Err(self.refusal(&response)),
            }
        }
        Err(self.unreachable("too many redirects"))
    }

    fn agent(&self, wanted: &'static str) -> Result<Agent> {
        if self.locations.offline {
            return Err(Problem::Offline(wanted));
        }
        let config = Agent::config_builder()
            .tls_config(system_tls())
            .http_status_as_error(false)
            .user_agent(concat!("plait/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(self.locations.timeout));
        Ok(config.build().into())
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.locations.endpoint.trim_end_matches('/'))
    }

    /// Sends `request`, and again while the hub is busy.
    fn call(&self, request: impl Fn() -> RequestBuilder<WithoutBody>) -> Result<Response<Body>> {
        let send = || self.authorized(request()).call().map_err(|cause| self.unreachable(cause));
        for pause in PAUSES {
            let response = send()?;
            if !matches!(response.status().as_u16(), 429 | 500 | 502..=504) {
                return Ok(response);
            }
            std::thread::sleep(pause);
        }
        send()
    }

    fn authorized<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let Some(token) = &self.locations.token else { return request };
        let request = request.header("authorization", format!("Bearer {token}"));
        request.config().redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost).build()
    }

    /// The file appears whole or not at all.
    fn save(&self, content: impl Read, path: &Path) -> Result<()> {
        let unwritable = Problem::unwritable(&self.locations.hub_cache, "HF_HOME");
        let mut draft = draft_in(path.parent().unwrap_or(&self.cache)).map_err(&unwritable)?;
        let mut content = BufReader::with_capacity(1 << 16, content);
        loop {
            let chunk = match content.fill_buf() {
                Ok([]) => break,
                Ok(chunk) => chunk,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(self.unreachable(cause)),
            };
            draft.write_all(chunk).map_err(&unwritable)?;
            let written = chunk.len();
            content.consume(written);
        }
        draft.as_file().sync_all().map_err(&unwritable)?;
        // A copy that another process has just finished may be mapped already, so it stays.
        if !path.exists() || path.ends_with("refs/main") {
            draft.persist(path).map_err(|failure| unwritable(failure.error))?;
        }
        Ok(())
    }

    fn refusal(&self, response: &Response<Body>) -> Problem {
        match response.status().as_u16() {
            status @ (401 | 403 | 404) => {
                Problem::Unknown { endpoint: self.locations.endpoint.clone(), status }
            }
            status => self.unreachable(format_args!("unexpected answer, HTTP {status}")),
        }
    }

    fn unreachable(&self, cause: impl ToString) -> Problem {
        Problem::Unreachable { endpoint: self.locations.endpoint.clone(), cause: cause.to_string() }
    }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Draws on stderr, and only when that is a terminal.
fn progress_bar(label: String, bytes: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template("Downloading {msg} {wide_bar} {bytes}/{total_bytes}")
        .expect("the template is valid");
    bytes
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
