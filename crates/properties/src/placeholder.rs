//! Expansion of `${key}` and `${key:default}`.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use crate::error::{Error, shown};
use crate::layer::{Entry, Layer, Setting};
use crate::secret::is_secret_value;

const MAX_DEPTH: usize = 32;

/// A few lines that each repeat the one before can stand for terabytes, so every text that is
/// read counts against a budget, an empty one too.
const BUDGET_MIB: usize = 8;
const COST_OF_A_TEXT: usize = 64;

/// A setting's value with its placeholders expanded.
pub(crate) struct Expanded {
    pub items: Vec<String>,
    is_secret: bool,
}

pub(crate) struct Expander<'a> {
    layers: &'a [Arc<Layer>],
    /// The entries whose expansion is under way, outermost first.
    open: Vec<(&'a Layer, &'a Entry)>,
    /// A search costs more than the budget counts, and one placeholder can be met very often.
    found: HashMap<String, Option<(&'a Layer, &'a Entry)>>,
    budget: usize,
    saw_secret: bool,
}

impl Expanded {
    pub fn text(&self) -> String {
        self.items.join(",")
    }

    pub fn masked(&self) -> String {
        if self.may_be_secret() { "******".into() } else { self.text() }
    }

    fn may_be_secret(&self) -> bool {
        self.is_secret || is_secret_value(&self.text())
    }

    /// The error for this value of `subject`. Parsers often quote their input, so a secret's
    /// cause is withheld along with it.
    pub fn refused(&self, subject: &str, cause: impl Display) -> Error {
        Error(if self.may_be_secret() {
            format!("{subject} has an invalid value, which is not shown because it may be secret")
        } else {
            format!("{subject} cannot be \"{}\": {cause}", shown(&self.text()))
        })
    }
}

impl<'a> Expander<'a> {
    pub fn new(layers: &'a [Arc<Layer>]) -> Self {
        Self {
            layers,
            open: Vec::new(),
            found: HashMap::new(),
            budget: BUDGET_MIB << 20,
            saw_secret: false,
        }
    }

    pub fn expand(&mut self, setting: &Setting<'a>) -> Result<Expanded, Error> {
        self.saw_secret = false;
        let items = setting.entries.iter().map(|entry| self.entry(setting.layer, entry, 0));
        Ok(Expanded { items: items.collect::<Result<_, _>>()?, is_secret: self.saw_secret })
    }

    fn entry(&mut self, layer: &'a Layer, entry: &'a Entry, depth: usize) -> Result<String, Error> {
        let Some(value) = &entry.value else {
            let (subject, key) = (layer.describe(entry), shown(&entry.key));
            return Err(Error(format!("{subject} needs a value: write --{key}=VALUE")));
        };
        let is_cycle = self.open.iter().any(|&(_, open)| std::ptr::eq(open, entry));
        self.open.push((layer, entry));
        if is_cycle {
            let keys: Vec<_> = self.open.iter().map(|(_, open)| shown(&open.key)).collect();
            return Err(self.fault(format!("go round in a circle: {}", keys.join(" -> "))));
        }
        self.saw_secret |= layer.holds_secret(entry);
        let expanded = self.text(value, depth);
        self.open.pop();
        expanded
    }

    fn text(&mut self, mut text: &str, depth: usize) -> Result<String, Error> {
        if depth > MAX_DEPTH {
            return Err(self.fault(format!("nest more than {MAX_DEPTH} deep")));
        }
        let Some(budget) = self.budget.checked_sub(text.len() + COST_OF_A_TEXT) else {
            return Err(self.fault(format!("expand to more than {BUDGET_MIB} MiB")));
        };
        self.budget = budget;

        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            let Some((inside, rest)) = split_outside_braces(after, '}') else { break };
            let escaped = before.strip_suffix('\\');
            expanded += escaped.unwrap_or(before);
            let value = if escaped.is_some() { None } else { self.placeholder(inside, depth + 1)? };
            // As in Spring, a placeholder that nothing answers stays as it was written.
            expanded += &value.unwrap_or_else(|| format!("${{{inside}}}"));
            text = rest;
        }
        Ok(expanded + text)
    }

    fn placeholder(&mut self, inside: &str, depth: usize) -> Result<Option<String>, Error> {
        let (key, default) = match split_outside_braces(inside, ':') {
            Some((key, default)) => (key, Some(default)),
            None => (inside, None),
        };
        let key = self.text(key, depth)?;
        let layers = self.layers;
        match *self.found.entry(key).or_insert_with_key(|key| find(layers, key)) {
            Some((layer, entry)) => self.entry(layer, entry, depth).map(Some),
            None => default.map(|default| self.text(default, depth)).transpose(),
        }
    }

    fn fault(&self, problem: String) -> Error {
        let subject = self.open.first().map(|(layer, entry)| layer.describe(entry));
        Error(format!("the placeholders of {} {problem}", subject.unwrap_or_default()))
    }
}

/// A name in capitals is taken literally, so that `--query=${QUERY}` does not mean itself.
fn find<'a>(layers: &'a [Arc<Layer>], key: &str) -> Option<(&'a Layer, &'a Entry)> {
    let is_relaxed = key.contains(char::is_lowercase);
    layers.iter().find_map(|layer| {
        let entry = layer.entry_spelt(key).or_else(|| layer.entry(key).filter(|_| is_relaxed));
        Some((&**layer, entry?))
    })
}

fn split_outside_braces(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut open_braces = 0_usize;
    text.split_once(|character| {
        match character {
            _ if character == separator && open_braces == 0 => return true,
            '{' => open_braces += 1,
            '}' => open_braces = open_braces.saturating_sub(1),
            _ => {}
        }
        false
    })
}
