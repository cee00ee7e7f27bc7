//! Where a consumer begins to read the partitions that it was given.

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;

use super::{Consumer, Owned};
use crate::cluster::REQUEST_TIMEOUT;
use crate::offsets::list_offsets;
use crate::{Error, Result, Start};

impl Consumer {
    /// Gives each owned partition a concrete offset, and returns how many partitions the whole
    /// input has. It fails transiently while a former owner's transaction is undecided.
    pub fn claim(&mut self) -> Result<usize> {
        if self.owned.is_empty() {
            return Ok(0);
        }
        let failed = |error| Error::of("read the group's offsets", &error);
        let client = &self.reader.native.client;
        let stored = client
            .committed_offsets(self.list(|_| Offset::Invalid)?, REQUEST_TIMEOUT)
            .map_err(failed)?;
        for owned in &mut self.owned {
            let Some(element) = stored.find_partition(&owned.topic, owned.partition) else {
                continue;
            };
            element.error().map_err(failed)?;
            let is_reset =
                self.rewound.as_ref().is_some_and(|rewound| !rewound.contains(&owned.lane));
            owned.committed = element.offset().to_raw().filter(|offset| *offset >= 0 && !is_reset);
            owned.note = element.metadata().into();
        }
        self.find_starts()?;
        self.subscribed
            .topics
            .iter()
            .map(|topic| Ok(self.cluster.partition_count(topic)?.unwrap_or(0)))
            .sum()
    }

    /// Moves each partition that has no offset to the start, and each other one into its log.
    fn find_starts(&mut self) -> Result<()> {
        let places = || self.owned.iter().map(Owned::place);
        let logs = self.cluster.bounds(places())?;
        let has_new = self.owned.iter().any(|owned| owned.committed.is_none());
        let starts = match has_new && self.start != Start::Earliest {
            true => list_offsets(&self.reader.native.client, places(), self.start)?,
            false => logs.iter().map(|(first, _)| *first).collect(),
        };
        for (index, (owned, (first, end))) in self.owned.iter_mut().zip(logs).enumerate() {
            owned.missed = owned.committed.map_or(0, |committed| (first - committed).max(0));
            owned.next = match owned.committed {
                None => starts[index],
                Some(committed) if committed > end => {
                    tracing::warn!(
                        "{}-{} ends at {end}, before the committed offset {committed}; reading it from its start",
                        owned.topic,
                        owned.partition
                    );
                    first
                }
                Some(committed) => committed.max(first),
            };
        }
        Ok(())
    }
}
