//! Names, indexes and wildcards, followed in the pass that validates the document.

use crate::Value;
use crate::json::{self, Place, Scanned, Scanner};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Selector {
    Name(String),
    /// Negative counts from the end.
    Index(i32),
    Wildcard,
}

#[derive(Default)]
pub(super) struct Selection<'a> {
    pub values: Vec<Value<'a>>,
    /// Whether a selector before the first wildcard met a missing member or the wrong kind of
    /// value. Jayway fails on those, but passes over an index that is out of range.
    pub missed: bool,
}

pub(super) fn select<'a>(
    selectors: &[Selector],
    text: &'a str,
) -> Result<Selection<'a>, json::Error> {
    let mut walk = Walk {
        scanner: &Scanner::new(text),
        definite: !selectors.contains(&Selector::Wildcard),
        found: Selection::default(),
    };
    walk.scanner.document(|place| walk.follow(selectors, place))?;
    Ok(walk.found)
}

struct Walk<'s, 'a> {
    scanner: &'s Scanner<'a>,
    definite: bool,
    found: Selection<'a>,
}

impl Walk<'_, '_> {
    fn follow(&mut self, selectors: &[Selector], place: Place) -> Scanned {
        let scanner = self.scanner;
        let Some((selector, rest)) = selectors.split_first() else {
            let (value, end) =
                if self.definite { scanner.splittable(place)? } else { scanner.value(place)? };
            self.found.values.push(value);
            return Ok(end);
        };
        let earlier = self.found.values.len();
        match (selector, scanner.byte(place.at)) {
            (Selector::Name(wanted), b'{') => {
                self.found.missed = true;
                scanner.object(place, |name, value| {
                    if !name.is(wanted) {
                        return scanner.skip(value);
                    }
                    // Of members with one name, the last wins.
                    self.found.values.truncate(earlier);
                    self.found.missed = false;
                    self.follow(rest, value)
                })
            }
            (&Selector::Index(wanted @ 0..), b'[') => {
                let mut indexes = 0..;
                scanner.array(place, |element| match indexes.next() == Some(i64::from(wanted)) {
                    true => self.follow(rest, element),
                    false => scanner.skip(element),
                })
            }
            (&Selector::Index(from_end), b'[') => {
                let (places, end) = scanner.list(place, |p| Ok((p, scanner.skip(p)?)))?;
                if let Some(index) = places.len().checked_add_signed(from_end as isize) {
                    self.follow(rest, places[index])?;
                }
                Ok(end)
            }
            (Selector::Wildcard, first) => {
                let end = match first {
                    b'[' => scanner.array(place, |element| self.follow(rest, element))?,
                    b'{' => self.follow_members(rest, place)?,
                    _ => scanner.skip(place)?,
                };
                self.found.missed = false;
                Ok(end)
            }
            _ => {
                self.found.missed = true;
                scanner.skip(place)
            }
        }
    }

    fn follow_members(&mut self, selectors: &[Selector], place: Place) -> Scanned {
        let earlier = self.found.values.len();
        let (members, end) = self.scanner.entries(place, |value| {
            let end = self.follow(selectors, value)?;
            Ok((self.found.values.split_off(earlier), end))
        })?;
        self.found.values.extend(members.into_iter().flat_map(|(_, values)| values));
        Ok(end)
    }
}
