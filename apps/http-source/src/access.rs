//! Who may post, and where.

use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use ferroflow_app::{Error, Result};
use regex::Regex;
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::Refusal;
use crate::options::Options;

pub struct Access {
    path: Regex,
    pub token: Option<String>,
    /// `None` is any.
    origins: Option<Vec<HeaderValue>>,
    pub cors: CorsLayer,
}

impl Access {
    pub fn new(options: &Options) -> Result<Self> {
        let origins: Option<Vec<HeaderValue>> =
            listed("cors.allowed-origins", &options.allowed_origins)?;
        let headers: Option<Vec<HeaderName>> =
            listed("cors.allowed-headers", &options.allowed_headers)?;
        if options.allow_credentials && origins.is_none() {
            return Err(Error::fatal(
                "cors.allow-credentials needs a list of cors.allowed-origins, not `*`",
            ));
        }
        if options
            .bearer_token
            .as_ref()
            .is_some_and(|token| token.is_empty() || token.starts_with("${"))
        {
            return Err(Error::fatal(
                "bearer-token is empty, or is a placeholder that nothing fills",
            ));
        }
        let cors = CorsLayer::new()
            .allow_methods([Method::GET, Method::POST])
            .allow_origin(origins.clone().map_or(AllowOrigin::any(), AllowOrigin::list))
            .allow_headers(headers.map_or(AllowHeaders::mirror_request(), AllowHeaders::list))
            .allow_credentials(options.allow_credentials)
            .max_age(Duration::from_secs(1800));
        Ok(Self {
            path: path_regex(&options.path_pattern)?,
            token: options.bearer_token.clone(),
            origins,
            cors,
        })
    }

    pub fn check(&self, head: &Parts) -> Result<(), Refusal> {
        // A probe at a mistyped path must not become a message.
        if !self.path.is_match(head.uri.path()) || head.uri.path().starts_with("/actuator/") {
            return Err(Refusal::new(StatusCode::NOT_FOUND, "no messages are taken at this path"));
        }
        // CORS headers only keep a page from reading the answer; its post would still count.
        if let (Some(allowed), Some(origin)) = (&self.origins, head.headers.get(header::ORIGIN))
            && !allowed.contains(origin)
        {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "this origin is not allowed"));
        }
        let Some(token) = &self.token else { return Ok(()) };
        let given = head
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.as_bytes().split_at_checked(7));
        if given.is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case(b"bearer ") && given.ct_eq(token.as_bytes()).into()
        }) {
            return Ok(());
        }
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "a valid bearer token is needed")
            .with(header::WWW_AUTHENTICATE, "Bearer"))
    }
}

/// `None` if the list allows anything.
fn listed<T: std::str::FromStr>(option: &str, items: &[String]) -> Result<Option<Vec<T>>> {
    let parse = |item: &String| {
        item.trim()
            .trim_end_matches('/')
            .parse()
            .map_err(|_| Error::fatal(format!("{option} cannot hold {item:?}")))
    };
    (!items.iter().any(|item| item.trim() == "*"))
        .then(|| items.iter().map(parse).collect())
        .transpose()
}

fn path_regex(pattern: &str) -> Result<Regex> {
    let segment = |segment: &str| match segment.strip_circumfix('{', '}') {
        _ if segment == "**" => "(/.*)?".into(),
        Some(variable) => match variable.split_once(':') {
            Some((_, regex)) => format!("/(?:{regex})"),
            None if variable.starts_with('*') => "(/.*)?".into(),
            None => "/[^/]+".into(),
        },
        None => {
            format!("/{}", regex::escape(segment).replace(r"\*", "[^/]*").replace(r"\?", "[^/]"))
        }
    };
    let segments: String =
        pattern.strip_prefix('/').unwrap_or(pattern).split('/').map(segment).collect();
    Regex::new(&format!("^{segments}$")).map_err(|_| {
        Error::fatal(format!("path-pattern {pattern:?} holds a bad regular expression"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_patterns_match_as_in_spring() {
        for (pattern, matching, others) in [
            ("/", &["/"][..], &["/a"][..]),
            ("in", &["/in"], &["/", "/inn", "/in/a"]),
            ("/in/*.json", &["/in/a.json"], &["/in/a/b.json", "/in/axjson"]),
            ("/in/**", &["/in", "/in/", "/in/a/b"], &["/inn"]),
            ("/{site}/x/{id:\\d+}", &["/a/x/12"], &["//x/1", "/a/x/b"]),
        ] {
            let regex = path_regex(pattern).unwrap();
            assert!(matching.iter().all(|path| regex.is_match(path)), "{pattern}");
            assert!(!others.iter().any(|path| regex.is_match(path)), "{pattern}");
        }
    }
}
