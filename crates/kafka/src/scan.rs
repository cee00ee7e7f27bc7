//! Reading a topic up to its present end, outside any group.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use ferroflow_message::{Batch, Message};
use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;

use crate::cluster::REQUEST_TIMEOUT;
use crate::offsets::offset_list;
use crate::reader::{Read, Reader};
use crate::{Cluster, Error, Producer, Result, Topic};

/// Reads the committed records of a topic's partitions, up to where they ended when it began.
pub struct Scan {
    reader: Option<Reader>,
    /// For each partition, the next offset and the end.
    progress: BTreeMap<i32, (i64, i64)>,
}

impl Scan {
    /// Starts from the given offsets, or from the oldest record where that is later.
    ///
    /// The end is the high watermark: the last stable offset could lie before committed records.
    pub fn begin(
        cluster: &Cluster,
        group: &str,
        topic: &str,
        from: &BTreeMap<i32, i64>,
    ) -> Result<Self> {
        let ranges = cluster.bounds(from.keys().map(|partition| (topic, *partition)))?;
        let progress: BTreeMap<_, _> = from
            .iter()
            .zip(ranges)
            .map(|((&partition, &from), (first, end))| (partition, (from.max(first), end)))
            .collect();
        if progress.values().any(|(from, end)| from > end) {
            return Err(Error::Fatal(format!(
                "topic `{topic}` has lost records that were read from it"
            )));
        }
        let mut scan = Self { reader: None, progress };
        if scan.remaining() > 0 {
            // This consumer joins no group and commits nothing; librdkafka just needs a name.
            let mut config = cluster.consumer_config();
            config.set("group.id", group).set("fetch.wait.max.ms", "10");
            // One fetch holds more tiny records than the usual limit, and would hold up the next.
            config.set("queued.min.messages", "150000");
            let reader = Reader::open(cluster, &config)?;
            let behind = scan.progress.iter().filter(|(_, (from, end))| from < end);

            let offsets = offset_list(
                behind.map(|(&partition, &(from, _))| (topic, partition, Offset::Offset(from))),
            )?;
            // With the leaders known, fetching starts at once, not half a second later.
            reader.native.client.fetch_metadata(Some(topic), REQUEST_TIMEOUT).ok();
            reader
                .native
                .client
                .assign(&offsets)
                .map_err(|error| Error::of(format!("read `{topic}`"), &error))?;
            scan.reader = Some(reader);
        }
        Ok(scan)
    }

    /// Fills `batch` with records of one partition, or with none, and returns that partition and
    /// the offset that it has been read to.
    pub fn read(&mut self, timeout: Duration, batch: &mut Batch) -> Result<Option<(i32, i64)>> {
        let Some(reader) = &mut self.reader else { return Ok(None) };
        let (partition, next) = match reader.read(timeout, batch)? {
            Read::Records { next } => (batch.partition, next),
            // Markers and aborted records take offsets too, so the last one is seldom a record's.
            Read::End { partition, next, .. } => (partition, next),
            Read::Nothing | Read::Assigned(_) | Read::Revoked => return Ok(None),
        };
        self.progress.entry(partition).and_modify(|(reached, _)| *reached = next);
        Ok(Some((partition, next)))
    }

    /// How many offsets are left. Compaction makes that more than the records that are left.
    pub fn remaining(&self) -> i64 {
        self.progress.values().map(|(next, end)| (end - next).max(0)).sum()
    }
}

impl Cluster {
    /// Visits the topic's committed records from the given offsets on, until told to stop.
    pub fn scan(
        &self,
        group: &str,
        topic: &str,
        from: &BTreeMap<i32, i64>,
        mut visit: impl FnMut(Message<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut scan, mut batch) =
            (self.persist(|| Scan::begin(self, group, topic, from))?, Batch::default());
        while scan.remaining() > 0 {
            if self.is_stopping() {
                return Err(Error::Stopped);
            }
            scan.read(REQUEST_TIMEOUT, &mut batch)?;
            if batch.iter().try_for_each(&mut visit).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The value of the changelog's very first record, which is `identity` if the topic was
    /// empty. Of several processes that start at once, all thus learn which one came first.
    pub fn first_identity(
        &self,
        group: &str,
        topic: &Topic,
        key_tag: u8,
        identity: &[u8],
    ) -> Result<Vec<u8>> {
        self.persist(|| {
            let mut scan = Scan::begin(self, group, &topic.name, &BTreeMap::from([(0, 0)]))?;
            if scan.remaining() == 0 {
                // A key of its own, so that compaction keeps the first whatever follows.
                let key = [&[key_tag], &uuid::Uuid::new_v4().into_bytes()[..]].concat();
                let mut producer = Producer::open(self, std::slice::from_ref(topic), None)?;
                producer.send(
                    &topic.name,
                    Some(0),
                    Message { key: Some(&key), ..Message::new(identity) },
                )?;
                producer.commit(None)?;
            }
            let mut batch = Batch::default();
            if scan.remaining() > 0 {
                scan.read(REQUEST_TIMEOUT, &mut batch)?;
            }
            match batch.iter().next() {
                Some(Message { key: Some([tag, ..]), payload: Some(first), .. })
                    if *tag == key_tag =>
                {
                    Ok(first.to_vec())
                }
                Some(_) => Err(Error::Fatal(format!(
                    "topic `{}` is not a Ferroflow changelog, or its start was deleted",
                    topic.name
                ))),
                None => Err(Error::Transient(format!("cannot read the start of `{}`", topic.name))),
            }
        })
    }
}
