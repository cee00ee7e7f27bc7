//! What a member hears from its group, when the test decides how soon it answers.

use std::time::Duration;

use ferroflow_app::Batch;
use ferroflow_kafka::{Consumer, Polled};
use ferroflow_tests::{PATIENCE, eventually, poll_for};
use rdkafka::consumer::{BaseConsumer, Consumer as _};

use crate::support::{QUICK_REFRESH, Stream};

/// Long enough for a search for new partitions, and for the heartbeat that tells of a rebalance.
const QUIET: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
enum Word {
    /// So many partitions.
    Given(usize),
    Taken,
}

fn join(stream: &Stream<'_>) -> Consumer {
    let (cluster, input) = stream.connect(&[QUICK_REFRESH]);
    let mut member = Consumer::join(&cluster, &input, &stream.name, Vec::new()).unwrap();
    // The first poll subscribes.
    assert_eq!(hear(&mut member), None);
    member
}

fn hear(member: &mut Consumer) -> Option<Word> {
    match member.poll(Duration::ZERO, &mut Batch::default()).unwrap() {
        Polled::Assigned => Some(Word::Given(member.owned().len())),
        Polled::Revoked => Some(Word::Taken),
        _ => None,
    }
}

fn answer(member: &mut Consumer) -> Word {
    let word = poll_for(PATIENCE, || hear(member)).unwrap();
    if word == Word::Taken { member.release() } else { member.halt() }.unwrap();
    word
}

/// The broker's own bytes for the share of the group's first member, unless there is a rebalance.
fn share(observer: &BaseConsumer, group: &str) -> Option<Vec<u8>> {
    let list = observer.fetch_group_list(Some(group), PATIENCE).ok()?;
    let group = list.groups().iter().find(|group| group.state() == "Stable")?;
    Some(group.members().first()?.assignment()?.to_vec())
}

/// Or what was read under the first would be committed under the second, and then read again.
#[test]
fn one_assignment_is_taken_back_before_the_next_however_late_the_answer() {
    let stream = Stream::new(1);
    let (mut member, observer) = (join(&stream), stream.kafka.config().create().unwrap());
    let first = poll_for(PATIENCE, || share(&observer, &stream.name)).unwrap();
    stream.kafka.grow(&stream.input, 2);
    eventually("the group has rebalanced", || {
        share(&observer, &stream.name).is_some_and(|share| share != first)
    });
    assert_eq!([answer(&mut member), answer(&mut member)], [Word::Given(1), Word::Taken]);
    assert_eq!(answer(&mut member), Word::Given(2));
}

#[test]
fn the_share_of_a_member_that_has_left_is_not_taken_for_new_partitions() {
    let stream = Stream::new(2);
    let mut stays = join(&stream);
    assert_eq!(answer(&mut stays), Word::Given(2));
    let mut leaves = join(&stream);
    assert_eq!([answer(&mut stays), answer(&mut stays)], [Word::Taken, Word::Given(1)]);
    assert_eq!(answer(&mut leaves), Word::Given(1));
    leaves.close();

    assert_eq!(poll_for(PATIENCE, || hear(&mut stays)), Some(Word::Taken));
    assert_eq!(poll_for(QUIET, || hear(&mut stays)), None);
    stays.release().unwrap();
    assert_eq!(answer(&mut stays), Word::Given(2));
    assert_eq!(poll_for(QUIET, || hear(&mut stays)), None);
}
