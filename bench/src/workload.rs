//! The records, which follow from a seed and their number alone.

use std::sync::LazyLock;

use fastrand::Rng;

const SEED: u64 = 2026;
/// A repeat follows its first copy within this many records.
const REPEAT_REACH: usize = 500;
const WORDS: [&str; 8] =
    ["climate", "council", "harvest", "über", "sea", "vote", "record", "drought"];

/// Each as JSON, without its URL.
pub static RECORDED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let without_url = |mut article: serde_json::Value| {
        article.as_object_mut().unwrap().remove("url");
        article.to_string()
    };
    ferroflow_tests::gdelt::recorded_articles().into_iter().map(without_url).collect()
});

#[derive(Clone, Copy)]
pub struct Workload {
    pub record_size: usize,
    pub partitions: i32,
    pub repeat_percent: usize,
    /// Whether the articles are recorded ones, whatever their size.
    pub is_recorded: bool,
}

impl Workload {
    pub const USUAL: Self =
        Self { record_size: 500, partitions: 12, repeat_percent: 10, is_recorded: false };
    /// How an article begins unless it repeats an earlier URL. Only the floor may use this.
    pub const FIRST_COPY: &str = r#"{"c":0"#;

    /// The number of the first record with record `n`'s URL.
    pub fn original(self, n: usize) -> usize {
        let place = n % REPEAT_REACH;
        let firsts = REPEAT_REACH * (100 - self.repeat_percent) / 100;
        if place < firsts { n } else { n - place + random(n).usize(..firsts) }
    }

    /// A reading from 0 to 23.9.
    pub fn value(n: usize) -> f64 {
        f64::from(random(n).u8(..240)) / 10.0
    }

    /// An article of exactly `record_size` bytes.
    pub fn article(self, n: usize) -> String {
        let (original, value, mut random) = (self.original(n), Self::value(n), random(n));
        let copy = u8::from(original != n);
        let mut article = format!(
            r#"{{"c":{copy},"n":{n},"url":"https://news.example/{original}","value":"{value:.1}""#
        );
        if self.is_recorded {
            return format!("{article},{}", &RECORDED[n % RECORDED.len()][1..]);
        }
        if self.record_size >= 400 {
            article += &format!(
                r#","url_mobile":"","seendate":"20260310T081500Z","socialimage":"https://images.example/2026/03/{:032x}.jpg","domain":"news.example","language":"English","sourcecountry":"United Kingdom""#,
                random.u128(..)
            );
        }
        article += r#","title":""#;
        while article.len() + 12 < self.record_size {
            article.extend([WORDS[random.usize(..WORDS.len())], " "]);
        }
        let padding = ".".repeat(self.record_size - 2 - article.len());
        article + &padding + "\"}"
    }

    /// An input of the splitter: the articles from `n` on.
    pub fn array(self, n: usize) -> String {
        format!(
            "[{}]",
            Vec::from_iter((n..n + self.array_length()).map(|n| self.article(n))).join(",")
        )
    }

    /// How many articles an input of the splitter has.
    pub fn array_length(self) -> usize {
        (500_000 / self.record_size).min(50)
    }
}

fn random(n: usize) -> Rng {
    Rng::with_seed(Rng::with_seed(SEED ^ n as u64).u64(..))
}
