//! Starting each kind of contender between two topics.

use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};

use ferroflow_tests::{Kafka, PATIENCE, Process, binary, http, poll_for, repository, unique};

/// Longer than any contender is frozen while its backlog is written.
const SESSION_TIMEOUT: &str = "session.timeout.ms=45000";

#[derive(Clone)]
pub enum Program {
    Ferroflow(&'static str),
    /// These apps in `ferroflow run`.
    Fused(&'static str),
    Floor,
    Spring(&'static str),
    Streams(&'static str),
}

#[derive(Clone)]
pub struct Contender {
    pub name: &'static str,
    pub program: Program,
    pub options: Vec<String>,
    /// Whether what comes of a round leaves only when the next one arrives.
    pub holds_back: bool,
    /// A second process, which reads what this one writes.
    pub followed_by: Option<Box<Contender>>,
}

impl Contender {
    pub fn new(name: &'static str, program: Program, options: &[&str]) -> Self {
        let options = options.iter().map(|option| option.to_string()).collect();
        Self { name, program, options, holds_back: false, followed_by: None }
    }

    pub fn holding_back(self) -> Self {
        Self { holds_back: true, ..self }
    }

    pub fn then(self, next: Self) -> Self {
        Self { followed_by: Some(next.into()), ..self }
    }
}

/// The names that one contender has in Kafka. They are deleted with this value.
pub struct Wiring<'a> {
    pub kafka: &'a Kafka,
    pub group: String,
    pub input: String,
    pub output: String,
}

pub struct Started {
    pub process: Process,
    pub url: String,
    pub time_to_health: Duration,
    follower: Option<Box<Started>>,
}

impl Started {
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        std::iter::successors(Some(self), |started| started.follower.as_deref())
            .map(|it| &it.process)
    }

    pub fn cpu_time(&self) -> Duration {
        self.processes().map(Process::cpu_time).sum()
    }
}

impl<'a> Wiring<'a> {
    pub fn new(kafka: &'a Kafka, partitions: i32) -> Self {
        let group = unique("bench");
        let wiring =
            Self { kafka, input: format!("{group}-in"), output: format!("{group}-out"), group };
        [&wiring.input, &wiring.output]
            .iter()
            .for_each(|topic| kafka.create(topic, partitions, &[]));
        wiring
    }

    pub fn start(&self, contender: &Contender) -> Started {
        let Self { kafka, group, input, output } = self;
        let Some(next) = &contender.followed_by else {
            return self.launch(contender, group, input, output);
        };
        let between = format!("{group}-between");
        kafka.create(&between, kafka.watermarks(input).len() as i32, &[]);
        let follower = self.launch(next, &format!("{group}-next"), &between, output);
        Started {
            follower: Some(follower.into()),
            ..self.launch(contender, group, input, &between)
        }
    }

    fn launch(&self, contender: &Contender, group: &str, input: &str, output: &str) -> Started {
        let port =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap().port();
        let address = &self.kafka.address;
        let bindings = format!(
            "--server.port={port} --spring.cloud.dataflow.stream.name={group} \
             --spring.cloud.stream.kafka.binder.brokers={address} \
             --spring.cloud.stream.kafka.binder.consumer-properties.{SESSION_TIMEOUT} \
             --spring.cloud.stream.bindings.input.destination={input} \
             --spring.cloud.stream.bindings.input.group={group} \
             --spring.cloud.stream.bindings.output.destination={output}"
        );
        let plain = format!("--brokers={address} --input={input} --output={output} --port={port}");
        let mut stream = None;
        let (program, arguments) = match contender.program {
            Program::Ferroflow(name) => (binary(name), bindings),
            Program::Fused(apps) => {
                stream = Some(["run".into(), format!(":{input} > {apps} > :{output}")]);
                (binary("ferroflow"), bindings)
            }
            Program::Floor => (binary("floor"), format!("{plain} --group={group}")),
            Program::Spring(peer) => (repository("bench/peers/run"), format!("{peer} {bindings}")),
            Program::Streams(peer) => (
                repository("bench/peers/run"),
                format!("{peer} {plain} --application-id={group} --state-dir=state"),
            ),
        };
        let (url, client, began) = (format!("http://127.0.0.1:{port}"), http(), Instant::now());
        let process = Process::spawn(
            Command::new(program)
                .args(stream.into_iter().flatten())
                .args(arguments.split(' '))
                .args(&contender.options),
        );
        let is_healthy = || {
            client
                .get(format!("{url}/actuator/health"))
                .call()
                .ok()
                .filter(|response| response.status() == 200)
        };
        poll_for(PATIENCE, is_healthy).expect("the contender never became healthy");
        Started { time_to_health: began.elapsed(), process, url, follower: None }
    }
}

impl Drop for Wiring<'_> {
    fn drop(&mut self) {
        self.kafka.delete(&self.group);
    }
}
