use ferroflow_message::{Batch, Message};

/// Records that wait to be sent, in their order.
#[derive(Default)]
pub(crate) struct Postponed {
    /// Each run of records for one topic.
    runs: Vec<(String, Batch)>,
    partitions: Vec<Option<i32>>,
}

impl Postponed {
    pub fn push(&mut self, topic: &str, partition: Option<i32>, message: Message<'_>) {
        match self.runs.last_mut().filter(|(last, _)| last == topic) {
            Some((_, batch)) => batch.push(message),
            None => self.runs.push_mut((topic.into(), Batch::default())).1.push(message),
        }
        self.partitions.push(partition);
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<i32>, Message<'_>)> {
        let records =
            self.runs.iter().flat_map(|(topic, batch)| batch.iter().map(move |it| (topic, it)));
        records
            .zip(&self.partitions)
            .map(|((topic, message), partition)| (&**topic, *partition, message))
    }
}
