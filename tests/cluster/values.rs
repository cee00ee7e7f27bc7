use ferroflow_tests::helm::{documented_values, helm};
use serde_json::json;

use crate::namespace::Namespace;

/// Makes a kind of KEDA or the Prometheus Operator known, with no schema for its `spec`.
fn define_kind(namespace: &Namespace, group: &str, version: &str, kind: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    });
    namespace.feed("create -f -", &definition.to_string());
    namespace.kubectl(&format!("wait --for=condition=Established crd/{plural}.{group}"));
}

#[test]
fn the_api_server_accepts_each_documented_example() {
    let namespace = Namespace::create("examples");
    define_kind(&namespace, "keda.sh", "v1alpha1", "ScaledObject");
    define_kind(&namespace, "monitoring.coreos.com", "v1", "PodMonitor");
    define_kind(&namespace, "monitoring.coreos.com", "v1", "PrometheusRule");
    let examples = documented_values();
    for example in &examples {
        let objects = helm(&["template", "release"], &[&examples[0], example]).success();
        namespace
            .feed("create --dry-run=server --validate=strict --warnings-as-errors -f -", &objects);
    }
}
