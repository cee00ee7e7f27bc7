//! From a request's body to a payload.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use ferroflow_app::json;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use crate::Refusal;

const READ_LIMIT: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// The payload and its content type.
pub async fn read(head: &Parts, body: Body, limit: usize) -> Result<(Bytes, &str), Refusal> {
    let body = inflate(head, receive(body, limit).await?, limit)?;
    let declared = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_form = declared
        .and_then(|declared| declared.get(..FORM.len()))
        .is_some_and(|start| start.eq_ignore_ascii_case(FORM));
    Ok(match declared {
        _ if body.is_empty() => (fields(head.uri.query().unwrap_or_default().as_bytes()), JSON),
        None => (body, JSON),
        Some(declared) if !is_form => (body, declared),
        // `curl -d` calls anything a form.
        Some(_) if json::parse(&body).is_ok() => (body, JSON),
        Some(_) if has_form_syntax(&body) => (fields(&body), JSON),
        Some(_) => (body, "text/plain"),
    })
}

async fn receive(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large(limit));
    }
    match tokio::time::timeout(READ_LIMIT, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large(limit)),
        Ok(Err(error)) => {
            Err(Refusal::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")))
        }
        Err(_) => {
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body took more than 30 seconds"))
        }
    }
}

fn inflate(head: &Parts, body: Bytes, limit: usize) -> Result<Bytes, Refusal> {
    let encoding = head
        .headers
        .get(header::CONTENT_ENCODING)
        .map(|value| value.as_bytes().to_ascii_lowercase());
    match encoding.as_deref() {
        None | Some(b"identity") => Ok(body),
        Some(b"gzip" | b"x-gzip") => {
            let mut inflated = Vec::new();
            match flate2::bufread::MultiGzDecoder::new(&body[..])
                .take(limit as u64 + 1)
                .read_to_end(&mut inflated)
            {
                Ok(size) if size <= limit => Ok(inflated.into()),
                Ok(_) => Err(too_large(limit)),
                Err(error) => Err(Refusal::new(
                    StatusCode::BAD_REQUEST,
                    format!("the body is not gzip: {error}"),
                )),
            }
        }
        Some(_) => Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the only Content-Encoding taken is gzip",
        )),
    }
}

fn too_large(limit: usize) -> Refusal {
    Refusal::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("a body may be at most {limit} bytes (max-body-size)"),
    )
}

/// Whether a browser could have encoded this: it leaves no blank, quote or brace.
fn has_form_syntax(body: &[u8]) -> bool {
    let may_be_base64 = body.ends_with(b"=") && !body.contains(&b'&');
    !may_be_base64
        && body.iter().all(|byte| byte.is_ascii_graphic() && !b"\"{}<>".contains(byte))
        && body
            .split(|byte| *byte == b'&')
            .all(|pair| pair.get(1..).is_some_and(|rest| rest.contains(&b'=')))
}

/// A form or a query as Spring sends it: an object of arrays.
fn fields(encoded: &[u8]) -> Bytes {
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in form_urlencoded::parse(encoded) {
        fields.entry(name).or_default().push(value);
    }
    serde_json::json!(fields).to_string().into()
}
