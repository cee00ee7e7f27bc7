//! The endpoints that Data Flow, Kubernetes and Prometheus expect of a Spring Boot app.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::registry::Registry;
use serde_json::json;

use crate::VERSION;
use crate::health::Health;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(health: &Arc<Health>, registry: Registry, app: &str, stream: &str) -> Router {
    let probe = |passes: fn(&Health) -> bool| {
        let health = health.clone();
        get(async move || match passes(&health) {
            true => answer(StatusCode::OK, json!({"status": "UP"})),
            false => answer(StatusCode::SERVICE_UNAVAILABLE, json!({"status": "DOWN"})),
        })
    };
    let info = json!({"app": {"name": app, "version": VERSION}, "stream": {"name": stream}});
    let registry = Arc::new(registry);
    let scrape = async move || {
        let mut text = String::new();
        match prometheus_client::encoding::text::encode(&mut text, &registry) {
            Ok(()) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    Router::new()
        .route("/actuator/health", probe(Health::is_live))
        .route("/actuator/health/liveness", probe(Health::is_live))
        .route("/actuator/health/readiness", probe(Health::is_ready))
        .route("/actuator/info", get(async move || answer(StatusCode::OK, info)))
        .route("/actuator/prometheus", get(scrape))
}

pub fn answer(status: StatusCode, body: serde_json::Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
