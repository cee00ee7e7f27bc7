//! Getting all of a batch that does not fit one page.
//!
//! The API has no offset, and no window narrower than a batch. So the batch is read from both
//! ends, and where that is not enough, cut into slices by language and then by country.

use std::collections::BTreeMap;

use ferroflow_app::Millis;

use crate::BATCH;
use crate::api::{Order, PAGE_SIZE, Request};
use crate::article::Article;

/// The API rejects a query that is too long.
const MAX_TERMS: usize = 24;

/// An operator of the query language, and the field of an article that it tests.
struct Facet(&'static str, fn(&Article) -> &str);

const FACETS: [Facet; 2] = [
    Facet("sourcelang", |article| &article.language),
    Facet("sourcecountry", |article| &article.country),
];

#[derive(Clone, Default)]
struct Slice {
    terms: Vec<String>,
    /// Whether an article has been seen that belongs to it.
    is_inhabited: bool,
}

pub struct Dig {
    pub batch: Millis,
    /// What is left to read. The last is being read.
    slices: Vec<Slice>,
    /// Its page from the old end, while the one from the new end is asked for.
    first_page: Option<Vec<Article>>,
    /// Whether some of the batch could not be had.
    pub has_gap: bool,
}

impl Dig {
    /// Begins with the full page that showed the batch to overflow.
    pub fn new(batch: Millis, first_page: Vec<Article>) -> Self {
        Self { batch, slices: vec![Slice::default()], first_page: Some(first_page), has_gap: false }
    }

    /// `None` once all slices are read.
    pub fn request(&self) -> Option<Request> {
        let narrowing = self.slices.last()?.terms.iter().flat_map(|term| [" ", term]).collect();
        let (start, end, order) = match self.first_page {
            None => (self.batch, self.batch + 3 * BATCH, Order::OldestFirst),
            // The end overshoots into this batch, and just not into the next.
            Some(_) => (self.batch - 3 * BATCH, self.batch - 1000, Order::NewestFirst),
        };
        Some(Request { start, end, order, narrowing })
    }

    pub fn expects_articles(&self) -> bool {
        self.first_page.is_none() && self.slices.last().is_some_and(|slice| slice.is_inhabited)
    }

    pub fn holds(&self, article: &Article) -> bool {
        article.batch.is_some_and(|batch| (self.batch..self.batch + BATCH).contains(&batch))
    }

    /// Takes the answer to `request`. An empty page stands for one that could not be had.
    pub fn take(&mut self, mut page: Vec<Article>) {
        let was_answered = !page.is_empty();
        page.retain(|article| self.holds(article));
        match self.first_page.take() {
            None if page.len() >= PAGE_SIZE => self.first_page = Some(page),
            None => {
                self.has_gap |= !was_answered;
                self.slices.pop();
            }
            Some(first_page) if pages_meet(&first_page, &page) => drop(self.slices.pop()),
            Some(first_page) => self.split(&[first_page, page].concat()),
        }
    }

    /// Cuts the slice in two, at the commonest value of a facet.
    fn split(&mut self, sample: &[Article]) {
        let Some(Slice { terms, .. }) = self.slices.pop() else { return };
        let cuts = Vec::from_iter(FACETS.iter().filter_map(|facet| facet.cut(sample, &terms)));
        // With articles on both sides of a cut, `{}` from either is known to be throttling.
        let cut = cuts.iter().find(|(_, has_rest)| *has_rest).or(cuts.first());
        let Some((term, has_rest)) = cut.filter(|_| terms.len() < MAX_TERMS) else {
            self.has_gap = true;
            return;
        };
        for (term, is_inhabited) in [(format!("-{term}"), *has_rest), (term.clone(), true)] {
            self.slices.push(Slice { terms: [&terms[..], &[term]].concat(), is_inhabited });
        }
    }
}

impl Facet {
    /// A new term that matches the most of `sample`, and whether any article is left over.
    fn cut(&self, sample: &[Article], terms: &[String]) -> Option<(String, bool)> {
        let Self(operator, field) = self;
        if terms.iter().any(|term| term.starts_with(operator)) {
            return None;
        }
        let mut counts = BTreeMap::<String, usize>::new();
        for article in sample {
            *counts.entry(field(article).replace(' ', "").to_lowercase()).or_default() += 1;
        }
        // Anything but a plain name could change the meaning of the query.
        let is_name =
            |value: &str| !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_lowercase());
        (counts.into_iter().filter(|(value, _)| is_name(value)))
            .map(|(value, count)| (format!("{operator}:{value}"), count))
            .filter(|(term, _)| !terms.contains(&format!("-{term}")))
            .max_by_key(|(_, count)| *count)
            .map(|(term, count)| (term, count < sample.len()))
    }
}

/// Whether the two pages have run into each other, so that nothing lies between them.
///
/// An article in both proves nothing, since the API may order a batch alike in both directions.
/// The one must end with the end of the other, reversed.
fn pages_meet(oldest_first: &[Article], newest_first: &[Article]) -> bool {
    let seam = newest_first
        .iter()
        .skip_while(|article| Some(article.id) != oldest_first.last().map(|last| last.id));
    let seam = Vec::from_iter(seam.map(|article| article.id));
    seam.len() > 1 && oldest_first.iter().rev().map(|article| article.id).take(seam.len()).eq(seam)
}
