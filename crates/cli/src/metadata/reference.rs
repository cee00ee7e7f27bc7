//! The manual's tables of options.

use ferroflow_properties::{Group, Kind, OptionInfo};
use ferroflow_runtime::RUN;
use ferroflow_runtime::manifest::{describe, engine_groups};

use crate::catalog::PACKAGED;

const MARKER: &str = "<!-- `ferroflow metadata --reference` writes the rest of this page. -->\n";

/// Each page's file name, and what it ends with.
pub fn tables() -> impl Iterator<Item = (String, String)> {
    let of_apps = PACKAGED.into_iter().map(|app| {
        let names = Vec::from_iter(app.names.iter().copied().map(code)).join(" or ");
        let (binary, table) = (code(&app.binary()), table([&app.options]));
        let text = format!("\n## Options\n\nIn a stream: {names}. Binary: {binary}. It also takes the [options of every app](options.md).\n{table}");
        (format!("{}.md", app.name()), text)
    });
    let shared = format!(
        "\n## Every app\n{}\n## `ferroflow run`\n{}",
        table(engine_groups()),
        table([&RUN])
    );
    of_apps.chain([("options.md".into(), shared)])
}

pub fn with_tables(page: &str, tables: &str) -> String {
    let prose = page.split_once(MARKER).map_or(page, |(prose, _)| prose);
    format!("{}\n\n{MARKER}{tables}", prose.trim_end())
}

fn table<'a>(groups: impl IntoIterator<Item = &'a Group>) -> String {
    let mut table =
        "\n| Option | Full name | Values | Default | Meaning |\n|---|---|---|---|---|\n".to_owned();
    for group in groups {
        for option in group.options() {
            let written = |name: &str| code(&format!("{name}{}", option.kind.name_suffix()));
            let short_name =
                group.option_named(&option.short_name).map(|it| written(&it.short_name));
            let cells = [
                short_name.unwrap_or_default(),
                written(&option.id),
                values(&option),
                option.default.as_deref().map(code).unwrap_or_default(),
                describe(&option),
            ];
            table += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
        }
    }
    table
}

fn values(option: &OptionInfo) -> String {
    match option.kind {
        Kind::Boolean => "boolean".into(),
        _ if !option.allowed_values.is_empty() => {
            Vec::from_iter(option.allowed_values.iter().map(|value| code(value))).join(", ")
        }
        Kind::Integer => "integer".into(),
        Kind::Number => "number".into(),
        Kind::Text | Kind::Map => "text".into(),
        Kind::List => "list".into(),
    }
}

fn code(text: &str) -> String {
    format!("`{text}`")
}
