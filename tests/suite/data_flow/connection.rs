use super::stand_in::{StandIn, refusal, run};
use super::{fails, succeeds};

const BASIC: [(&str, &str); 2] = [("DATAFLOW_USERNAME", "ops"), ("DATAFLOW_PASSWORD", "hunter2")];

#[test]
fn credentials_are_sent_with_every_request_and_never_shown() {
    let bearer = [("DATAFLOW_TOKEN", "hunter2\n"), ("DATAFLOW_USERNAME", "")];
    for (variables, header) in [(BASIC, "Basic b3BzOmh1bnRlcjI="), (bearer, "Bearer hunter2")] {
        let server = StandIn::start();
        let variables = [&variables[..], &[("DATAFLOW_SERVER", &server.url)]].concat();
        succeeds(run(&["register"], &variables));
        let sent = server.state().authorizations.clone();
        assert_eq!(sent, vec![header; server.state().changes.len() + 1]);

        let echo = refusal(401, "Unauthorized", &format!("Refused hunter2 in {header}"));
        server.state().mishaps = [("GET", echo)].into();
        let error = fails(run(&["register"], &variables), &["Refused ******", "DATAFLOW_TOKEN"]);
        assert!(!error.contains("hunter2") && !error.contains("b3Bz"), "{error}");
        assert!(!succeeds(run(&["register", "--help"], &variables)).contains("hunter2"));
    }
}

#[test]
fn a_faulty_address_or_login_is_refused() {
    let server = StandIn::start();
    let with_login = server.url.replace("://", "://ops:hunter2@");
    for (url, variables, reason) in [
        (&*with_login, &[][..], "no login"),
        (&server.url.replace("http://", ""), &[], "http: or https:"),
        ("", &[], "DATAFLOW_SERVER"),
        (&server.url, &BASIC[1..], "both"),
        (&server.url, &[("DATAFLOW_TOKEN", "hunter2\nX: y")], "DATAFLOW_TOKEN"),
    ] {
        let variables = [variables, &[("DATAFLOW_SERVER", url)]].concat();
        assert!(!fails(run(&["register"], &variables), &[reason]).contains("hunter2"));
    }
    assert!(server.state().changes.is_empty());
}

#[test]
fn the_servers_own_words_are_shown() {
    let server = StandIn::start();
    for (reply, shown) in [
        (refusal(500, "IllegalArgumentException", "Invalid format"), "Error\nInvalid format\n"),
        ((409, r#"[{"logref":"X","message":"In use"}]"#.into()), "409 Conflict\nIn use\n"),
        ((500, r#"{"status":500,"message":"No database"}"#.into()), "Error\nNo database\n"),
        ((502, "<h1>\u{1b}[2Jgone</h1>".into()), "<h1>[2Jgone</h1>"),
        ((302, String::new()), "Redirects are not followed"),
        ((200, "<html>Sign in</html>".into()), "is not Data Flow's"),
        ((200, " ".repeat(17 << 20)), "over 16 MB"),
    ] {
        server.state().mishaps = [("GET /apps", reply)].into();
        fails(server.run(&["register"]), &[shown]);
    }
}

#[test]
fn a_wrong_path_is_not_taken_for_a_stream_that_is_gone() {
    let server = StandIn::start();
    let url = format!("{}/dashboard/", server.url);
    let finished = run(&["destroy", "--name=s", "--server", &url], &[]);
    fails(finished, &["/dashboard/streams/definitions/s", "404"]);
}
