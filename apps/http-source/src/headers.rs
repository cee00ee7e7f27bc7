//! From a request's headers to a message's.

use std::sync::{Mutex, PoisonError};

use axum::http::request::Parts;
use axum::http::{HeaderName, header};
use ferroflow_app::{
    CONTENT_TYPE, Declarations, Error, Headers, HeadersBuf, JavaType, Result, TYPES_HEADER,
};
use regex::{Regex, RegexBuilder};

use crate::options::Options;

/// What Spring means by HTTP_REQUEST_HEADERS, less the credentials.
const STANDARD: &str = "accept|accept-(charset|encoding|language|ranges)|cache-control|connection|content-length\
    |date|expect|from|host|if-(match|modified-since|none-match|range|unmodified-since)|max-forwards|pragma|range\
    |referer|te|upgrade|user-agent|via|warning";
const CREDENTIALS: [HeaderName; 3] =
    [header::AUTHORIZATION, header::COOKIE, header::PROXY_AUTHORIZATION];

pub struct HeaderMapper {
    wanted: Regex,
    /// Left out although a pattern matches them.
    withheld: Vec<HeaderName>,
    /// Those of the last request, which the next one seldom differs from.
    declarations: Mutex<Declarations>,
}

impl HeaderMapper {
    pub fn new(options: &Options) -> Result<Self> {
        let patterns = || options.mapped_request_headers.iter().map(|pattern| pattern.trim());
        let alternative = |pattern: &str| match pattern {
            "HTTP_REQUEST_HEADERS" => STANDARD.into(),
            glob => regex::escape(glob).replace(r"\*", ".*"),
        };
        let wanted = format!("^({})$", Vec::from_iter(patterns().map(alternative)).join("|"));
        let wanted =
            RegexBuilder::new(&wanted).case_insensitive(true).build().map_err(Error::fatal)?;

        let is_named = |name: &HeaderName| {
            patterns().any(|pattern| pattern.eq_ignore_ascii_case(name.as_str()))
        };
        let mut withheld = Vec::from_iter(CREDENTIALS.into_iter().filter(|name| !is_named(name)));
        withheld.extend(options.bearer_token.as_ref().map(|_| header::AUTHORIZATION));
        // The first two describe the body as it came; a client must not write the third.
        withheld.extend([
            header::CONTENT_TYPE,
            header::CONTENT_ENCODING,
            HeaderName::from_static(TYPES_HEADER),
        ]);
        Ok(Self { wanted, withheld, declarations: Declarations::new([]).into() })
    }

    pub fn map(&self, head: &Parts, content_type: &str, size: usize) -> HeadersBuf {
        let host = head
            .headers
            .get(header::HOST)
            .and_then(|host| host.to_str().ok())
            .unwrap_or("localhost");
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let is_mapped = |name: &&HeaderName| {
            self.wanted.is_match(name.as_str()) && !self.withheld.contains(name)
        };
        let typed = |name| match head.headers.get_all(name).iter().count() {
            _ if name == header::CONTENT_LENGTH => (name, JavaType::Long),
            1 => (name, JavaType::String),
            _ => (name, JavaType::List),
        };
        let mapped = Vec::from_iter(head.headers.keys().filter(is_mapped).map(typed));
        let url = ["http://", host, path].concat();
        let own = [
            (CONTENT_TYPE, content_type),
            ("http_requestMethod", head.method.as_str()),
            ("http_requestUrl", &url),
        ];

        let mut headers = HeadersBuf::with_capacity(1024);
        let mut declarations = self.declarations.lock().unwrap_or_else(PoisonError::into_inner);
        let types = own.iter().map(|(name, _)| (*name, JavaType::String));
        declarations
            .redeclare(types.chain(mapped.iter().map(|(name, java)| (name.as_str(), *java))));
        declarations.inherit(Headers::default(), &mut headers);
        own.iter().for_each(|(name, text)| headers.push_text(name, text));
        for (name, java) in mapped {
            let values = head.headers.get_all(name).into_iter();
            let texts = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
            match java {
                JavaType::Long => headers.push_json(name.as_str(), &size),
                JavaType::List => headers.push_json(name.as_str(), &Vec::from_iter(texts)),
                _ => texts.for_each(|text| headers.push_text(name.as_str(), &text)),
            }
        }
        headers
    }
}
