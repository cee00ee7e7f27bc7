//! `ferroflow destroy`.

use reqwest::Method;

use super::CREDENTIALS_HELP;
use super::server::{Address, Cause, Failure, Server};

#[derive(clap::Args)]
#[command(after_help = CREDENTIALS_HELP)]
pub struct Destroy {
    #[command(flatten)]
    address: Address,

    /// The stream's name
    #[arg(long, value_parser = name)]
    name: String,
}

impl Destroy {
    pub fn run(self) -> Result<String, String> {
        let name = &self.name;
        Ok(match destroy(&Server::at(self.address)?, name)? {
            true => format!("stream {name} is destroyed\n"),
            false => format!("there is no stream {name}\n"),
        })
    }
}

/// Undeploys a stream and deletes its definition. Returns whether there was one.
pub fn destroy(server: &Server, name: &str) -> Result<bool, Failure> {
    match server.change(Method::DELETE, &["streams", "definitions", name], |request| request) {
        Err(failure) if failure.cause == Cause::NoSuchStream => Ok(false),
        result => result.map(|()| true),
    }
}

/// With an empty name or a dot, the request would be the one that destroys every stream.
fn name(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty()
        && text.chars().all(|it| it.is_alphanumeric() || matches!(it, '-' | '_' | '$'));
    is_valid
        .then(|| text.into())
        .ok_or("a stream's name has only letters, digits, `-`, `_` and `$`")
}
