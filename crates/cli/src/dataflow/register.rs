//! `ferroflow register`.

use std::time::Duration;

use ferroflow_properties::value;
use reqwest::Method;

use super::registry::{self, Registration};
use super::server::{Address, Cause, Server};
use super::{CREDENTIALS_HELP, Patience, note};
use crate::metadata::{Images, registrations};

#[derive(clap::Args)]
#[command(after_help = CREDENTIALS_HELP)]
pub struct Register {
    #[command(flatten)]
    address: Address,

    #[command(flatten)]
    images: Images,

    /// Goes before each app's name, so that `rs-` registers `rs-log` beside the stock `log`
    #[arg(long, default_value = "", hide_default_value = true, value_parser = super::prefix)]
    prefix: String,

    /// Takes over names that other apps are registered under
    #[arg(long)]
    force: bool,

    /// How long to keep trying a server that is not up
    #[arg(long, default_value = "0s", value_name = "DURATION", value_parser = value::duration_in_seconds)]
    wait_for_server: Duration,
}

impl Register {
    pub fn run(self) -> Result<String, String> {
        let Self { address, images, prefix, force, wait_for_server } = self;
        let import_file = images.import_file(&prefix)?;
        let server = Server::at(address)?;
        let before = list_when_up(&server, wait_for_server)?;

        let taken = Vec::from_iter(registrations(&prefix).filter_map(|(app, name)| {
            let kind = app.shape.name();
            let other = before.iter().find(|it| {
                (&*it.kind, &it.name) == (kind, &name)
                    && (it.default_version || it.version == images.tag)
                    && it.image() != Some(&images.name(app))
            })?;
            Some(format!("  {kind} {name} is {}\n", server.printable(&other.uri)))
        }));
        if !force && !taken.is_empty() {
            return Err(format!(
                "nothing was registered, because other apps have these names:\n{}\
                 Use --prefix to register beside them, or --force to take the names over.",
                taken.concat()
            ));
        }

        // Only an import may put a different image beside a name's present versions.
        let form = [("apps", &*import_file), ("force", "true")];
        server.change(Method::POST, &["apps"], |request| request.form(&form))?;
        let mut report = String::new();
        for (app, name) in registrations(&prefix) {
            let kind = app.shape.name();
            // The server makes only the first version of a name its default.
            server.change(Method::PUT, &["apps", kind, &name, &images.tag], |request| request)?;
            report += &format!("{kind} {name} is {}\n", images.uri(app));
        }
        Ok(report)
    }
}

fn list_when_up(server: &Server, limit: Duration) -> Result<Vec<Registration>, String> {
    let (patience, mut is_first) = (Patience::of(limit), true);
    loop {
        match registry::list(server) {
            Err(failure) if failure.cause == Cause::Unavailable && patience.pause() => {
                if std::mem::take(&mut is_first) {
                    note(format_args!("waiting for the server: {failure}"));
                }
            }
            result => return Ok(result?),
        }
    }
}
