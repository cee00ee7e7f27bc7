//! Diagnostics. They go to standard error, since standard output may carry records.

use ferroflow_properties::Properties;
use tracing::level_filters::LevelFilter;

use crate::halt::Result;

pub fn level(properties: &Properties) -> Result<LevelFilter> {
    let parse = |text: &str| {
        if text.eq_ignore_ascii_case("fatal") { Ok(LevelFilter::ERROR) } else { text.parse() }
    };
    Ok(properties.parse("logging.level.root", parse)?.unwrap_or(LevelFilter::INFO))
}

pub fn start(level: LevelFilter) {
    // With its own errors logged, a closed standard error would end in a panic.
    let logger = tracing_subscriber::fmt().log_internal_errors(false);
    logger.with_writer(std::io::stderr).with_target(false).with_max_level(level).init();
}
