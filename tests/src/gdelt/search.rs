//! How the API reads a request, and what it finds.

use std::collections::BTreeMap;

use super::{Article, BATCH, DAY, HOUR, MINUTE};

pub struct Search {
    pub query: String,
    start: i64,
    end: i64,
    sort: String,
    limit: usize,
}

impl Search {
    /// The error is the API's own sentence.
    pub fn parse(url: &str, now: i64) -> Result<Self, &'static str> {
        let query = url.split_once('?').unwrap().1;
        let given = BTreeMap::from_iter(form_urlencoded::parse(query.as_bytes()).into_owned());
        assert_eq!((&*given["mode"], &*given["format"]), ("ArtList", "json"));
        let time = |name: &str| {
            let time = jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", given.get(name)?).unwrap();
            Some(jiff::tz::Offset::UTC.to_timestamp(time).unwrap().as_millisecond())
        };
        let search = Self {
            query: given["query"].clone(),
            start: time("startdatetime").unwrap_or(now - 90 * DAY),
            end: time("enddatetime").unwrap_or(now),
            sort: given.get("sort").cloned().unwrap_or_default(),
            limit: given.get("maxrecords").map_or(75, |limit| limit.parse().unwrap()),
        };
        match search {
            Self { limit: 251.., .. } => Err("A maximum of 250 records can be returned."),
            Self { start, end, .. } if end - start < 31 * MINUTE => Err("Timespan is too short."),
            _ if search.query.len() > 1000 => Err("Your query was too short or too long."),
            _ if search.query.split(' ').any(|word| word == "the") => {
                Err("One or more of your keywords were too short, too long or too common: (the)")
            }
            _ => Ok(search),
        }
    }

    pub(super) fn reply(&self, articles: &[Article], now: i64, keeps_batch_order: bool) -> String {
        let overshoot = match self.end - self.start {
            ..=DAY => BATCH,
            span if span <= 7 * DAY => HOUR,
            _ => DAY,
        };
        let window = articles.partition_point(|article| article.batch < self.start)
            ..articles.partition_point(|article| article.batch <= self.end + overshoot);
        let is_found = |article: &&Article| {
            article.visible_at <= now && self.query.split(' ').all(|term| matches(term, article))
        };
        let mut found = Vec::from_iter(articles[window].iter().filter(is_found));
        match &*self.sort {
            "DateAsc" => {}
            "DateDesc" if keeps_batch_order => found.sort_by_key(|article| -article.batch),
            "DateDesc" => found.reverse(),
            _ => fastrand::Rng::with_seed(now as u64).shuffle(&mut found),
        }
        match Vec::from_iter(found.iter().take(self.limit).map(|article| &*article.json)) {
            page if page.is_empty() => "{}".into(),
            page => format!(r#"{{"articles": [ {} ] }}"#, page.join(", ")),
        }
    }
}

/// Every article matches every keyword.
fn matches(term: &str, article: &Article) -> bool {
    let (term, is_negated) = term.strip_prefix('-').map_or((term, false), |term| (term, true));
    let (field, value) = match term.split_once(':') {
        Some(("sourcelang", value)) => (&article.language, value),
        Some(("sourcecountry", value)) => (&article.country, value),
        _ => return true,
    };
    field.replace(' ', "").eq_ignore_ascii_case(value) != is_negated
}
