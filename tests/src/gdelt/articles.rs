//! The articles that the mock serves.

use serde_json::{Value, json};

use super::format_time;
use crate::repository;

/// These cannot be kept in the repository. Without them, made-up articles serve.
const RECORDINGS: [&str; 3] = [
    "response-india-2026-01-250.json",
    "response-oil-2023-01-250.json",
    "records-seafood-2020-alabama.json",
];
const PLACES: [(&str, &str); 6] = [
    ("English", "United States"),
    ("English", "United States"),
    ("English", "India"),
    ("Spanish", "Mexico"),
    ("German", "Austria"),
    ("Chinese", ""),
];
/// The ends of titles, as the API writes them.
const SPOILERS: [&str; 6] = [r"o \ i", r"it\'s", "tab\there", "line\nbreak", r"\user", r"last\"];

#[derive(Clone)]
pub struct Article {
    pub url: String,
    pub batch: i64,
    pub visible_at: i64,
    pub language: String,
    pub country: String,
    /// As the API writes it, which is not always JSON.
    pub json: String,
}

impl Article {
    /// The same URL, as a later crawl finds it.
    pub fn seen_again(&self, batch: i64) -> Self {
        let json = self.json.replace(&seendate(self.batch), &seendate(batch));
        Self { batch, visible_at: batch, json, ..self.clone() }
    }
}

fn seendate(batch: i64) -> String {
    format_time(batch, "%Y%m%dT%H%M%SZ")
}

/// Empty if the recordings are not there.
pub fn recorded_articles() -> Vec<Value> {
    let recorded = RECORDINGS.iter().filter_map(|name| {
        let saved = std::fs::read(repository("../shared/gdelt").join(name)).ok()?;
        let saved: Value = serde_json::from_slice(&saved).unwrap();
        saved.get("articles").unwrap_or(&saved).as_array().cloned()
    });
    recorded.flatten().collect()
}

/// Makes articles, each with a URL of its own.
pub struct Newsroom {
    models: Vec<Value>,
    written: usize,
    random: fastrand::Rng,
}

impl Newsroom {
    pub fn new(seed: u64) -> Self {
        let mut models = recorded_articles();
        if models.is_empty() {
            models.extend(PLACES.map(|(language, country)| {
                json!({"url": "https://news.example/", "title": "Made up", "language": language, "sourcecountry": country})
            }));
        }
        Self { models, written: 0, random: fastrand::Rng::with_seed(seed) }
    }

    /// `count` articles of a batch, visible at once.
    pub fn batch(&mut self, batch: i64, count: usize) -> Vec<Article> {
        (0..count).map(|_| self.write(batch, None)).collect()
    }

    /// Like `batch`, all in one language and from one country, so that no query can part them.
    pub fn flood(&mut self, batch: i64, count: usize) -> Vec<Article> {
        (0..count).map(|_| self.write(batch, Some(("Icelandic", "Iceland")))).collect()
    }

    fn write(&mut self, batch: i64, place: Option<(&str, &str)>) -> Article {
        let model = &self.models[self.random.usize(..self.models.len())];
        let text = |name: &str| model[name].as_str().unwrap();
        let (language, country) = place.unwrap_or((text("language"), text("sourcecountry")));
        self.written += 1;
        let url = format!("{}#{}", text("url"), self.written);
        let title = model["title"].to_string();
        let spoiler = SPOILERS.get(self.random.usize(..1000)).unwrap_or(&"");
        let json = format!(
            r#"{{ "url": {}, "title": {}{spoiler}", "seendate": "{}", "language": "{language}", "sourcecountry": "{country}" }}"#,
            json!(url),
            &title[..title.len() - 1],
            seendate(batch),
        );
        Article {
            url,
            batch,
            visible_at: batch,
            language: language.into(),
            country: country.into(),
            json,
        }
    }
}
