//! The library, through its public API.

mod authorizer;
mod concurrency;
mod evidence;
mod formats;
mod history;
mod models;
mod oracles;
mod permissions;
mod ranking;
mod routing;
mod storage;
mod support;
mod text;
mod updates;
mod versions;
