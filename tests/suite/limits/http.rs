use std::io::{Read, Write};
use std::net::TcpStream;

use ferroflow_tests::{PATIENCE, Process, eventually};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::support::{assert_mentions, logged};

fn serve() -> (Process, impl Fn(&str) -> TcpStream) {
    let server = Process::start("ferroflow", &["run", "http --port=0 | log"]);
    let address = server.url("").replace("http://", "");
    let connect = move |sent: &str| {
        let mut client = TcpStream::connect(&address).unwrap();
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        // A refusal may come before all is sent.
        client.write_all(sent.as_bytes()).ok();
        client
    };
    (server, connect)
}

/// All that the server says before it closes the connection.
fn answer(mut client: TcpStream) -> String {
    let mut bytes = Vec::new();
    let error = client.read_to_end(&mut bytes).err().map(|error| error.kind());
    assert_ne!(error, Some(std::io::ErrorKind::WouldBlock), "the connection stays open");
    String::from_utf8(bytes).unwrap()
}

fn post_of(length: usize, sent: &str) -> String {
    format!("POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{sent}")
}

#[test]
fn slow_clients_are_cut_off_and_hold_up_nobody() {
    let (server, connect) = serve();
    let (silent, in_head) = (connect(""), connect("POST / HTTP/1.1\r\n"));
    let in_body = Vec::from_iter((0..100).map(|_| connect(&post_of(900_000, "a"))));
    assert_eq!(server.post("quick"), 202);
    in_body.into_iter().for_each(|client| assert_mentions(&answer(client), &["408", "30 seconds"]));
    assert_eq!([answer(silent), answer(in_head)], ["", ""]);
    assert_eq!(logged(&server), ["quick"]);
}

#[test]
fn a_long_head_is_refused() {
    let (_server, connect) = serve();
    let request =
        |size| post_of(1, "a").replacen("\r\n", &format!("\r\nX: {}\r\n", "a".repeat(size)), 1);
    assert_mentions(&answer(connect(&request(31 << 10))), &["202"]);
    assert_mentions(&answer(connect(&request(100 << 10))), &["431"]);
}

#[test]
fn unfinished_bodies_take_bounded_memory() {
    let (server, connect) = serve();
    let all_but_a_byte = post_of(900_001, &"a".repeat(900_000));
    let mut clients = Vec::from_iter((0..400).map(|_| connect(&all_but_a_byte)));
    assert_mentions(&answer(clients.pop().unwrap()), &["503", "too many large bodies"]);
    assert!(server.peak_memory() < 200 << 20, "{} bytes", server.peak_memory());
    drop(clients);
    eventually("there is room again", || {
        answer(connect(&(all_but_a_byte.clone() + "a"))).contains("202")
    });
}

#[test]
fn past_the_last_connection_posts_are_refused_and_probes_pass() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (server, connect) = serve();
    let mut clients = Vec::from_iter((0..4096).map(|_| connect("")));
    assert_mentions(&answer(connect(&post_of(1, "a"))), &["503", "at most 4096 connections"]);
    assert_eq!(server.get("/actuator/health").0, 200);
    assert!(server.peak_memory() < 200 << 20, "{} bytes", server.peak_memory());

    let mut last = clients.pop().unwrap();
    last.write_all(post_of(1, "b").as_bytes()).unwrap();
    assert_mentions(&answer(last), &["202"]);
    eventually("its place is free", || server.post("c") == 202);
}
