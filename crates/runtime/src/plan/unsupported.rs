//! Spring's properties, beyond Kafka's, that would leak data or open a port if they were ignored.

use ferroflow_app::Source;
use ferroflow_properties::{Properties, value};

use super::StepDefinition;
use crate::halt::{Halt, Result};

const COMPOSITIONS: [&str; 2] =
    ["spring.cloud.function.definition", "spring.cloud.stream.function.definition"];
/// The stock apps put this in front of their own function.
const DECODER: &str = "byteArrayTextToString";
const SECURITY: &str = "spring.cloud.streamapp.security.enabled";

pub fn refuse(steps: &[StepDefinition], source: Option<&dyn Source>) -> Result<()> {
    steps.iter().try_for_each(|step| refuse_composition(&step.properties))?;
    match source.filter(|source| source.answers_requests()).zip(steps.first()) {
        Some((source, step)) => refuse_open_port(&step.properties, source.authenticates()),
        None => Ok(()),
    }
}

fn refuse_composition(properties: &Properties) -> Result<()> {
    for key in COMPOSITIONS {
        let functions = properties.get(key)?.unwrap_or_default();
        if functions.split(['|', ',']).filter(|name| name.trim() != DECODER).count() > 1 {
            return Err(cannot_honour(
                key,
                "composing functions; make each an app, as in `| filter`",
            ));
        }
    }
    Ok(())
}

fn refuse_open_port(properties: &Properties, authenticates: bool) -> Result<()> {
    if properties.parse(SECURITY, value::boolean)? == Some(true) && !authenticates {
        return Err(cannot_honour(SECURITY, "Spring Security; set `bearer-token`"));
    }
    let is_off = properties.parse("server.ssl.enabled", value::boolean)? == Some(false);
    if !is_off && !properties.map("server.ssl")?.is_empty() {
        return Err(cannot_honour("server.ssl", "HTTPS; end TLS at an ingress or a proxy"));
    }
    Ok(())
}

fn cannot_honour(key: &str, missing: &str) -> Halt {
    ferroflow_kafka::unsupported(key, missing).into()
}
