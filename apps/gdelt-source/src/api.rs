//! One request to the API, and the kinds of answer that it gives.

use std::time::Duration;

use ferroflow_app::{Error, Millis, Result, excerpt};
use reqwest::{Client, StatusCode, Url};

use crate::article::Article;
use crate::{format_time, reply};

pub const PAGE_SIZE: usize = 250;
const USER_AGENT: &str =
    concat!("ferroflow-gdelt-source/", env!("CARGO_PKG_VERSION"), " (news stream poller)");
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 8 << 20;
const RATE_LIMIT_TEXT: &[u8] = b"Please limit requests";

/// Every rejection that is known has one of these. A sentence with none may be a proxy's.
const REJECTION_WORDS: [&str; 6] = ["quer", "keyword", "phrase", "parenthe", "timespan", "records"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

pub struct Request {
    pub start: Millis,
    /// The API also returns the batch after this, and for a long window more than that.
    pub end: Millis,
    pub order: Order,
    /// Terms to add to the query, each after a blank.
    pub narrowing: String,
}

pub enum Answer {
    /// Empty for `{}`, which may mean no news or throttling.
    Page(Vec<Article>),
    /// Worth trying again.
    Refusal(Refusal, String),
    /// The API's words on what is wrong with the request.
    Rejection(String),
}

#[derive(Clone, Copy)]
pub enum Refusal {
    RateLimit,
    Status,
    Transport,
    Unreadable,
}

pub struct Api {
    client: Client,
    url: Url,
    query: String,
    /// Whether the API has taken the query before.
    is_proven: bool,
}

impl Api {
    pub fn new(url: Url, query: &str) -> Result<Self> {
        if !["http", "https"].contains(&url.scheme()) {
            return Err(Error::fatal("`url` must begin with http:// or https://"));
        }
        let client = Client::builder().user_agent(USER_AGENT).timeout(TIMEOUT).build();
        Ok(Self {
            client: client.map_err(Error::fatal)?,
            url,
            query: query.into(),
            is_proven: false,
        })
    }

    pub async fn ask(&mut self, request: &Request, now: Millis) -> Answer {
        match self.fetch(request).await {
            Ok((status, body)) => {
                let answer = classify(status, reply::trimmed(&body), self.is_proven, now);
                self.is_proven |= matches!(answer, Answer::Page(_));
                answer
            }
            Err(error) => {
                let error = error.without_url();
                let first: &dyn std::error::Error = &error;
                let causes = std::iter::successors(Some(first), |cause| cause.source());
                let causes = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
                let host = self.url.host_str().unwrap_or_default();
                Answer::Refusal(Refusal::Transport, format!("{host}: {causes}"))
            }
        }
    }

    /// Stops reading just past the size limit.
    async fn fetch(&self, request: &Request) -> reqwest::Result<(StatusCode, Vec<u8>)> {
        let mut url = self.url.clone();
        url.query_pairs_mut().extend_pairs([
            ("query", &*format!("{}{}", self.query, request.narrowing)),
            ("mode", "ArtList"),
            ("format", "json"),
            ("maxrecords", &PAGE_SIZE.to_string()),
            ("sort", if request.order == Order::OldestFirst { "DateAsc" } else { "DateDesc" }),
            ("startdatetime", &format_time(request.start, "%Y%m%d%H%M%S")),
            ("enddatetime", &format_time(request.end, "%Y%m%d%H%M%S")),
        ]);
        let (mut response, mut body) = (self.client.get(url).send().await?, Vec::new());
        while body.len() <= MAX_REPLY_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok((response.status(), body))
    }
}

/// Errors come with status 200 and any content type, so the first byte decides.
fn classify(status: StatusCode, body: &[u8], is_proven: bool, now: Millis) -> Answer {
    let unreadable = |reason: &str| Answer::Refusal(Refusal::Unreadable, reason.into());
    if status == StatusCode::TOO_MANY_REQUESTS || body.starts_with(RATE_LIMIT_TEXT) {
        return Answer::Refusal(Refusal::RateLimit, "the API asks for fewer requests".into());
    }
    let sentence =
        body.first().filter(|first| first.is_ascii_alphabetic()).map(|_| excerpt(body, 500));
    if let Some(sentence) = sentence.clone() {
        let is_known = REJECTION_WORDS.iter().any(|word| sentence.to_lowercase().contains(word));
        if (status.is_success() && (is_known || !is_proven))
            || (status == StatusCode::BAD_REQUEST && is_known)
        {
            return Answer::Rejection(sentence);
        }
    }
    match body.first() {
        _ if !status.is_success() => Answer::Refusal(
            Refusal::Status,
            format!("status {status} {}", sentence.unwrap_or_default()),
        ),
        _ if body.len() >= MAX_REPLY_BYTES => unreadable("the reply is larger than 8 MB"),
        None => unreadable("the reply is empty"),
        Some(b'<') => unreadable("the reply is an HTML page"),
        _ if let Some(sentence) = sentence => unreadable(&sentence),
        Some(_) => page(body, now).map_or_else(|fault| unreadable(&fault), Answer::Page),
    }
}

fn page(body: &[u8], now: Millis) -> Result<Vec<Article>, String> {
    let Some(array) = reply::articles(body)? else { return Ok(Vec::new()) };
    Article::all_of(&array, now).map_err(|error| error.to_string())
}
