//! Polling the API.

use std::time::Duration;

use ferroflow_app::{Error, Inlet, Result, excerpt};
use reqwest::{Client, Url};

use crate::{emit, reply};

const USER_AGENT: &str =
    concat!("ferroflow-gdelt-source/", env!("CARGO_PKG_VERSION"), " (news stream poller)");
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 8 << 20;
/// The newest article is often half an hour old, and can be 80 minutes.
const PARAMETERS: [(&str, &str); 5] = [
    ("mode", "ArtList"),
    ("format", "json"),
    ("sort", "DateDesc"),
    ("maxrecords", "250"),
    ("timespan", "2h"),
];

pub struct Poller {
    url: Url,
    delay: Duration,
}

impl Poller {
    pub fn new(mut url: Url, query: String, delay: Duration) -> Result<Self> {
        if !["http", "https"].contains(&url.scheme()) {
            return Err(Error::fatal("`url` must begin with http:// or https://"));
        }
        url.query_pairs_mut().append_pair("query", &query).extend_pairs(PARAMETERS);
        Ok(Self { url, delay })
    }

    pub async fn run(self, inlet: Inlet) -> Result<()> {
        let client = Client::builder()
            .user_agent(USER_AGENT)
            .timeout(TIMEOUT)
            .build()
            .map_err(Error::fatal)?;
        loop {
            match self.poll(&client, &inlet).await {
                Err(Error::Transient(reason)) => {
                    tracing::warn!("no articles from GDELT this time: {reason}")
                }
                other => other?,
            }
            tokio::time::sleep(self.delay).await;
        }
    }

    async fn poll(&self, client: &Client, inlet: &Inlet) -> Result<()> {
        let failed = |error: reqwest::Error| {
            let error = error.without_url();
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
                cause.source()
            });
            let host = self.url.host_str().unwrap_or_default();
            Error::Transient(format!(
                "{host}: {}",
                Vec::from_iter(causes.map(ToString::to_string)).join(": ")
            ))
        };
        let mut response = client
            .get(self.url.clone())
            .send()
            .await
            .and_then(|response| response.error_for_status())
            .map_err(failed)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(Error::Transient("the reply is larger than 8 MB".into()));
            }
        }
        let text = body.trim_ascii();
        match reply::articles(text) {
            Ok(Some(articles)) => emit(articles, inlet).await,
            Ok(None) => Ok(()),
            // The API refuses a query in a sentence, with status 200.
            Err(_)
                if text.first().is_some_and(u8::is_ascii_alphabetic)
                    && !text.starts_with(b"Please limit") =>
            {
                Err(Error::fatal(format!("GDELT refuses the query: {}", excerpt(text, 500))))
            }
            Err(reason) => Err(Error::Transient(format!("{reason}: {}", excerpt(text, 200)))),
        }
    }
}
