//! Three brokers, which each app reaches through relays of its own.

use std::collections::BTreeSet;

use super::relay::Relay;
use crate::Kafka;
use crate::broker::{Broker, free_ports};

pub const BROKERS: usize = 3;

pub struct Cluster {
    /// The harness's own way in, which no partition touches.
    pub kafka: Kafka,
    nodes: Vec<Node>,
}

/// A client goes where the metadata sends it, so each app has a listener that advertises its relay.
struct Node {
    port: u16,
    controller_port: u16,
    /// For each app, the port of its listener and the relay to that.
    routes: Vec<(u16, Relay)>,
}

impl Cluster {
    pub fn start(apps: usize) -> Self {
        let ports = free_ports(BROKERS * (2 + apps));
        let nodes = Vec::from_iter(ports.chunks(2 + apps).map(|ports| Node {
            port: ports[0],
            controller_port: ports[1],
            routes: ports[2..].iter().map(|port| (*port, Relay::to(*port))).collect(),
        }));
        let voters = list(nodes.iter().enumerate(), |(index, node)| {
            format!("{}@{}", id(index), address(node.controller_port))
        });
        let brokers =
            Vec::from_iter((0..BROKERS).map(|index| Broker::empty(&format!("soak-{}", id(index)))));
        std::thread::scope(|scope| {
            for (index, (node, broker)) in nodes.iter().zip(&brokers).enumerate() {
                let settings = node.settings(id(index), &voters);
                scope.spawn(move || {
                    broker.start(Some(node.port), &settings.each_ref().map(String::as_str))
                });
            }
        });
        Self { kafka: Kafka::of(list(&nodes, |node| address(node.port)), brokers), nodes }
    }

    /// The brokers, as this app is to know them.
    pub fn address_for(&self, app: usize) -> String {
        list(&self.nodes, |node| address(node.routes[app].1.port))
    }

    pub fn set_cut(&self, app: usize, brokers: &[usize], is_cut: bool) {
        brokers.iter().for_each(|broker| self.nodes[*broker].routes[app].1.set_cut(is_cut));
    }

    pub fn control(&self, broker: usize, args: &[&str]) {
        self.kafka.brokers[broker].control(args);
    }

    pub fn partitions_led_by(&self, broker: usize) -> usize {
        self.kafka.placements().iter().filter(|it| it.leader == id(broker)).count()
    }

    /// Whether all replicas are in sync, and each partition is with its preferred leader.
    pub fn is_whole(&self) -> bool {
        let placements = self.kafka.placements();
        placements.iter().all(|it| it.in_sync == it.replicas.len() && it.leader == it.replicas[0])
    }

    /// The topics that are not on every broker.
    pub fn fragile_topics(&self) -> BTreeSet<String> {
        let placements = self.kafka.placements().into_iter();
        placements.filter(|it| it.replicas.len() < BROKERS).map(|it| it.topic).collect()
    }
}

impl Node {
    fn settings(&self, id: i32, voters: &str) -> [String; 5] {
        let routes = || self.routes.iter().enumerate();
        let listener = |app: usize, port: u16| format!("APP{app}://{}", address(port));
        [
            format!("node.id={id}"),
            format!("controller.quorum.voters={voters}"),
            format!("extra.listeners={}", list(routes(), |(app, (port, _))| listener(app, *port))),
            format!(
                "advertised.listeners=PLAINTEXT://{},{}",
                address(self.port),
                list(routes(), |(app, (_, relay))| listener(app, relay.port))
            ),
            format!(
                "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,{}",
                list(routes(), |(app, _)| format!("APP{app}:PLAINTEXT"))
            ),
        ]
    }
}

/// The `node.id` of the broker with this index.
pub fn id(broker: usize) -> i32 {
    broker as i32 + 1
}

fn address(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(show)).join(",")
}
