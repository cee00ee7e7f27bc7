//! What the source needs to know of an article.

use ferroflow_app::{Digest, Millis, Value, json};

use crate::HOUR;

/// Tells an article from the few thousand others that a cursor covers.
pub type Id = i64;

#[derive(Clone, Default)]
pub struct Article {
    pub json: Vec<u8>,
    pub id: Id,
    /// `None` if its `seendate` is missing, unreadable or far in the future.
    pub batch: Option<Millis>,
    pub language: String,
    pub country: String,
}

impl Article {
    pub fn all_of(array: &[u8], now: Millis) -> Result<Vec<Self>, json::Error> {
        Ok(json::array_elements(array)?.iter().map(|element| Self::of(element, now)).collect())
    }

    fn of(element: &Value<'_>, now: Millis) -> Self {
        let json = match element {
            Value::Json(_) => element.to_payload().unwrap_or_default().into_owned(),
            other => other.to_json().into(),
        };
        let (mut article, mut digest) = (Self::default(), None);
        // What is no object is passed on all the same, and becomes a dead letter downstream.
        json::members(&json, |member| {
            let text = member.value.as_str().unwrap_or_default();
            match &*member.name {
                "url" if !text.is_empty() => digest = Some(Digest::of(text.as_bytes())),
                "seendate" => {
                    let time = text.parse().map(jiff::Timestamp::as_millisecond);
                    article.batch = time.ok().filter(|time| *time <= now + HOUR);
                }
                "language" => article.language = text.into(),
                "sourcecountry" => article.country = text.into(),
                _ => {}
            }
        })
        .ok();
        let digest = digest.unwrap_or_else(|| Digest::of(&json));
        Self { id: u128::from_be_bytes(digest.0) as Id, json, ..article }
    }
}

pub fn newest<'a>(page: impl IntoIterator<Item = &'a Article>) -> Option<Millis> {
    page.into_iter().filter_map(|article| article.batch).max()
}
