//! Finding offsets in topics, and a group's from outside it.

use std::collections::BTreeMap;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};

use crate::cluster::REQUEST_TIMEOUT;
use crate::complaints::Complaints;
use crate::reader::Reader;
use crate::{Cluster, Error, Result, Start};

/// Each partition's offset at `place`, as `client`'s isolation level sees it.
pub(crate) fn list_offsets<'a>(
    client: &BaseConsumer<Complaints>,
    partitions: impl Iterator<Item = (&'a str, i32)> + Clone,
    place: Start,
) -> Result<Vec<i64>> {
    let ask = |question| ask(client, partitions.clone(), question);
    let offsets = match place {
        Start::Earliest => ask(Offset::Beginning)?,
        Start::Latest => ask(Offset::End)?,
        // The end stands in where no record is that late. Asked first, it skips none that comes.
        Start::At(time) => {
            let ends = ask(Offset::End)?;
            ask(Offset::Offset(time))?
                .into_iter()
                .zip(ends)
                .map(|(found, end)| found.or(end))
                .collect()
        }
    };
    let offsets = offsets.into_iter().collect::<Option<_>>();
    offsets.ok_or(Error::Transient("a partition has no offsets yet".into()))
}

fn ask<'a>(
    client: &BaseConsumer<Complaints>,
    partitions: impl Iterator<Item = (&'a str, i32)>,
    question: Offset,
) -> Result<Vec<Option<i64>>> {
    let failed = |error| Error::of("look up offsets", &error);
    let question = offset_list(partitions.map(|(topic, partition)| (topic, partition, question)))?;
    if question.count() == 0 {
        return Ok(Vec::new());
    }
    let answer = client.offsets_for_times(question, REQUEST_TIMEOUT).map_err(failed)?;
    let offsets = answer.elements().into_iter().map(|element| {
        element.error().map_err(failed)?;
        Ok(element.offset().to_raw().filter(|offset| *offset >= 0))
    });
    offsets.collect()
}

pub(crate) fn offset_list<'a>(
    offsets: impl Iterator<Item = (&'a str, i32, Offset)>,
) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (topic, partition, offset) in offsets {
        let added = list.add_partition(topic, partition).set_offset(offset);
        added.map_err(|error| Error::Fatal(format!("bad offset for `{topic}`: {error}")))?;
    }
    Ok(list)
}

impl Cluster {
    /// Each partition's first offset and its high watermark.
    pub(crate) fn bounds<'a>(
        &self,
        partitions: impl Iterator<Item = (&'a str, i32)> + Clone,
    ) -> Result<Vec<(i64, i64)>> {
        let firsts = list_offsets(self.probe(), partitions.clone(), Start::Earliest)?;
        Ok(firsts.into_iter().zip(self.ends(partitions)?).collect())
    }

    /// Each partition's high watermark.
    pub fn ends<'a>(
        &self,
        partitions: impl Iterator<Item = (&'a str, i32)> + Clone,
    ) -> Result<Vec<i64>> {
        list_offsets(self.probe(), partitions, Start::Latest)
    }

    pub fn has_topic(&self, topic: &str) -> Result<bool> {
        Ok(self.persist(|| self.partition_count(topic))?.is_some())
    }

    /// For each partition, the group's committed offset, or 0. `None` if there is no such topic.
    pub fn group_offsets(&self, group: &str, topic: &str) -> Result<Option<BTreeMap<i32, i64>>> {
        let Some(count) = self.persist(|| self.partition_count(topic))? else { return Ok(None) };
        let reader = Reader::open(self, self.consumer_config().set("group.id", group))?;
        self.persist(|| {
            let partitions = offset_list(
                (0..count as i32).map(|partition| (topic, partition, Offset::Invalid)),
            )?;
            let stored = reader.native.client.committed_offsets(partitions, REQUEST_TIMEOUT);
            let stored = stored.map_err(|error| {
                Error::of(format!("read the offsets of group `{group}`"), &error)
            })?;
            let offsets = stored.elements().into_iter().map(|element| {
                (element.partition(), element.offset().to_raw().unwrap_or(0).max(0))
            });
            Ok(Some(offsets.collect()))
        })
    }

    pub fn has_members(&self, group: &str) -> Result<bool> {
        self.persist(|| {
            let list = self.probe().fetch_group_list(Some(group), REQUEST_TIMEOUT);
            let list =
                list.map_err(|error| Error::of(format!("look up group `{group}`"), &error))?;
            Ok(list.groups().iter().any(|group| !["Empty", "Dead"].contains(&group.state())))
        })
    }

    /// Moves a group that has no members to `place` in each partition of the topic.
    pub fn move_group(&self, group: &str, topic: &str, place: Start) -> Result<()> {
        // This waits for a transaction that a crash left open, whose offsets would replace ours.
        let Some(former) = self.group_offsets(group, topic)? else { return Ok(()) };
        let partitions = former.keys().map(|partition| (topic, *partition));
        let offsets = self.persist(|| list_offsets(self.probe(), partitions.clone(), place))?;
        let offsets = partitions
            .zip(offsets)
            .map(|((topic, partition), offset)| (topic, partition, Offset::Offset(offset)));
        let reader = Reader::open(self, self.consumer_config().set("group.id", group))?;
        let moved = reader.native.client.commit(&offset_list(offsets)?, CommitMode::Sync);
        moved.map_err(|error| Error::of(format!("move group `{group}` in `{topic}`"), &error))
    }
}
