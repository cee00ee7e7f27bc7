//! The apps of both streams, each a process that is started once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::{news, sensors};
use crate::{Process, http};

pub struct Role {
    pub stream: &'static str,
    label: &'static str,
    binary: &'static str,
    options: &'static [&'static str],
}

/// Each stream in its order. The options are those of the reference streams, but for the source's
/// pace and dedup's grace: with the default of an hour, no key would expire within the run.
pub const ROLES: [Role; 7] = [
    Role {
        stream: news::STREAM,
        label: "gdelt",
        binary: "gdelt-source",
        options: &["query=climate change", "trigger-delay=1", "request-interval=50ms"],
    },
    Role {
        stream: news::STREAM,
        label: "splitter",
        binary: "splitter-processor",
        options: &["expression=#jsonPath(payload,'$.*')"],
    },
    Role {
        stream: news::STREAM,
        label: "dedup",
        binary: "dedup-processor",
        options: &["inactivity-gap=250", "grace=1m"],
    },
    Role { stream: sensors::STREAM, label: "http", binary: "http-source", options: &[] },
    Role {
        stream: sensors::STREAM,
        label: "splitter",
        binary: "splitter-processor",
        options: &["expression=#jsonPath(payload,'$.tags')", "outputType=application/json"],
    },
    Role {
        stream: sensors::STREAM,
        label: "data-quality",
        binary: "data-quality-processor",
        options: &["value-threshold=12", "outputType=application/json"],
    },
    Role { stream: sensors::STREAM, label: "log", binary: "log-sink", options: &[] },
];

impl Role {
    /// Also the name of the topic that it writes to within its stream.
    pub fn name(&self) -> String {
        format!("{}.{}", self.stream, self.label)
    }

    /// As Data Flow sets them: the apps of a stream share one group.
    fn bindings(&self) -> Vec<String> {
        let mut bindings = Vec::new();
        let mut bind = |key: &str, value: &str| {
            bindings.push(format!("spring.cloud.stream.bindings.{key}={value}"))
        };
        let stream = ROLES.iter().filter(|role| role.stream == self.stream);
        if let Some(previous) = stream.take_while(|role| role.label != self.label).last() {
            bind("input.destination", &previous.name());
            bind("input.group", self.stream);
        }
        match self.label {
            "log" => {}
            "dedup" => bind("output.destination", news::OUTPUT),
            _ => bind("output.destination", &self.name()),
        }
        bindings
    }
}

pub struct App {
    pub name: String,
    pub process: Process,
    /// Anonymous resident bytes, at each check.
    pub memory: Vec<u64>,
    /// The same as text, to tell a slope from a step.
    memory_log: File,
    liveness: String,
}

impl App {
    /// `options` take the place of the role's own. Its standard error and memory go to `logs`.
    pub fn start(role: &Role, brokers: &str, options: &[String], logs: &Path) -> Self {
        let mut all = vec![
            "server.port=0".into(),
            format!("spring.cloud.dataflow.stream.name={}", role.stream),
            format!("spring.cloud.dataflow.stream.app.label={}", role.label),
            format!("spring.cloud.stream.kafka.binder.brokers={brokers}"),
            // So that every broker leads a part of every destination.
            format!("spring.cloud.stream.kafka.binder.minPartitionCount={}", super::BROKERS),
        ];
        all.extend(role.bindings());
        let all = all.iter().map(String::as_str).chain(role.options.iter().copied());
        let all = all.chain(options.iter().map(String::as_str));
        let last = BTreeMap::from_iter(all.map(|it| (it.split('=').next(), format!("--{it}"))));
        let process = Process::start(role.binary, &Vec::from_iter(last.into_values()));

        let log = logs.join(role.name() + ".log");
        std::fs::remove_file(&log).ok();
        std::fs::hard_link(process.path("stderr"), log).unwrap();
        let memory_log = File::create(logs.join(role.name() + ".memory")).unwrap();
        let liveness = process.url("/actuator/health/liveness");
        Self { name: role.name(), process, memory: Vec::new(), memory_log, liveness }
    }

    /// Fails where Kubernetes would restart the app.
    pub fn check(&mut self) -> Result<(), String> {
        let is_live = http().get(&self.liveness).call().is_ok_and(|reply| reply.status() == 200);
        if let Some(ending) = self.process.ending() {
            return Err(format!("{} has ended, with {ending}", self.name));
        }
        if !is_live {
            return Err(format!("{} fails its liveness probe", self.name));
        }
        let bytes = self.process.anonymous_memory();
        self.memory.push(bytes);
        writeln!(self.memory_log, "{} {} kB", super::time_of_day(), bytes >> 10).unwrap();
        Ok(())
    }

    /// How often it has begun again from its last commit, if it can still tell.
    pub fn recoveries(&mut self) -> Option<f64> {
        let is_running = self.process.ending().is_none();
        is_running.then(|| self.process.metric(&["ferroflow_recoveries_total"]))
    }
}
