//! One broker's process, run by `scripts/kafka`.

use std::path::PathBuf;
use std::process::Command;

use crate::repository;

/// It stops with this value.
pub struct Broker {
    pub folder: PathBuf,
    /// Whether its log and data outlast it, as they do after a panic.
    pub is_evidence: bool,
}

impl Broker {
    /// The broker of this name, which may be running already.
    pub fn named(name: &str) -> Self {
        Self { folder: repository("target/kafka").join(name), is_evidence: false }
    }

    /// Without what an earlier run has left.
    pub fn empty(name: &str) -> Self {
        let broker = Self::named(name);
        broker.control(&["stop"]);
        broker
    }

    /// Returns its address.
    pub fn start(&self, port: Option<u16>, settings: &[&str]) -> String {
        let port = port.map(|port| ("KAFKA_PORT", port.to_string()));
        last_line(script(&["start"]).args(settings).env("KAFKA_DIR", &self.folder).envs(port))
    }

    pub fn control(&self, args: &[&str]) {
        last_line(script(args).env("KAFKA_DIR", &self.folder));
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let is_evidence = self.is_evidence || std::thread::panicking();
        self.control(if is_evidence { &["halt", "--kill"] } else { &["stop"] });
    }
}

/// Ports that no client will take while a broker is down.
pub fn free_ports(count: usize) -> Vec<u16> {
    let ports = last_line(&mut script(&["ports", &count.to_string()]));
    ports.split(' ').map(|port| port.parse().unwrap()).collect()
}

fn script(args: &[&str]) -> Command {
    let mut command = Command::new(repository("scripts/kafka"));
    command.args(args);
    command
}

fn last_line(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default().into()
}
