//! The HTTP server.

mod app;
mod ask;
mod body;
mod connections;
mod documents;
mod identity;
mod metrics;
mod openapi;
mod page;
mod routes;
mod search;

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use plait::Access;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use self::app::App;
use crate::auth::Verifier;
use crate::{Error, Result, Service};

/// Each has a thread from the start.
const MAX_WORKERS: usize = 1024;

/// What the server takes on before it refuses.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest batch of documents, in bytes. Any other body may have 1 MiB.
    pub batch_bytes: usize,
    /// How long a client may take over its headers, its body or reading, how long a request may
    /// wait, and how long a search may take.
    pub timeout: Duration,
    /// How many searches and fetches may be running or waiting.
    pub in_flight: usize,
    /// How many of those run at once, up to 1,024.
    pub workers: usize,
    /// How many connections may be open.
    pub connections: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            batch_bytes: 16 << 20,
            timeout: Duration::from_secs(30),
            in_flight: 256,
            // More than the cores, so that a slow search does not hold up the quick ones.
            workers: 2 * cores(),
            // Leaves the index its files, under the usual limit of 1,024.
            connections: 800,
        }
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A server that has its address, and queues connections until it runs.
pub struct Server {
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
}

impl Server {
    /// Listens on `address`. Without a `verifier`, that must be loopback and the index open.
    pub fn bind(
        address: &str,
        service: Service,
        verifier: Option<Verifier>,
        limits: Limits,
    ) -> Result<Self> {
        if verifier.is_none() && service.index.access()? == Some(Access::Restricted) {
            return Err(Error::RestrictedWithoutKey);
        }
        let unusable = |error| Error::Listen(address.into(), error);
        let choices = Vec::from_iter(address.to_socket_addrs().map_err(unusable)?);
        let exposed = choices.iter().find(|choice| !choice.ip().to_canonical().is_loopback());
        if let (Some(&exposed), None) = (exposed, &verifier) {
            return Err(Error::ExposedWithoutKey(exposed));
        }
        let limits = Limits { workers: limits.workers.min(MAX_WORKERS), ..limits };
        // Searches run on these threads, and never on all of them.
        let threads = limits.workers + cores();
        let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build();
        let runtime = runtime.map_err(Error::system)?;
        let listener = runtime.block_on(TcpListener::bind(&*choices)).map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let app = Arc::new(App::new(service, verifier, limits)?);
        Ok(Self { runtime, listener, address, app })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Resolves at SIGTERM or Ctrl-C. From this call on, neither ends the process.
    pub fn termination(&self) -> Result<impl Future<Output = ()> + use<>> {
        let _inside = self.runtime.enter();
        let signals = cfg_select! {
            unix => {{
                use tokio::signal::unix::{SignalKind, signal};
                (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
            }}
            _ => (tokio::signal::windows::ctrl_c(), tokio::signal::windows::ctrl_shutdown()),
        };
        let mut interrupt = signals.0.map_err(Error::system)?;
        let mut terminate = signals.1.map_err(Error::system)?;
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        })
    }

    /// Serves until `stop` resolves, and then gives the requests in flight the time limit to end.
    pub fn run(self, stop: impl Future<Output = ()>) {
        let Self { runtime, listener, app, .. } = self;
        let keyed = Arc::clone(&app);
        runtime.spawn(async move {
            if let Some(verifier) = &keyed.verifier {
                verifier.follow_rotation().await;
            }
        });
        let router = routes::router(&app);
        runtime.block_on(async {
            let left = connections::serve(listener, router, app.limits, stop).await;
            // A write goes on after its client has left, and gets the rest of the time.
            let writes = async { tokio::join!(app.upserts.empty(), app.edits.empty()) };
            tokio::time::timeout(left, writes).await.ok();
        });
        // Dropping the runtime would wait for a fetch of keys.
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}
