use serde::{Deserialize, Serialize};

use crate::{Error, Result, format};

/// What state was built from. State that is opened with anything else would give wrong answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The version of the state and shuffle formats.
    format: u32,
    input: String,
    key: String,
    partitions: usize,
}

impl Identity {
    /// The first byte of an identity record's key.
    pub const TAG: u8 = format::IDENTITY;
    const FORMAT: u32 = 1;

    pub fn new(input: &str, key_rule: &str, partitions: usize) -> Self {
        Self { format: Self::FORMAT, input: input.into(), key: key_rule.into(), partitions }
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::json!(self).to_string().into_bytes()
    }

    /// Refuses a `stored` identity that is not this one.
    pub fn check(&self, stored: &[u8]) -> Result<()> {
        let stored: Self = serde_json::from_slice(stored).map_err(|_| Error::Format)?;
        if stored.format != Self::FORMAT {
            return Err(Error::Format);
        }
        let aspects = |of: &Self| {
            [format!("`{}`", of.input), format!("`{}`", of.key), of.partitions.to_string()]
        };
        let names = ["the input", "the key rule", "a partition count of"];
        let mut pairs = names.into_iter().zip(aspects(&stored).into_iter().zip(aspects(self)));
        match pairs.find(|(_, (stored, given))| stored != given) {
            Some((what, (stored, given))) => Err(Error::Mismatch { what, stored, given }),
            None => Ok(()),
        }
    }
}
