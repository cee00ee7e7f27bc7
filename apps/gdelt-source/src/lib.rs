//! Follows the GDELT DOC API, and emits its articles as JSON arrays, each article once.

mod api;
mod article;
mod cursor;
mod dig;
mod options;
mod poll;
mod query;
mod repair;
mod replay;
mod reply;
mod report;
mod walk;

use std::path::PathBuf;

use ferroflow_app::{
    App, Batch, Build, CONTENT_TYPE, Error, HeadersBuf, Inlet, Message, Millis, Result, Running,
    Source,
};
use options::Options;
use poll::Follower;

pub const APP: App = App::source::<Gdelt>(
    &["gdelt", "gdelt-article-feed-source"],
    &["gdelt"],
    "Polls the GDELT Project for news articles.",
);

const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;
/// All articles of one crawl share a `seendate`, and crawls are this far apart.
const BATCH: Millis = 15 * MINUTE;

enum Gdelt {
    Follow(Box<Follower>),
    Replay(Vec<PathBuf>),
}

impl Build for Gdelt {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        match (&options.replay, &options.query) {
            (Some(_), _) if options.start.or(options.end).is_some() => {
                Err(Error::fatal("`replay` emits whole files, so it takes no `start` or `end`"))
            }
            (Some(path), _) => replay::list(path).map(Self::Replay),
            (None, Some(query)) => Ok(Self::Follow(Follower::new(query, &options)?.into())),
            (None, None) => Err(Error::fatal("give a `query`, or saved replies to `replay`")),
        }
    }
}

impl Source for Gdelt {
    fn cursor_name(&self) -> Option<String> {
        match self {
            Self::Follow(follower) => Some(follower.wanted.cursor_name()),
            Self::Replay(_) => None,
        }
    }

    fn start(self: Box<Self>, inlet: Inlet) -> Running {
        match *self {
            Self::Follow(follower) => Running::Poller(follower),
            Self::Replay(files) => Running::Task(Box::pin(replay::run(files, inlet))),
        }
    }
}

fn push_array(array: &[u8], messages: &mut Batch) {
    let headers = HeadersBuf::of_texts(&[(CONTENT_TYPE, "application/json")]);
    messages.push(Message { headers: headers.as_headers(), ..Message::new(array) });
}

fn format_time(time: Millis, format: &str) -> String {
    jiff::Timestamp::from_millisecond(time).unwrap_or_default().strftime(format).to_string()
}
