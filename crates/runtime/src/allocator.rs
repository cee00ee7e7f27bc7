//! The process's allocator.

use std::time::Duration;

const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// This replaces `malloc` too: librdkafka allocates several times for each record.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Gives freed memory back to the system. By itself, mimalloc does so only while it is busy, so a
/// process would keep the size of its worst backlog.
pub async fn keep_trimming() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        mimalloc::collect(true);
    }
}
