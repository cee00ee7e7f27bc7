//! From a request's headers to a message's.

use axum::http::request::Parts;
use axum::http::{HeaderName, header};
use ferroflow_app::{CONTENT_TYPE, Declarations, Error, Headers, HeadersBuf, JavaType, Result};
use regex::{Regex, RegexBuilder};
use serde_json::Value;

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
            HeaderName::from_static("spring_json_header_types"),
        ]);
        Ok(Self { wanted, withheld })
    }

    pub fn map(&self, head: &Parts, content_type: &str, size: usize) -> HeadersBuf {
        let host = head
            .headers
            .get(header::HOST)
            .and_then(|host| host.to_str().ok())
            .unwrap_or("localhost");
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let mut mapped: Vec<(&str, JavaType, Value)> = vec![
            (CONTENT_TYPE, JavaType::String, content_type.into()),
            ("http_requestMethod", JavaType::String, head.method.as_str().into()),
            ("http_requestUrl", JavaType::String, format!("http://{host}{path}").into()),
        ];
        for name in head
            .headers
            .keys()
            .filter(|name| self.wanted.is_match(name.as_str()) && !self.withheld.contains(name))
        {
            let values = head.headers.get_all(name).iter();
            let mut values: Vec<Value> =
                values.map(|value| String::from_utf8_lossy(value.as_bytes()).into()).collect();
            mapped.push(match values.len() {
                _ if name == header::CONTENT_LENGTH => (name.as_str(), JavaType::Long, size.into()),
                1 => (name.as_str(), JavaType::String, values.swap_remove(0)),
                _ => (name.as_str(), JavaType::List, values.into()),
            });
        }
        let mut headers = HeadersBuf::default();
        Declarations::new(mapped.iter().map(|(name, java, _)| (*name, *java)))
            .inherit(Headers::default(), &mut headers);
        mapped
            .iter()
            .for_each(|(name, _, value)| headers.push_bytes(name, value.to_string().as_bytes()));
        headers
    }
}
