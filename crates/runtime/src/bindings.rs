//! `/actuator/bindings`: shows an app's bindings, and pauses and resumes the one that feeds it.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferroflow_properties::Properties;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::actuator::answer;
use crate::halt::Result;
use crate::health::Health;
use crate::plan::{Destination, Input, Plan};

const MAX_BODY_BYTES: usize = 4096;
const BODY_LIMIT: Duration = Duration::from_secs(10);
const ADMIN_USER: &str = "spring.cloud.streamapp.security.admin-user";
const ADMIN_PASSWORD: &str = "spring.cloud.streamapp.security.admin-password";

/// The `Authorization` header of the admin that Data Flow names, if it names one.
pub fn admin_authorization(properties: &Properties) -> Result<Option<String>> {
    let credentials = properties.get(ADMIN_USER)?.zip(properties.get(ADMIN_PASSWORD)?);
    let credentials =
        credentials.filter(|(_, password)| !password.is_empty() && !password.starts_with("${"));
    Ok(credentials.map(|(user, password)| {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
    }))
}

struct Binding {
    name: &'static str,
    destination: String,
    group: Option<String>,
    /// An input is paused. So is a source's output, which then takes no messages.
    is_pausable: bool,
}

struct Endpoint {
    bindings: Vec<Binding>,
    authorization: Option<String>,
    health: Arc<Health>,
}

pub fn routes(plan: &Plan, health: &Arc<Health>) -> Router {
    let (mut bindings, flow) = (Vec::new(), &plan.flow);
    if let Input::Topics(input) = &plan.input {
        bindings.push(Binding {
            name: "input",
            destination: input.destination(),
            group: flow.names.group.clone(),
            is_pausable: true,
        });
    }
    if let Destination::Topic(output) = &flow.destination {
        bindings.push(Binding {
            name: "output",
            destination: output.topic.clone(),
            group: None,
            is_pausable: bindings.is_empty(),
        });
    }
    let endpoint = Endpoint {
        bindings,
        authorization: plan.outside.admin_authorization.clone(),
        health: health.clone(),
    };
    Router::new()
        .route(
            "/actuator/bindings",
            get(async |State(endpoint): State<Arc<Endpoint>>| endpoint.show(None)),
        )
        .route("/actuator/bindings/{name}", get(show).post(change))
        .with_state(Arc::new(endpoint))
}

async fn show(State(endpoint): State<Arc<Endpoint>>, Path(name): Path<String>) -> Response {
    endpoint.show(Some(&name))
}

async fn change(
    State(endpoint): State<Arc<Endpoint>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let refusal = |status, reason: &str| answer(status, json!({"error": reason}));
    let Some(expected) = &endpoint.authorization else {
        return refusal(
            StatusCode::FORBIDDEN,
            &format!("a change needs {ADMIN_USER} and {ADMIN_PASSWORD} to be set"),
        );
    };
    if !headers
        .get(AUTHORIZATION)
        .is_some_and(|given| given.as_bytes().ct_eq(expected.as_bytes()).into())
    {
        let refusal = refusal(StatusCode::UNAUTHORIZED, "a change needs the admin's credentials");
        return ([(WWW_AUTHENTICATE, "Basic realm=\"actuator\"")], refusal).into_response();
    }
    if !endpoint.bindings.iter().any(|binding| binding.name == name && binding.is_pausable) {
        return refusal(StatusCode::NOT_FOUND, "no binding of that name can be paused");
    }
    let body = tokio::time::timeout(BODY_LIMIT, to_bytes(body, MAX_BODY_BYTES)).await;
    let body = body.ok().and_then(Result::ok).unwrap_or_default();
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let is_paused = match request["state"].as_str().map(str::to_ascii_uppercase).as_deref() {
        Some("PAUSED" | "STOPPED") => true,
        Some("RESUMED" | "STARTED") => false,
        _ => {
            return refusal(
                StatusCode::BAD_REQUEST,
                r#"send {"state":"PAUSED"} or {"state":"RESUMED"}"#,
            );
        }
    };
    tracing::info!("the binding {name} is {}", if is_paused { "paused" } else { "resumed" });
    endpoint.health.set_paused(is_paused);
    StatusCode::NO_CONTENT.into_response()
}

impl Endpoint {
    fn show(&self, only: Option<&str>) -> Response {
        let describe = |binding: &Binding| {
            let is_paused = binding.is_pausable && self.health.is_paused();
            json!({
                "bindingName": binding.name,
                "name": binding.destination,
                "group": binding.group,
                "pausable": binding.is_pausable,
                "paused": is_paused,
                "state": if is_paused { "paused" } else { "running" },
                "input": binding.name == "input",
                "binderName": "kafka",
                "binderType": "kafka",
            })
        };
        let shown =
            self.bindings.iter().filter(|binding| only.is_none_or(|name| name == binding.name));
        answer(StatusCode::OK, shown.map(describe).collect())
    }
}
