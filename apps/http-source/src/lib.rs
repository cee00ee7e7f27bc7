//! Takes messages over HTTP, and answers 202 only once they are safe.

mod access;
mod body;
mod headers;
mod options;

use std::sync::Arc;
use std::time::Duration;

use access::Access;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use body::Bodies;
use ferroflow_app::{App, Build, Inlet, Message, Refused, Result, Running, Source};
use headers::HeaderMapper;
use options::Options;

pub const APP: App =
    App::source::<Http>(&["http"], &["http", "http.supplier"], "Takes messages over HTTP.");

struct Http {
    access: Access,
    mapper: HeaderMapper,
    bodies: Bodies,
    timeout: Duration,
}

impl Build for Http {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        let Options { max_body_size, timeout, .. } = options;
        Ok(Self {
            access: Access::new(&options)?,
            mapper: HeaderMapper::new(&options)?,
            bodies: Bodies::new(max_body_size),
            timeout,
        })
    }
}

impl Source for Http {
    fn answers_requests(&self) -> bool {
        true
    }

    fn authenticates(&self) -> bool {
        self.access.token.is_some()
    }

    fn start(self: Box<Self>, inlet: Inlet) -> Running {
        let cors = self.access.cors.clone();
        Running::Server(
            Router::new().fallback(receive).layer(cors).with_state(Arc::new((*self, inlet))),
        )
    }
}

async fn receive(
    State(shared): State<Arc<(Http, Inlet)>>,
    request: Request,
) -> Result<StatusCode, Refusal> {
    let ((http, inlet), (head, body)) = (&*shared, request.into_parts());
    http.access.check(&head)?;
    if head.method != Method::POST && head.method != Method::GET {
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "use POST")
            .with(header::ALLOW, "GET, POST"));
    }
    let payload = http.bodies.read(&head, body).await?;
    let headers = http.mapper.map(&head, payload.content_type, payload.bytes.len());
    let sending =
        inlet.send(Message { headers: headers.as_headers(), ..Message::new(&payload.bytes) });
    match tokio::time::timeout(http.timeout, sending).await {
        Ok(Ok(())) => Ok(StatusCode::ACCEPTED),
        Ok(Err(Refused::Unfit(reason))) => Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason)),
        Ok(Err(Refused::Closed)) => {
            Err(Refusal::unavailable("the stream is shutting down; send the message again"))
        }
        Err(_) => Err(Refusal::unavailable("the message is not known to be safe; send it again")),
    }
}

/// An answer other than 202, with its reason as the body.
struct Refusal {
    status: StatusCode,
    reason: String,
    header: Option<[(HeaderName, &'static str); 1]>,
}

impl Refusal {
    fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), header: None }
    }

    fn unavailable(reason: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason).with(header::RETRY_AFTER, "1")
    }

    fn with(self, name: HeaderName, value: &'static str) -> Self {
        Self { header: Some([(name, value)]), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, self.header, self.reason + "\n").into_response()
    }
}
