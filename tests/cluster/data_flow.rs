use ferroflow_runtime::VERSION;
use serde_json::json;

use crate::broker::node_ip;
use crate::namespace::Namespace;
use crate::stand_in::StandIn;

#[test]
fn the_hook_registers_and_deploys_at_an_install_and_an_upgrade() {
    let (namespace, server) = (Namespace::create("hook"), StandIn::start_on(&node_ip()));
    namespace.create_secret("login", json!({"token": "t0ken"}));
    for name in ["first", "second"] {
        let values = json!({"dataflow": {
            "server": server.url,
            "credentials": {"token": {"name": "login", "key": "token"}},
            "streams": {"s": {"definition": format!("http | log --name={name}")}},
        }});
        namespace.release(&[&values.to_string()]);

        let state = server.state();
        let image = format!("docker:localhost/ferroflow/log-sink:{VERSION}");
        assert_eq!(state.default_uri("sink.log"), image);
        assert!(state.streams["s"].deployed.as_ref().unwrap().values().any(|value| value == name));
        assert!(state.authorizations.iter().all(|header| header == "Bearer t0ken"));
    }
}
