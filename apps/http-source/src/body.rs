//! From a request's body to a payload.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use ferroflow_app::json;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Refusal;

const READ_LIMIT: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// All requests' bodies together, or twice the largest if that is more.
const ROOM_BYTES: usize = 64 << 20;

pub struct Bodies {
    limit: usize,
    room: Semaphore,
}

pub struct Payload<'a> {
    pub bytes: Vec<u8>,
    pub content_type: &'a str,
    _room: SemaphorePermit<'a>,
}

impl Bodies {
    pub fn new(limit: usize) -> Self {
        Self { limit, room: Semaphore::new(ROOM_BYTES.max(2 * limit)) }
    }

    pub async fn read<'a>(&'a self, head: &'a Parts, body: Body) -> Result<Payload<'a>, Refusal> {
        let (mut room, too_slow) = (self.take_room(0)?, "the body took more than 30 seconds");
        let received = tokio::time::timeout(READ_LIMIT, self.receive(body, &mut room)).await;
        let body = received.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, too_slow))??;
        let (bytes, content_type) = interpret(head, inflate(head, body, self.limit)?);
        room.merge(self.take_room(bytes.len().saturating_sub(room.num_permits()))?);
        Ok(Payload { bytes, content_type, _room: room })
    }

    /// Takes room as the bytes arrive, so that a slow client holds no more than it has sent.
    async fn receive<'a>(
        &'a self,
        mut body: Body,
        room: &mut SemaphorePermit<'a>,
    ) -> Result<Vec<u8>, Refusal> {
        let mut bytes = Vec::new();
        while bytes.len() as u64 + body.size_hint().lower() <= self.limit as u64 {
            let frame = body.frame().await.transpose().map_err(|error| {
                Refusal::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}"))
            })?;
            let Some(frame) = frame else { return Ok(bytes) };
            let data = frame.into_data().unwrap_or_default();
            room.merge(self.take_room(data.len())?);
            bytes.extend_from_slice(&data);
        }
        Err(too_large(self.limit))
    }

    fn take_room(&self, bytes: usize) -> Result<SemaphorePermit<'_>, Refusal> {
        let room = self.room.try_acquire_many(bytes.try_into().unwrap_or(u32::MAX));
        room.map_err(|_| Refusal::unavailable("too many large bodies are under way; send it again"))
    }
}

/// The payload and its content type.
fn interpret(head: &Parts, body: Vec<u8>) -> (Vec<u8>, &str) {
    let declared = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_form = declared
        .and_then(|declared| declared.get(..FORM.len()))
        .is_some_and(|start| start.eq_ignore_ascii_case(FORM));
    match declared {
        _ if body.is_empty() => (fields(head.uri.query().unwrap_or_default().as_bytes()), JSON),
        None => (body, JSON),
        Some(declared) if !is_form => (body, declared),
        // `curl -d` calls anything a form.
        Some(_) if json::parse(&body).is_ok() => (body, JSON),
        Some(_) if has_form_syntax(&body) => (fields(&body), JSON),
        Some(_) => (body, "text/plain"),
    }
}

fn inflate(head: &Parts, body: Vec<u8>, limit: usize) -> Result<Vec<u8>, Refusal> {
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
                Ok(size) if size <= limit => Ok(inflated),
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
fn fields(encoded: &[u8]) -> Vec<u8> {
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in form_urlencoded::parse(encoded) {
        fields.entry(name).or_default().push(value);
    }
    serde_json::json!(fields).to_string().into()
}
