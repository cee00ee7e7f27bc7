//! Keeps a poller's cursor, and decides whether this instance is the one that polls.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use ferroflow_app::{Batch, Cursor, Message};
use ferroflow_kafka::{Cluster, Consumer, Polled, Producer, Topic};
use ferroflow_state::{Directory, Note};
use tokio::sync::watch;

use crate::halt::{Halt, Result};
use crate::polling::Lease;

/// A compacted topic of one partition. Whoever the group of the same name assigns it to polls.
/// The group also fences a former owner, through the offset that each transaction carries.
pub struct CursorTopic {
    pub cluster: Cluster,
    pub topic: Topic,
    pub consumer: Consumer,
}

pub struct CursorKeeper {
    /// The step's name, as its state has it.
    pub step: String,
    /// Which of the step's cursors this run uses.
    pub name: String,
    pub leases: watch::Sender<Option<Lease>>,
    pub granted: u64,
    /// `None` with no broker.
    pub home: Option<CursorTopic>,
}

impl CursorKeeper {
    /// Answers the group, and grants a lease if this instance may have one.
    pub fn tend(&mut self, directory: Option<&Directory>) -> Result<()> {
        if let Some(CursorTopic { consumer, .. }) = &mut self.home {
            match consumer.poll(Duration::ZERO, &mut Batch::default())? {
                Polled::Nothing | Polled::End | Polled::Records(_) => {}
                Polled::Assigned => {
                    consumer.halt()?;
                    let role = if consumer.owned().is_empty() { "stands by" } else { "polls" };
                    tracing::info!("this instance {role} for {}", self.step);
                }
                Polled::Revoked => {
                    self.leases.send_replace(None);
                    consumer.release()?;
                }
            }
            if consumer.owned().is_empty() {
                return Ok(());
            }
        }
        if self.leases.borrow().is_some() {
            return Ok(());
        }
        let cursor = match self.load(directory) {
            // Usually a former owner's transaction has yet to time out.
            Err(Halt::Transient(reason)) => {
                tracing::debug!("{reason}");
                return Ok(());
            }
            loaded => loaded?,
        };
        self.granted += 1;
        self.leases.send_replace(Some(Lease { number: self.granted, cursor }));
        Ok(())
    }

    fn load(&mut self, directory: Option<&Directory>) -> Result<Option<Vec<u8>>> {
        let Some(CursorTopic { cluster, topic, consumer }) = &mut self.home else {
            let stored = directory.map(|directory| directory.note(&self.step, &self.name));
            return Ok(stored.transpose()?.flatten());
        };
        consumer.claim()?;
        let mut latest = None;
        cluster.scan(&topic.name, &topic.name, &BTreeMap::from([(0, 0)]), |record| {
            if record.key == Some(self.name.as_bytes()) {
                latest = record.payload.map(Vec::from);
            }
            ControlFlow::Continue(())
        })?;
        Ok(latest)
    }

    pub fn consumer(&mut self) -> Option<&mut Consumer> {
        self.home.as_mut().map(|home| &mut home.consumer)
    }

    /// Ends the lease, since it is not known whether the last commit succeeded.
    pub fn revoke(&mut self) {
        self.leases.send_replace(None);
    }

    pub fn accepts(&self, cursor: &Cursor) -> bool {
        self.leases.borrow().as_ref().is_some_and(|lease| lease.number == cursor.lease)
    }

    /// Commits all that `producer` has sent, and `cursor` with it or after it.
    pub fn commit(&mut self, cursor: &Cursor, producer: &mut Producer) -> Result<()> {
        let Some(CursorTopic { topic, consumer, .. }) = &mut self.home else { return Ok(()) };
        producer.barrier()?;
        let record = Message { key: Some(self.name.as_bytes()), ..Message::new(&cursor.value) };
        producer.send(&topic.name, Some(0), record)?;
        Ok(producer.commit(Some(consumer))?)
    }

    /// `cursor` as a state directory keeps it.
    pub fn note<'a>(&'a self, cursor: &'a Cursor) -> Note<'a> {
        Note { state: &self.step, name: &self.name, value: &cursor.value }
    }

    pub fn close(self) {
        self.home.into_iter().for_each(|home| home.consumer.close());
    }
}
