//! Where the images and the jars are, and the import file that tells Data Flow.

use ferroflow_app::App;
use ferroflow_runtime::VERSION;
use reqwest::Url;

use crate::catalog::PACKAGED;

#[derive(clap::Args)]
pub struct Images {
    /// What the images' names begin with, as in <REPOSITORY>/log-sink:<TAG>
    #[arg(long, default_value = "ferroflow", value_parser = repository)]
    repository: String,

    /// The images' tag, which is the apps' version in Data Flow
    #[arg(long, default_value = VERSION, value_parser = tag)]
    pub tag: String,

    /// Where the server can fetch the metadata jars. Without it, it reads the images' labels
    #[arg(long, value_name = "BASE")]
    metadata_url: Option<String>,
}

/// Each app under each of its names.
pub fn registrations(prefix: &str) -> impl Iterator<Item = (&'static App, String)> {
    PACKAGED
        .into_iter()
        .flat_map(move |app| app.names.iter().map(move |name| (app, format!("{prefix}{name}"))))
}

impl Images {
    /// The image's name without a tag.
    pub fn name(&self, app: &App) -> String {
        format!("{}/{}", self.repository, app.binary())
    }

    pub fn uri(&self, app: &App) -> String {
        format!("docker:{}:{}", self.name(app), self.tag)
    }

    pub fn jar_name(&self, app: &App) -> String {
        format!("{}-{}-metadata.jar", app.binary(), self.tag)
    }

    /// It has no comments and no `bootVersion`: either can fail the whole import.
    pub fn import_file(&self, prefix: &str) -> Result<String, String> {
        let base = self.metadata_base()?;
        let mut text = String::new();
        for (app, name) in registrations(prefix) {
            let key = format!("{}.{name}", app.shape.name());
            text += &format!("{key}={}\n", self.uri(app));
            if let Some(base) = &base {
                text += &format!("{key}.metadata={base}/{}\n", self.jar_name(app));
            }
        }
        Ok(text)
    }

    /// Refuses what the server would drop without a word.
    fn metadata_base(&self) -> Result<Option<String>, String> {
        let Some(text) = &self.metadata_url else { return Ok(None) };
        let is_plain = |url: &Url| {
            ["http", "https", "file"].contains(&url.scheme())
                && !url.authority().contains('@')
                && !url.as_str().contains(['=', '?', '#'])
        };
        let url = Url::parse(text).ok().filter(is_plain).ok_or(
            "--metadata-url must be an http:, https: or file: URL with no login, `?`, `#` or `=`",
        )?;
        let mut pieces = self.tag.split('-').map(|it| it.starts_with(|c: char| c.is_ascii_digit()));
        if pieces.next() != Some(true) || pieces.any(|is_numeric| is_numeric) {
            return Err(format!(
                "--tag {:?} does not go with --metadata-url: Data Flow reads a jar's version from \
                 the last hyphen before a digit, so use a tag such as 1.2.0 or 1.2.0-rc1",
                self.tag
            ));
        }
        Ok(Some(url.as_str().trim_end_matches('/').into()))
    }
}

fn repository(text: &str) -> Result<String, &'static str> {
    let text = text.trim_end_matches('/');
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '.' | '_' | '-' | ':'))
    };
    let is_valid = text.split('/').all(is_part);
    is_valid.then(|| text.into()).ok_or("write it as HOST/PATH or PATH, in lower case")
}

fn tag(text: &str) -> Result<String, &'static str> {
    let is_valid = text.len() <= 128
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '.' | '_' | '-'));
    is_valid.then(|| text.into()).ok_or("a tag is up to 128 letters, digits, `.`, `_` and `-`")
}
