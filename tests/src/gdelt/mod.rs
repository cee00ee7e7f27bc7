//! A mock of the GDELT DOC API, with the faults that the real one is known for.

mod articles;
mod search;

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

pub use articles::{Article, Newsroom, recorded_articles};
pub use search::Search;

use crate::now_millis;

pub const MINUTE: i64 = 60_000;
pub const BATCH: i64 = 15 * MINUTE;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

const SLOW_DOWN: &str = "Please limit requests to one every 5 seconds or contact us.";
/// Every way in which the API turns down a good request.
pub const REFUSALS: [(u16, &str); 6] = [
    (429, SLOW_DOWN),
    (200, SLOW_DOWN),
    (200, "\n<!DOCTYPE html><html>busy</html>"),
    (200, ""),
    (503, "Service Unavailable"),
    (200, "{}"),
];

pub struct Request {
    pub url: String,
    pub user_agent: String,
    pub at: Instant,
}

pub struct Index {
    articles: Vec<Article>,
    /// `None` is the real clock.
    pub now: Option<i64>,
    /// Replies that are given first, whatever is asked.
    pub script: VecDeque<(u16, String)>,
    pub refused_share: f64,
    /// Whether a batch comes in the same order from either end.
    pub keeps_batch_order: bool,
    pub requests: Vec<Request>,
    random: fastrand::Rng,
}

pub struct Gdelt {
    pub url: String,
    index: Arc<Mutex<Index>>,
}

impl Gdelt {
    pub fn serve(articles: Vec<Article>) -> Self {
        Self::serve_on([127, 0, 0, 1].into(), articles)
    }

    pub fn serve_on(ip: IpAddr, articles: Vec<Article>) -> Self {
        let listener = std::net::TcpListener::bind((ip, 0)).unwrap();
        // Or each reply would wait 40 ms for the acknowledgement of its head.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true).unwrap();
        let server = tiny_http::Server::from_listener(listener, None).unwrap();
        let index = Arc::new(Mutex::new(Index {
            articles: Vec::new(),
            now: None,
            script: VecDeque::new(),
            refused_share: 0.0,
            keeps_batch_order: false,
            requests: Vec::new(),
            random: fastrand::Rng::with_seed(1),
        }));
        let gdelt =
            Self { url: format!("http://{}/doc", server.server_addr()), index: index.clone() };
        gdelt.index().publish(articles);
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let agent =
                    request.headers().iter().find(|header| header.field.equiv("user-agent"));
                let user_agent = agent.map(|header| header.value.to_string()).unwrap_or_default();
                let asked = Request { url: request.url().into(), user_agent, at: Instant::now() };
                let (status, body) = index.lock().unwrap().answer(asked);
                request
                    .respond(tiny_http::Response::from_string(body).with_status_code(status))
                    .ok();
            }
        });
        gdelt
    }

    /// Requests wait for as long as this is held.
    pub fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap()
    }
}

impl Index {
    pub fn publish(&mut self, articles: Vec<Article>) {
        self.articles.extend(articles);
        self.articles.sort_by_key(|article| article.batch);
    }

    pub fn articles(&self) -> &[Article] {
        &self.articles
    }

    fn answer(&mut self, request: Request) -> (u16, String) {
        let now = self.now.unwrap_or_else(now_millis);
        let (search, is_anonymous) =
            (Search::parse(&request.url, now), request.user_agent.is_empty());
        self.requests.push(request);
        if let Some(scripted) = self.script.pop_front() {
            return scripted;
        }
        let (status, text) = match search {
            _ if is_anonymous => REFUSALS[0],
            _ if self.random.f64() < self.refused_share => self.random.choice(REFUSALS).unwrap(),
            Err(rejection) => (200, rejection),
            Ok(search) => return (200, search.reply(&self.articles, now, self.keeps_batch_order)),
        };
        (status, text.into())
    }
}

pub fn format_time(time: i64, format: &str) -> String {
    jiff::Timestamp::from_millisecond(time).unwrap().strftime(format).to_string()
}
