use ferroflow::catalog::PACKAGED;

use super::stand_in::{StandIn, refusal};
use super::{fails, succeeds};

const STOCK_LOG: &str = "docker:springcloudstream/log-sink-kafka:3.2.1";

#[test]
fn every_name_is_registered_and_a_second_run_leaves_the_same() {
    let server = StandIn::start();
    let args = ["register", "--tag=1.0", "--metadata-url=http://files.test"];
    succeeds(server.run(&args));
    let first = server.state().apps.clone();
    assert_eq!(first.len(), PACKAGED.iter().map(|app| app.names.len()).sum::<usize>());
    assert!(first.iter().all(|app| app.is_default && app.metadata.is_some()));
    assert_eq!(
        server.state().default_uri("processor.gdelt-kstreams-dedup-filter"),
        "docker:ferroflow/dedup-processor:1.0"
    );

    succeeds(server.run(&args));
    assert_eq!(server.state().apps, first);
}

#[test]
fn the_tag_that_was_registered_last_is_the_default() {
    let server = StandIn::start();
    for tag in ["1.0", "1.1", "1.0"] {
        succeeds(server.run(&["register", "--repository=images.test:5000/team", "--tag", tag]));
        let expected = format!("docker:images.test:5000/team/log-sink:{tag}");
        assert_eq!(server.state().default_uri("sink.log"), expected);
    }
}

#[test]
fn a_stock_app_keeps_its_name_unless_forced() {
    let server = StandIn::start();
    let others = "sink.a=docker:a:1\nsink.b=docker:b:1\nsink.c=docker:c:1\nsink.http=docker:d:1";
    server.state().import(&format!("{others}\nsink.log={STOCK_LOG}"), false);

    let error = fails(server.run(&["register"]), &[STOCK_LOG, "--prefix", "--force"]);
    assert!(!error.contains("http is"), "a name is taken only within its type: {error}");
    assert!(server.state().changes.is_empty());

    succeeds(server.run(&["register", "--tag=1.0", "--prefix=rs-"]));
    assert_eq!(server.state().default_uri("sink.log"), STOCK_LOG);
    assert_eq!(server.state().default_uri("sink.rs-log"), "docker:ferroflow/log-sink:1.0");

    succeeds(server.run(&["register", "--tag=1.0", "--force"]));
    assert_eq!(server.state().default_uri("sink.log"), "docker:ferroflow/log-sink:1.0");
    assert!(server.state().apps.iter().any(|app| app.uri == STOCK_LOG));

    succeeds(server.run(&["register", "--tag=1.1"]));
    fails(server.run(&["register", "--tag=3.2.1"]), &[STOCK_LOG]);
}

#[test]
fn only_a_server_that_is_not_up_is_waited_for() {
    let server = StandIn::start();
    let starting = || ("GET /apps", (503, "no healthy upstream".into()));
    server.state().mishaps = [starting(), starting(), starting()].into();
    fails(server.run(&["register"]), &["503", "no healthy upstream"]);
    succeeds(server.run(&["register", "--wait-for-server=1m"]));

    server.state().mishaps = [("GET /apps", refusal(403, "Denied", "Access is denied"))].into();
    fails(server.run(&["register", "--wait-for-server=1m"]), &["Access is denied"]);

    server.state().mishaps = vec![starting(); 1000].into();
    fails(server.run(&["register", "--wait-for-server=300ms"]), &["waiting", "503"]);
}
