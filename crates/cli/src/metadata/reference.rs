//! The manual's page of options.

use ferroflow_properties::{Group, Kind, OptionInfo};
use ferroflow_runtime::RUN;

use super::{describe, engine_groups, written_kind};
use crate::catalog::PACKAGED;

const INTRODUCTION: &str = "\
# Options

In a stream, write an option by its short name: `dedup --inactivity-gap=1h`. The full name also
works in files and the environment. [Configuration](configuration.md) has the spellings of values.

This page and `metadata/` come from the options' declarations. To rewrite them:

```sh
cargo run --bin ferroflow -- metadata --out metadata --reference docs/options.md
```
";

pub fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for app in PACKAGED {
        let names = Vec::from_iter(app.names.iter().copied().map(code)).join(" or ");
        let (name, summary, binary) = (app.name(), app.summary, code(&app.binary()));
        page += &format!("\n## {name}\n\n{summary}\n\nIn a stream: {names}. Binary: {binary}.\n");
        page += &table([&app.options]);
    }
    page + "\n## Every app\n" + &table(engine_groups()) + "\n## `ferroflow run`\n" + &table([&RUN])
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
    match written_kind(option) {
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
