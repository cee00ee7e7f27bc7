//! What Data Flow and the manual are told about the apps, all from their declarations.

mod images;
mod jar;
mod manifest;
mod reference;

use std::fs;
use std::path::{Path, PathBuf};

use ferroflow_app::{App, Shape};
use ferroflow_properties::{Group, Kind, OptionInfo};
use ferroflow_runtime::{STEP_GROUPS, STREAM_GROUPS};

use crate::catalog::PACKAGED;
pub(crate) use images::{Images, registrations};

/// Data Flow turns these into binding properties before it reads any metadata.
const DATA_FLOWS_OWN: [&str; 2] = ["input-type", "output-type"];

#[derive(clap::Args)]
pub struct Export {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    images: Images,

    /// Also writes the reference page of all options, in Markdown
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
}

impl Export {
    pub fn run(self) -> Result<String, String> {
        let import_file = self.images.import_file("")?;
        fs::create_dir_all(&self.out)
            .map_err(|error| format!("cannot create {}: {error}", self.out.display()))?;
        let mut report = write(&self.out.join("apps.properties"), import_file)?;
        for app in PACKAGED {
            let jar = jar::of(app).map_err(|error| format!("cannot pack a jar: {error}"))?;
            report += &write(&self.out.join(app.binary() + ".json"), manifest::of(app))?;
            report += &write(&self.out.join(self.images.jar_name(app)), jar)?;
        }
        if let Some(path) = &self.reference {
            report += &write(path, reference::page())?;
        }
        Ok(report)
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<String, String> {
    let shown = path.display();
    fs::write(path, content).map_err(|error| format!("cannot write {shown}: {error}"))?;
    Ok(format!("wrote {shown}\n"))
}

fn engine_groups() -> impl Iterator<Item = &'static Group> {
    STEP_GROUPS.into_iter().chain(STREAM_GROUPS)
}

/// The options that Data Flow offers for an app, its own first.
fn offered_options(app: &App) -> Vec<OptionInfo> {
    let applies = |option: &OptionInfo| match &*option.short_name {
        "state-dir" => matches!(app.shape, Shape::Keyed(_)),
        name => !DATA_FLOWS_OWN.contains(&name),
    };
    // Data Flow gives a short name to all that it is shown, which these options must not get.
    let of_engine = engine_groups().flat_map(|group| {
        group.options().into_iter().filter(|it| group.option_named(&it.short_name).is_some())
    });
    app.options.options().into_iter().chain(of_engine.filter(applies)).collect()
}

/// A size such as `900KB` is parsed to an integer, but a form must take it as text.
fn written_kind(option: &OptionInfo) -> Kind {
    match (option.kind, &option.default) {
        (Kind::Integer, Some(default)) if default.parse::<i128>().is_err() => Kind::Text,
        (kind, _) => kind,
    }
}

/// An option's description as one line.
fn describe(option: &OptionInfo) -> String {
    let words = option.description.split_whitespace().chain(option.required.then_some("Required."));
    Vec::from_iter(words).join(" ")
}
