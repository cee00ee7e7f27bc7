//! A stand-in for the GDELT API.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::broker::node_ip;

const REPLY_SIZE: usize = 250;
/// So each article is in five replies.
const NEW_IN_EACH_REPLY: usize = 50;

#[derive(Default)]
pub struct News {
    pub published: usize,
    pub is_paused: bool,
    pub queries: BTreeSet<String>,
}

pub struct Feed {
    pub url: String,
    pub news: Arc<Mutex<News>>,
}

pub fn article_url(number: usize) -> String {
    format!("https://news.example/{number}")
}

impl Feed {
    pub fn serve() -> Self {
        let server = tiny_http::Server::http((node_ip(), 0)).unwrap();
        let feed = Self { url: format!("http://{}/", server.server_addr()), news: Arc::default() };
        let news = feed.news.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let reply = news.lock().unwrap().reply(request.url());
                request.respond(tiny_http::Response::from_string(reply)).ok();
            }
        });
        feed
    }
}

impl News {
    fn reply(&mut self, url: &str) -> String {
        let mut parameters = form_urlencoded::parse(url.split_once('?').unwrap().1.as_bytes());
        self.queries.insert(parameters.find(|(name, _)| name == "query").unwrap().1.into());
        if !self.is_paused {
            self.published += NEW_IN_EACH_REPLY;
        }
        let newest = (0..self.published).rev().take(REPLY_SIZE);
        let articles = newest.map(|number| json!({"url": article_url(number), "title": "News"}));
        json!({"articles": Vec::from_iter(articles)}).to_string()
    }
}
