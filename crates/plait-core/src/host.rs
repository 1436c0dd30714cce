//! What a URL's host says by its name alone.

use std::net::IpAddr;

/// Whether `host` is this machine, whatever DNS says.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
}
