//! The apps that a server knows.

use ferroflow_app::App;
use serde::Deserialize;

use super::server::{Failure, Server};
use crate::catalog::PACKAGED;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub uri: String,
    pub version: String,
    pub default_version: bool,
}

#[derive(Deserialize)]
struct Page {
    #[serde(rename = "_embedded", default)]
    embedded: Embedded,
    page: Position,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Embedded {
    app_registration_resource_list: Vec<Registration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    total_pages: u16,
}

/// Asking for one app instead would make the server fetch its metadata from an image registry.
pub fn list(server: &Server) -> Result<Vec<Registration>, Failure> {
    let mut all = Vec::new();
    for number in 0.. {
        let query = [("page", &*number.to_string()), ("size", "1000")];
        let Page { embedded, page } = server.get(&["apps"], &query)?;
        all.extend(embedded.app_registration_resource_list);
        if number + 1 >= page.total_pages {
            break;
        }
    }
    Ok(all)
}

impl Registration {
    /// The name of its image, without a tag or digest.
    pub fn image(&self) -> Option<&str> {
        let image = self.uri.strip_prefix("docker:")?.trim_start_matches('/');
        let bare = image.strip_suffix(&self.version).and_then(|it| it.strip_suffix([':', '@']));
        Some(bare.unwrap_or(image))
    }

    /// The app of ours that its image is named after, whatever name it is registered under.
    pub fn packaged_app(&self) -> Option<&'static App> {
        let binary = self.image()?.rsplit('/').next()?;
        PACKAGED.into_iter().find(|app| app.binary() == binary)
    }
}
