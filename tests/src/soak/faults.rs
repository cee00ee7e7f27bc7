//! The faults that a seed stands for.

use std::fmt;
use std::time::Duration;

use super::apps::ROLES;
use super::cluster::{BROKERS, id};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    LeaderChange,
    LostBroker,
    Partition,
}

pub enum Fault {
    /// An orderly restart. Leaders move away, and a preferred election brings them back.
    LeaderChange {
        broker: usize,
    },
    LostBroker {
        broker: usize,
        length: Duration,
    },
    Partition {
        app: usize,
        brokers: Vec<usize>,
        length: Duration,
    },
}

/// Victims come from decks, so that each has its turn before any has a second.
pub struct Dealer {
    random: fastrand::Rng,
    restarted: Vec<usize>,
    killed: Vec<usize>,
    cut_off: Vec<usize>,
}

impl Dealer {
    pub fn new(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self { random, restarted: Vec::new(), killed: Vec::new(), cut_off: Vec::new() }
    }

    pub fn deal(&mut self, kind: Kind) -> Fault {
        let random = &mut self.random;
        match kind {
            Kind::LeaderChange => {
                Fault::LeaderChange { broker: draw(&mut self.restarted, BROKERS, random) }
            }
            Kind::LostBroker => Fault::LostBroker {
                broker: draw(&mut self.killed, BROKERS, random),
                length: Duration::from_secs(random.u64(60..=80)),
            },
            Kind::Partition => {
                // Each app is in the deck twice: to lose all brokers, and to lose one.
                let card = draw(&mut self.cut_off, 2 * ROLES.len(), random);
                let (app, is_total) = (card / 2, card.is_multiple_of(2));
                let brokers =
                    if is_total { (0..BROKERS).collect() } else { vec![random.usize(..BROKERS)] };
                // Sessions and transactions time out after 10 seconds, polls and requests after 60.
                let seconds = match random.u8(0..4) {
                    0 if !is_total => random.u64(3..=8),
                    1 => random.u64(65..=80),
                    _ => random.u64(15..=35),
                };
                Fault::Partition { app, brokers, length: Duration::from_secs(seconds) }
            }
        }
    }
}

fn draw(deck: &mut Vec<usize>, size: usize, random: &mut fastrand::Rng) -> usize {
    if deck.is_empty() {
        deck.extend(0..size);
        random.shuffle(deck);
    }
    deck.pop().unwrap()
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeaderChange { broker } => write!(f, "broker {} restarts", id(*broker)),
            Self::LostBroker { broker, length } => {
                write!(f, "broker {} is killed, and away for {length:?}", id(*broker))
            }
            Self::Partition { app, brokers, length } => {
                let whom = match brokers[..] {
                    [broker] => format!("broker {}", id(broker)),
                    _ => "all brokers".into(),
                };
                write!(f, "{} is cut off from {whom} for {length:?}", ROLES[*app].name())
            }
        }
    }
}
