//! The commands that talk to a Spring Cloud Data Flow server.

mod deploy;
mod deployment;
mod destroy;
mod register;
mod registry;
mod server;
mod values;

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant};

pub use deploy::Deploy;
pub(crate) use deployment::is_kubernetes_name;
pub use destroy::Destroy;
pub use register::Register;

const CREDENTIALS_HELP: &str = "Credentials come from the environment: DATAFLOW_TOKEN, or \
                                DATAFLOW_USERNAME and DATAFLOW_PASSWORD.";

/// Progress, for a person who watches or a job's log.
fn note(text: impl Display) {
    writeln!(std::io::stderr(), "{text}").ok();
}

/// Paces a loop that asks until a time is up.
struct Patience {
    began: Instant,
    limit: Duration,
}

impl Patience {
    fn of(limit: Duration) -> Self {
        Self { began: Instant::now(), limit }
    }

    /// Sleeps until the next try, if there is time for one.
    fn pause(&self) -> bool {
        let elapsed = self.began.elapsed();
        let Some(left) = self.limit.checked_sub(elapsed) else { return false };
        let pause = (elapsed / 2).clamp(Duration::from_millis(100), Duration::from_secs(2));
        std::thread::sleep(pause.min(left));
        true
    }
}

/// A prefix must leave a name that the stream language, the import file and Kubernetes all take.
fn prefix(text: &str) -> Result<String, &'static str> {
    let is_valid = is_kubernetes_name(&format!("{text}app"));
    is_valid.then(|| text.into()).ok_or("use a letter, then letters, digits or `-`, as in `rs-`")
}
