//! The apps that a stream can name.

use ferroflow_app::App;
use ferroflow_properties::nearest;
use ferroflow_runtime::{STEP_GROUPS, describe_options};

/// The apps that also have a binary and an image of their own.
pub const PACKAGED: [&App; 9] = [
    &gdelt_source::APP,
    &http_source::APP,
    &splitter_processor::APP,
    &dedup_processor::APP,
    &data_quality_processor::APP,
    &filter_processor::APP,
    &transform_processor::APP,
    &window_count_processor::APP,
    &log_sink::APP,
];

fn all() -> impl Iterator<Item = &'static App> {
    PACKAGED.into_iter().chain([&crate::bridge::APP])
}

pub fn find(name: &str) -> Result<&'static App, String> {
    all().find(|app| app.names.contains(&name) || app.binary() == name).ok_or_else(|| {
        let advice = match nearest(name, all().flat_map(|app| app.names).copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the apps are {}", Vec::from_iter(all().map(App::name)).join(", ")),
        };
        format!("there is no app {name:?}; {advice}")
    })
}

pub fn list() -> String {
    all()
        .map(|app| format!("{:<14}{:<11}{}\n", app.name(), app.shape.name(), app.summary))
        .collect()
}

pub fn describe(app: &App) -> String {
    format!(
        "{} ({}): {}\n\nOptions:\n{}\nOptions of every app:\n{}",
        app.names.join(", "),
        app.shape.name(),
        app.summary,
        describe_options(&[&app.options]),
        describe_options(&STEP_GROUPS)
    )
}
