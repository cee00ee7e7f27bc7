//! What went into a stream, against what came out.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Ledger {
    /// The records that must come out, in the order in which they went in.
    due: Vec<String>,
    /// So many of the first of those are known to have come out.
    settled: usize,
    seen: HashMap<String, usize>,
    wrong: usize,
}

/// One record of a stream's output.
pub struct Sighting {
    pub id: String,
    pub is_right: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Audit {
    pub due: usize,
    pub lost: usize,
    pub repeated: usize,
    pub wrong: usize,
    /// Came out without being due, as a post that got 503 may.
    pub extra: usize,
}

impl Ledger {
    pub fn expect(&mut self, ids: impl IntoIterator<Item = String>) {
        self.due.extend(ids);
    }

    pub fn see(&mut self, Sighting { id, is_right }: Sighting) {
        *self.seen.entry(id).or_default() += 1;
        self.wrong += usize::from(!is_right);
    }

    /// Before the output is read again from its start.
    pub fn forget_sightings(&mut self) {
        *self = Self { due: std::mem::take(&mut self.due), ..Self::default() };
    }

    pub fn due(&self) -> usize {
        self.due.len()
    }

    /// Whether the first `count` records have gone in and come out.
    pub fn has_delivered(&mut self, count: usize) -> bool {
        let rest = self.due[self.settled..].iter();
        self.settled += rest.take_while(|id| self.seen.contains_key(*id)).count();
        self.settled >= count
    }

    pub fn audit(&self) -> Audit {
        let due = HashSet::<&String>::from_iter(&self.due);
        Audit {
            due: due.len(),
            lost: due.iter().filter(|id| !self.seen.contains_key(**id)).count(),
            repeated: self.seen.values().map(|count| count - 1).sum(),
            wrong: self.wrong,
            extra: self.seen.keys().filter(|id| !due.contains(id)).count(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_harm_is_counted() {
        let mut ledger = Ledger::default();
        ledger.expect(["a", "b", "c"].map(String::from));
        for (id, is_right) in [("a", true), ("a", true), ("a", true), ("c", false), ("x", true)] {
            ledger.see(Sighting { id: id.into(), is_right });
        }
        assert_eq!(ledger.audit(), Audit { due: 3, lost: 1, repeated: 2, wrong: 1, extra: 1 });
        assert!(ledger.has_delivered(1) && !ledger.has_delivered(2));
    }
}
