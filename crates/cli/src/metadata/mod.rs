//! What Data Flow and the manual are told about the apps, all from their declarations.

mod images;
mod jar;
mod reference;

use std::fs;
use std::path::{Path, PathBuf};

use ferroflow_runtime::manifest;

use crate::catalog::PACKAGED;
pub(crate) use images::{Images, registrations};

#[derive(clap::Args)]
pub struct Export {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    images: Images,

    /// Also rewrites the tables of options in the manual, which is in this folder
    #[arg(long, value_name = "DIR")]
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
        if let Some(folder) = &self.reference {
            for (page, tables) in reference::tables() {
                let path = folder.join(page);
                let text = fs::read_to_string(&path)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                report += &write(&path, reference::with_tables(&text, &tables))?;
            }
        }
        Ok(report)
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<String, String> {
    let shown = path.display();
    fs::write(path, content).map_err(|error| format!("cannot write {shown}: {error}"))?;
    Ok(format!("wrote {shown}\n"))
}
