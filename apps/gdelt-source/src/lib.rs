//! Polls the GDELT DOC API, and emits each reply's articles as one JSON array.

mod poll;
mod replay;
mod reply;

use std::path::PathBuf;
use std::time::Duration;

use ferroflow_app::{
    App, Build, CONTENT_TYPE, Error, HeadersBuf, Inlet, Message, Refused, Result, Running, Source,
    value,
};
use poll::Poller;
use reqwest::Url;

pub const APP: App = App::source::<Gdelt>(
    &["gdelt", "gdelt-article-feed-source"],
    &["gdelt"],
    "Polls the GDELT Project for news articles.",
);

#[derive(clap::Args)]
struct Options {
    /// What to search for, in the query language of the GDELT DOC API.
    #[arg(long)]
    query: Option<String>,

    /// The pause between polls. A bare number is seconds.
    #[arg(long, default_value = "5m", value_parser = value::duration_in_seconds)]
    trigger_delay: Duration,

    /// The address of the API.
    #[arg(long, default_value = "https://api.gdeltproject.org/api/v2/doc/doc")]
    url: Url,

    /// A file, or a folder of files, of saved replies or bare arrays. They are emitted in name
    /// order, repeats included, in place of polling, and the source then ends.
    #[arg(long)]
    replay: Option<PathBuf>,
}

enum Gdelt {
    Live(Poller),
    Replay(Vec<PathBuf>),
}

impl Build for Gdelt {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        match (options.replay, options.query.filter(|query| !query.trim().is_empty())) {
            (Some(path), _) => replay::list(&path).map(Self::Replay),
            (None, Some(query)) => {
                Poller::new(options.url, query, options.trigger_delay).map(Self::Live)
            }
            (None, None) => Err(Error::fatal("give a `query`, or saved replies to `replay`")),
        }
    }
}

impl Source for Gdelt {
    fn start(self: Box<Self>, inlet: Inlet) -> Running {
        Running::Task(match *self {
            Self::Live(poller) => Box::pin(poller.run(inlet)),
            Self::Replay(files) => Box::pin(replay::run(files, inlet)),
        })
    }
}

async fn emit(articles: &[u8], inlet: &Inlet) -> Result<()> {
    let headers = HeadersBuf::of_texts(&[(CONTENT_TYPE, "application/json")]);
    match inlet.send(Message { headers: headers.as_headers(), ..Message::new(articles) }).await {
        Ok(()) | Err(Refused::Closed) => Ok(()),
        Err(unfit) => Err(Error::fatal(unfit)),
    }
}
