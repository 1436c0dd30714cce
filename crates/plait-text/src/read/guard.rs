//! Keeps a parser that panics or hangs from costing more than its file.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::error::Problem;

/// No thread survives a stack overflow, so there is room for any recursion that ends. Only the
/// part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `parse` on a thread of its own. A thread cannot be stopped, so one that is late runs on.
pub(super) fn contained<T: Send + 'static>(
    timeout: Duration,
    parse: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let (sender, receiver) = channel();
    let thread = std::thread::Builder::new().name("parser".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(parse())))?;
    receiver.recv_timeout(timeout).map_err(|error| match error {
        RecvTimeoutError::Timeout => Problem::TooSlow(timeout),
        RecvTimeoutError::Disconnected => Problem::damaged("its parser crashed"),
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error() {
        let result = contained::<()>(Duration::from_secs(60), || panic!("on purpose"));
        assert!(result.unwrap_err().to_string().contains("its parser crashed"));
    }

    #[test]
    fn a_hang_is_an_error() {
        let (_kept, never) = channel::<()>();
        let result = contained(Duration::from_millis(10), move || Ok(never.recv()));
        assert!(matches!(result, Err(Problem::TooSlow(_))));
    }

    #[test]
    fn deep_recursion_has_room() {
        fn descend(levels: u32) -> u32 {
            let frame = std::hint::black_box([0_u8; 1024]);
            if levels == 0 { 0 } else { descend(levels - 1) + 1 + u32::from(frame[0]) }
        }
        assert_eq!(contained(Duration::from_secs(60), || Ok(descend(20_000))).unwrap(), 20_000);
    }
}
