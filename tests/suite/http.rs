use std::io::Write;

use ferroflow_tests::{Process, http};

use crate::support::{Stream, assert_mentions, logged};

fn serve(options: &str, shown: &str) -> Process {
    Process::start(
        "ferroflow",
        &["run", &format!("http --port=0 {options} | log --expression=\"{shown}\"")],
    )
}

fn post(server: &Process, path: &str, headers: &[(&str, &str)], body: &[u8]) -> u16 {
    let request = headers.iter().fold(http().post(server.url(path)), |request, (name, value)| {
        request.header(*name, *value)
    });
    request.send(body).unwrap().status().as_u16()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn bodies_arrive_as_users_mean_them_and_before_the_answer() {
    let server = serve("", "headers.contentType+' '+payload");
    let form = [("content-type", "application/x-www-form-urlencoded")];
    for (path, headers, body, expected) in [
        ("/", &[("content-type", "text/csv")][..], &b"a,b"[..], "text/csv a,b"),
        ("/", &[], b"{\"a\": 1.10}", "application/json {\"a\": 1.10}"),
        ("/", &form, b"{\"a\":\"b=c&d\"}", "application/json {\"a\":\"b=c&d\"}"),
        ("/", &form, b"aGVsbG8=", "text/plain aGVsbG8="),
        ("/", &form, b"hello there", "text/plain hello there"),
        ("/", &form, b"a=1&a=x+y", "application/json {\"a\":[\"1\",\"x y\"]}"),
        ("/?q=%C3%A9", &[], b"", "application/json {\"q\":[\"é\"]}"),
        ("/", &[("content-encoding", "gzip")], &gzip(b"[1]"), "application/json [1]"),
    ] {
        assert_eq!(post(&server, path, headers, body), 202);
        assert_eq!(logged(&server).last().unwrap(), expected);
    }
}

#[test]
fn refusals_have_the_right_status_and_emit_nothing() {
    let server = serve(
        "--max-body-size=1KB --path-pattern=/in/* --cors.allowed-origins=https://app.example",
        "payload",
    );
    let gzipped = [("content-encoding", "gzip")];
    assert_eq!(post(&server, "/in/a", &[], &[b'x'; 1025]), 413);
    assert_eq!(post(&server, "/in/a", &gzipped, &gzip(&[b'x'; 1025])), 413);
    assert_eq!(post(&server, "/in/a", &gzipped, b"not gzip"), 400);
    assert_eq!(post(&server, "/in/a", &[("content-encoding", "br")], b"x"), 415);
    assert_eq!(post(&server, "/in/a", &[("origin", "https://other.example")], b"x"), 403);
    assert_eq!(post(&server, "/", &[], b"x"), 404);
    assert_eq!(http().put(server.url("/in/a")).send("x").unwrap().status(), 405);
    assert_eq!(server.stdout(), "");
    assert_eq!(post(&server, "/in/a", &[("origin", "https://app.example")], &[b'x'; 1024]), 202);
}

#[test]
fn credentials_are_checked_and_never_copied_or_logged() {
    let server = serve("--bearer-token=s3cret --mapped-request-headers=*", "headers");
    assert_eq!(post(&server, "/", &[], b"x"), 401);
    assert_eq!(post(&server, "/", &[("authorization", "Bearer s3cre")], b"x"), 401);
    let headers = [
        ("authorization", "Bearer s3cret"),
        ("cookie", "s3cret"),
        ("proxy-authorization", "s3cret"),
        ("x-site", "north"),
    ];
    assert_eq!(post(&server, "/", &headers, b"x"), 202);
    assert_eq!(server.get("/actuator/health").0, 200);
    let finished = server.stop();
    assert_mentions(&finished.stdout, &["x-site", "north", "http_requestUrl"]);
    assert!(!(finished.stdout + &finished.stderr).contains("s3cret"));
}

#[test]
fn on_kafka_the_default_limit_fits_and_the_topics_own_is_respected() {
    let stream = Stream::new(1);
    let source = stream.deploy("http-source", "http", None, Some(&stream.output), &[]);
    assert_eq!(source.post(vec![b'x'; 900 << 10]), 202);
    assert_eq!(stream.kafka.read(&stream.output).len(), 1);
    let mut oversized = std::net::TcpStream::connect(&source.url("")["http://".len()..]).unwrap();
    write!(oversized, "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: {}\r\n\r\n", (900 << 10) + 1)
        .unwrap();
    assert_mentions(&std::io::read_to_string(oversized).unwrap(), &["413", "921600"]);

    let small = stream.topic("small");
    stream.kafka.create(&small, 1, &[("max.message.bytes", "2000")]);
    let source = stream.deploy("http-source", "http", None, Some(&small), &[]);
    assert_eq!((source.post([b'x'; 2000]), source.post("fits")), (413, 202));
}
