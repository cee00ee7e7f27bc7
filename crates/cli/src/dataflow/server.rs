//! Requests to the REST API, and what its refusals say.

use std::error::Error as _;
use std::io::Read;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::{ACCEPT, AUTHORIZATION};
use reqwest::{Method, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The server answers a deployment only after Skipper has created every workload.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: u64 = 16 << 20;
const MAX_SHOWN_CHARACTERS: usize = 2000;

#[derive(clap::Args)]
pub struct Address {
    /// The Data Flow server, such as http://localhost:9393 [default: $DATAFLOW_SERVER]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

pub struct Server {
    client: Client,
    base: Url,
    credentials: Credentials,
    /// A server may quote what it refuses.
    secrets: Vec<String>,
}

enum Credentials {
    None,
    Basic { username: String, password: String },
    Bearer(String),
}

#[derive(thiserror::Error, Debug)]
#[error("{text}")]
pub struct Failure {
    pub cause: Cause,
    text: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Cause {
    /// The server or its gateway is down, which may pass.
    Unavailable,
    NoSuchStream,
    Other,
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.text
    }
}

/// An empty variable is what a template leaves of one that is not set.
fn variable(name: &str) -> Option<String> {
    // A secret that was read from a file often keeps the file's last line break.
    let value = std::env::var(name).ok()?.trim_end_matches(['\r', '\n']).to_owned();
    (!value.is_empty()).then_some(value)
}

impl Credentials {
    fn from_environment() -> Result<Self, &'static str> {
        match ["DATAFLOW_TOKEN", "DATAFLOW_USERNAME", "DATAFLOW_PASSWORD"].map(variable) {
            [None, None, None] => Ok(Self::None),
            [Some(token), None, None] => Ok(Self::Bearer(token)),
            [None, Some(username), Some(password)] => Ok(Self::Basic { username, password }),
            _ => Err("set either DATAFLOW_TOKEN, or both DATAFLOW_USERNAME and DATAFLOW_PASSWORD"),
        }
    }

    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::None => request,
            Self::Basic { username, password } => request.basic_auth(username, Some(password)),
            Self::Bearer(token) => request.bearer_auth(token),
        }
    }
}

impl Server {
    pub fn at(address: Address) -> Result<Self, String> {
        let text = (address.server.or_else(|| variable("DATAFLOW_SERVER")))
            .ok_or("give the server's URL with --server or DATAFLOW_SERVER")?;
        let base = (Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme())))
            .ok_or("--server must be an http: or https: URL, such as http://localhost:9393")?;
        if base.authority().contains('@') || base.query().is_some() {
            return Err(format!("--server takes no login or query. {}", super::CREDENTIALS_HELP));
        }
        let client = Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT)
            // Following one would turn a POST into a GET, and a login page into a success.
            .redirect(redirect::Policy::none())
            .build()
            .map_err(|error| with_causes(&error))?;
        let credentials = Credentials::from_environment()?;
        let signed = (credentials.sign(client.get(base.clone())).build())
            .map_err(|_| "DATAFLOW_TOKEN holds a character that a header cannot")?;
        let header = signed.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let as_sent = header.and_then(|value| Some(value.split_once(' ')?.1.to_owned()));
        let secrets = as_sent.into_iter().chain(variable("DATAFLOW_PASSWORD")).collect();
        Ok(Self { client, base, credentials, secrets })
    }

    pub fn conceal(&mut self, secrets: impl IntoIterator<Item = String>) {
        self.secrets.extend(secrets.into_iter().filter(|secret| !secret.is_empty()));
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        let mut url = self.url(path);
        for (name, value) in query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let body = self.send(Method::GET, url.clone(), |request| request)?;
        serde_json::from_slice(&body).map_err(|_| Failure {
            cause: Cause::Other,
            text: format!("the reply from {url} is not Data Flow's: check --server"),
        })
    }

    pub fn change(
        &self,
        method: Method,
        path: &[&str],
        with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<(), Failure> {
        self.send(method, self.url(path), with_body).map(drop)
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    fn send(
        &self,
        method: Method,
        url: Url,
        with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, Failure> {
        let subject = format!("{method} {url}");
        let fail = |cause, reason: &str| Failure {
            cause,
            text: format!("{subject}: {}", self.printable(reason)),
        };
        let request = self.client.request(method, url).header(ACCEPT, "application/json");
        let response = (with_body(self.credentials.sign(request)).send())
            .map_err(|error| fail(Cause::Unavailable, &with_causes(&error.without_url())))?;
        let (status, mut body) = (response.status(), Vec::new());
        (response.take(MAX_REPLY_BYTES + 1).read_to_end(&mut body))
            .map_err(|error| fail(Cause::Unavailable, &error.to_string()))?;
        if body.len() as u64 > MAX_REPLY_BYTES {
            return Err(fail(Cause::Other, "the reply is over 16 MB: check --server"));
        }
        if status.is_success() {
            return Ok(body);
        }
        let (cause, reason) = explain(status, &String::from_utf8_lossy(&body));
        Err(fail(cause, &reason))
    }

    /// The server's words, with no secret, and nothing that could steer a terminal.
    pub fn printable(&self, text: &str) -> String {
        let masked = self.secrets.iter().fold(text.to_owned(), |it, s| it.replace(s, "******"));
        let shown = masked.chars().filter(|&it| it == '\n' || !it.is_control());
        shown.take(MAX_SHOWN_CHARACTERS).collect()
    }
}

fn explain(status: StatusCode, body: &str) -> (Cause, String) {
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    // Older servers send a bare array.
    let errors = reply.pointer("/_embedded/errors").unwrap_or(&reply).as_array();
    let errors = errors.map_or(std::slice::from_ref(&reply), Vec::as_slice);
    let messages = Vec::from_iter(errors.iter().filter_map(|error| error["message"].as_str()));
    let words = if messages.is_empty() { body.into() } else { messages.join("; ") };
    let cause = match status.as_u16() {
        502..=504 => Cause::Unavailable,
        // Any other 404 comes from a wrong address.
        404 if body.contains("NoSuchStreamDefinition") => Cause::NoSuchStream,
        _ => Cause::Other,
    };
    let advice = match status.as_u16() {
        300..=399 => "Redirects are not followed: check --server and the credentials.",
        401 | 403 => super::CREDENTIALS_HELP,
        _ => "",
    };
    let lines = [&status.to_string(), words.trim(), advice];
    (cause, Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty())).join("\n"))
}

fn with_causes(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
