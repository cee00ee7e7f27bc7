//! Diagnostics. They go to standard error, since standard output may carry records.

use std::fmt;

use ferroflow_properties::Properties;
use serde_json::json;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::halt::Result;

#[derive(Clone, Copy)]
pub struct Logging {
    level: LevelFilter,
    json: Option<Json>,
}

/// Spring Boot's structured formats.
#[derive(Clone, Copy)]
enum Json {
    Ecs,
    Logstash,
}

impl Logging {
    pub fn read(properties: &Properties) -> Result<Self> {
        let level = |text: &str| {
            if text.eq_ignore_ascii_case("fatal") { Ok(LevelFilter::ERROR) } else { text.parse() }
        };
        let format = |text: &str| match &*text.to_lowercase() {
            "" => Ok(None),
            "ecs" => Ok(Some(Json::Ecs)),
            "logstash" => Ok(Some(Json::Logstash)),
            _ => Err("it is `ecs` or `logstash`"),
        };
        Ok(Self {
            level: properties.parse("logging.level.root", level)?.unwrap_or(LevelFilter::INFO),
            json: properties.parse("logging.structured.format.console", format)?.flatten(),
        })
    }

    pub fn start(self) {
        // With its own errors logged, a closed standard error would end in a panic.
        let logger = tracing_subscriber::fmt().log_internal_errors(false);
        let logger =
            logger.with_writer(std::io::stderr).with_target(false).with_max_level(self.level);
        match self.json {
            Some(json) => logger.event_format(json).init(),
            None => logger.init(),
        }
    }
}

impl<S, N> FormatEvent<S, N> for Json
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let (mut time, mut message, level) =
            (String::new(), String::new(), event.metadata().level().as_str());
        SystemTime.format_time(&mut Writer::new(&mut time))?;
        context.format_fields(Writer::new(&mut message), event)?;
        let line = match self {
            Self::Ecs => {
                json!({"@timestamp": time, "log": {"level": level}, "message": message, "ecs": {"version": "8.11"}})
            }
            Self::Logstash => {
                json!({"@timestamp": time, "@version": "1", "level": level, "message": message})
            }
        };
        writeln!(out, "{line}")
    }
}
