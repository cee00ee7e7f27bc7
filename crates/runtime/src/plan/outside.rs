//! How a process shows itself: its ports, logs and metric tags.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ferroflow_app::Shape;

use super::Definition;
use crate::halt::Result;
use crate::logging::Logging;
use crate::options::{APP_LABEL, SERVER, ServerOptions};

const DEFAULT_PORT: u16 = 8080;

pub struct Outside {
    pub app_name: String,
    /// `None` is every address.
    pub ip: Option<IpAddr>,
    /// `None` if nothing is served.
    pub port: Option<u16>,
    /// Where Data Flow sends its probes, if that is not `port`.
    pub probe_port: Option<u16>,
    pub admin_authorization: Option<String>,
    pub logging: Logging,
    pub tags: BTreeMap<String, String>,
    pub has_source: bool,
    pub has_sink: bool,
}

impl Outside {
    pub fn new(definition: &Definition, stream: &str, answers_requests: bool) -> Result<Self> {
        let Definition { steps, properties, is_standalone, .. } = definition;
        let mut port = None;
        for step in steps {
            port = port.or(step.properties.bind::<ServerOptions>(&SERVER)?.port);
        }
        let port = port.or((*is_standalone || answers_requests).then_some(DEFAULT_PORT));
        let ip = properties.parse("server.address", str::parse::<IpAddr>)?;
        // With no metadata, Data Flow does not know that `port` is `server.port`, and probes 8080.
        let is_unexpanded = properties.get(APP_LABEL)?.is_some()
            && properties.is_set_by_short_name(&SERVER, "port");
        let probe_port = (is_unexpanded && port != Some(DEFAULT_PORT)).then_some(DEFAULT_PORT);

        let only_step = steps.first().filter(|_| *is_standalone);
        let (label, kind) =
            only_step.map_or(("ferroflow", "app"), |step| (&step.label, step.app.shape.name()));
        let guid = properties.get("spring.cloud.application.guid")?.or(properties.get("HOSTNAME")?);
        // What Data Flow would give, so that its dashboards work without it too.
        let usual = [
            ("stream.name", stream),
            ("application.name", label),
            ("application.type", kind),
            ("application.guid", guid.as_deref().unwrap_or("unknown")),
        ];
        let usual = usual.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
        Ok(Self {
            app_name: only_step.map_or("ferroflow".into(), |step| step.app.binary()),
            ip,
            port,
            probe_port,
            admin_authorization: crate::bindings::admin_authorization(properties)?,
            logging: Logging::read(properties)?,
            tags: usual.chain(properties.map("management.metrics.tags")?).collect(),
            has_source: steps.iter().any(|step| matches!(step.app.shape, Shape::Source(_))),
            has_sink: steps.iter().any(|step| matches!(step.app.shape, Shape::Sink(_))),
        })
    }
}
