//! The sensor stream's input, and what its output must be.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use super::ledger::Sighting;
use super::traffic::Traffic;
use crate::{Process, http};

pub const STREAM: &str = "sensors";
const CLIENTS: u64 = 4;
const POST_INTERVAL: Duration = Duration::from_millis(200);
const READINGS_PER_POST: u64 = 10;
/// The stream's `value-threshold`, in tenths.
const THRESHOLD: u64 = 120;

pub fn start(source: &Process, sink: &Process) -> Traffic {
    let (mut log, mut line) = (BufReader::new(File::open(sink.path("stdout")).unwrap()), vec![]);
    let mut traffic = Traffic::new(STREAM, move || {
        let mut sightings = Vec::new();
        // A line that is half written waits in `line` for its end.
        while log.read_until(b'\n', &mut line).unwrap() > 0 && line.ends_with(b"\n") {
            sightings.push(sighting(&String::from_utf8_lossy(&line)));
            line.clear();
        }
        sightings
    });
    for client in 0..CLIENTS {
        let (agent, url, mut post) = (http(), source.url("/"), client);
        traffic.feed(POST_INTERVAL, move || {
            let numbers = post * READINGS_PER_POST..(post + 1) * READINGS_PER_POST;
            post += CLIENTS;
            let tags = Vec::from_iter(numbers.clone().map(|number| fields(number) + "}"));
            let body = format!(r#"{{"tags":[{}]}}"#, tags.join(","));
            let reply = agent.post(&url).content_type("application/json").send(body);
            let is_accepted = reply.is_ok_and(|reply| reply.status() == 202);
            numbers.filter(|_| is_accepted).map(|number| number.to_string()).collect()
        });
    }
    traffic
}

/// Every value from 0.0 to 23.9 comes in turn, in no plain order.
fn tenths(number: u64) -> u64 {
    number * 77 % (2 * THRESHOLD)
}

/// A reading without its closing brace.
fn fields(number: u64) -> String {
    let (whole, tenth) = (tenths(number) / 10, tenths(number) % 10);
    format!(
        r#"{{"tagId":"d{number}","tagType":0,"timestamp":1528927600678,"value":"{whole}.{tenth}","quality":3,"datatype":"String","additionalProperties":{{}}"#
    )
}

fn sighting(line: &str) -> Sighting {
    let number = || line.split_once(r#""tagId":"d"#)?.1.split_once('"')?.0.parse().ok();
    let Some(number) = number() else { return Sighting { id: line.into(), is_right: false } };
    let right = format!(r#" : {},"invalid":{}"#, fields(number), tenths(number) >= THRESHOLD);
    Sighting { id: number.to_string(), is_right: line.contains(&right) }
}
