//! What `docs/limits.md` promises.

mod http;
mod on_kafka;
mod piped;
