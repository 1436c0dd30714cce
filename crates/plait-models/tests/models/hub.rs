//! Downloads, from a hub that each test runs itself.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use plait_core::Result;
use plait_core::model::Embedder;
use plait_models::{LocalEmbedder, Locations};
use serde_json::json;

use crate::common::assert_fails;
use crate::tiny::Tiny;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// Serves a [`Tiny`] as `team/tiny`, which was once called `team/old`.
struct Hub {
    tiny: Tiny,
    locations: Locations,
    requests: Arc<Mutex<Vec<String>>>,
    cut_weights: Arc<AtomicBool>,
    busy_once: Arc<AtomicBool>,
}

impl Hub {
    fn start() -> Self {
        let (tiny, listener) = (Tiny::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let locations = Locations { endpoint, offline: false, ..tiny.locations.clone() };
        let (requests, cut_weights, busy_once) = Default::default();
        let hub = Self { tiny, locations, requests, cut_weights, busy_once };
        let busy = hub.busy_once.clone();
        let (folder, requests, cut) =
            (hub.tiny.folder(), hub.requests.clone(), hub.cut_weights.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(|line| line.ok());
                let request =
                    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                requests.lock().unwrap().push(request.clone());
                let path = request.split(' ').nth(1).unwrap();
                let file =
                    path.strip_prefix("/team/tiny/resolve/").and_then(|rest| rest.split_once('/'));
                let (status, body) = match file
                    .and_then(|(_, file)| fs::read(folder.join(file)).ok())
                {
                    _ if busy.swap(false, Ordering::SeqCst) => ("429 Busy".to_owned(), vec![]),
                    Some(body) => (format!("200 OK\r\nx-repo-commit: {COMMIT}"), body),
                    None if path.starts_with("/team/old/") => {
                        (format!("307 Moved\r\nlocation: {}", path.replace("old", "tiny")), vec![])
                    }
                    None => ("404 Not Found".to_owned(), vec![]),
                };
                let head = format!(
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                    body.len()
                );
                let sent = match (
                    request.starts_with("HEAD"),
                    path.ends_with("safetensors") && cut.load(Ordering::SeqCst),
                ) {
                    (true, _) => 0,
                    (_, true) => body.len() / 2,
                    _ => body.len(),
                };
                stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).unwrap();
            }
        });
        hub
    }

    fn load(&self, name: &str) -> Result<LocalEmbedder> {
        LocalEmbedder::load_from(name, &self.locations)
    }

    fn requests_with(&self, text: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(text)).count()
    }
}

#[test]
fn a_model_is_downloaded_once_and_then_needs_no_hub() {
    let mut hub = Hub::start();
    hub.locations.token = Some("sesame".into());
    let fingerprint = hub.load("team/tiny").unwrap().profile().fingerprint.clone();
    assert_eq!(fingerprint, hub.tiny.embedder().unwrap().profile().fingerprint);
    let requests = hub.requests_with("");
    assert_eq!(hub.requests_with("Bearer sesame"), requests);

    hub.load("team/tiny").unwrap();
    fs::remove_dir_all(&hub.locations.cache).unwrap();
    hub.load("team/tiny").unwrap();
    assert_eq!(hub.requests_with(""), requests);
}

#[test]
fn first_loads_at_the_same_time_share_one_download() {
    let hub = Hub::start();
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| hub.load("team/tiny").unwrap());
        }
    });
    assert_eq!(hub.requests_with("model.safetensors"), 1);
}

#[test]
fn a_file_that_another_client_left_out_of_the_cache_is_fetched() {
    let (hub, prompts) = (Hub::start(), "config_sentence_transformers.json");
    hub.tiny.write(prompts, json!({"prompts": {"query": "q "}}));
    let fingerprint = || hub.load("team/tiny").unwrap().profile().fingerprint.clone();
    let whole = fingerprint();
    let snapshot = hub.locations.hub_cache.join("models--team--tiny/snapshots").join(COMMIT);
    fs::remove_file(snapshot.join(prompts)).unwrap();
    assert_eq!(fingerprint(), whole);
}

#[test]
fn a_busy_hub_is_asked_again() {
    let hub = Hub::start();
    hub.busy_once.store(true, Ordering::SeqCst);
    hub.load("team/tiny").unwrap();
    assert_eq!(hub.requests_with("HEAD"), 2);
}

#[test]
fn a_renamed_model_is_followed() {
    assert_eq!(Hub::start().load("team/old").unwrap().profile().name, "team/old");
}

#[test]
fn a_broken_download_is_not_kept() {
    let hub = Hub::start();
    hub.cut_weights.store(true, Ordering::SeqCst);
    assert_fails(hub.load("team/tiny"), &["downloading from", "try again"]);
    hub.cut_weights.store(false, Ordering::SeqCst);
    hub.load("team/tiny").unwrap();
}

#[test]
fn an_unsupported_model_is_refused_before_its_weights_are_downloaded() {
    let hub = Hub::start();
    hub.tiny.edit("config.json", |config| config["model_type"] = json!("llama"));
    assert_fails(hub.load("team/tiny"), &["llama"]);
    assert_eq!(hub.requests_with("model.safetensors"), 0);
}

#[test]
fn an_unknown_model_is_named() {
    let hub = Hub::start();
    assert_fails(hub.load("team/absent"), &["team/absent", "(HTTP 404)", "spelling"]);
    for name in ["", "./absent", "../a/b", "a/b/c", "two words"] {
        assert_fails(hub.load(name), &["no such folder", "OWNER/NAME"]);
    }
    assert_eq!(hub.requests_with(""), 1);
    assert!(!hub.locations.hub_cache.exists());
}

#[test]
fn offline_mode_asks_nothing() {
    let mut hub = Hub::start();
    hub.locations.offline = true;
    assert_fails(hub.load("team/tiny"), &["HF_HUB_OFFLINE"]);
    assert_eq!(hub.requests_with(""), 0);
}

#[test]
fn a_silent_hub_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut hub = Hub::start();
    hub.locations.endpoint = format!("http://{}", silent.local_addr().unwrap());
    hub.locations.timeout = Duration::from_millis(100);
    assert_fails(hub.load("team/tiny"), &[&hub.locations.endpoint, "HF_ENDPOINT"]);
}
