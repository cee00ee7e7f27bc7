//! What makes two values the same: as a key, for Java's `equals`, and for its `hashCode`.

use std::collections::HashMap;
use std::mem::discriminant;

use ferroflow_message::wire::put_bytes;

use crate::{EvalError, Number, Value};

impl Value<'_> {
    /// Appends the value's identity as a key. Its digest is stored, so **the format is stable**:
    ///
    /// | Value | Bytes |
    /// |---|---|
    /// | null, true, false | `n`, `t`, `f` |
    /// | number | `d`, length, its spelling as a payload, so `1`, `1.0` and `1.00` differ |
    /// | text, bytes, UUID | `s`, length, the unescaped bytes |
    /// | list, array | `[`, the elements, `]` |
    /// | map, object | `{`, each name as text and its value, in the order given, `}` |
    ///
    /// A length is 4 bytes, big-endian.
    pub fn write_key(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(b'n'),
            Self::Bool(bool) => out.push(if *bool { b't' } else { b'f' }),
            Self::Number(_) => put_tagged(out, b'd', self.to_payload().as_deref()),
            Self::Text(_) | Self::Bytes(_) | Self::Uuid(_) => {
                put_tagged(out, b's', self.to_payload().as_deref())
            }
            Self::Json(_) => self.expanded().write_key(out),
            Self::List(list) => {
                out.push(b'[');
                list.iter().for_each(|element| element.write_key(out));
                out.push(b']');
            }
            Self::Map(map) => {
                out.push(b'{');
                for (name, value) in map {
                    put_tagged(out, b's', Some(name.as_bytes()));
                    value.write_key(out);
                }
                out.push(b'}');
            }
        }
    }

    /// Java's `hashCode`, from which Spring picks a partition. Bytes, which Java hashes by their
    /// address, hash as their text. Null is an error, as it is in Spring.
    pub fn java_hash(&self) -> Result<i32, EvalError> {
        match self {
            Self::Null => Err(EvalError("the key is null".into())),
            _ => Ok(self.hash_code()),
        }
    }

    fn hash_code(&self) -> i32 {
        match self {
            Self::Null => 0,
            Self::Bool(true) => 1231,
            Self::Bool(false) => 1237,
            Self::Number(number) => match number.typed() {
                Number::Int(int) => int,
                Number::Long(long) => hash_long(long as u64),
                Number::Double(x) => hash_long(if x.is_nan() { f64::NAN } else { x }.to_bits()),
                Number::Written(digits) => hash_big_integer(&digits),
            },
            Self::Text(text) => hash_text(text),
            Self::Bytes(bytes) => hash_text(&String::from_utf8_lossy(bytes)),
            Self::Uuid(uuid) => hash_long(uuid.as_u64_pair().0 ^ uuid.as_u64_pair().1),
            Self::Json(_) => self.expanded().hash_code(),
            Self::List(list) => hash_sequence(1, list.iter().map(Self::hash_code)),
            Self::Map(map) => map
                .iter()
                .map(|(name, value)| hash_text(name) ^ value.hash_code())
                .fold(0, i32::wrapping_add),
        }
    }

    /// Java's `equals`: numbers of different types differ, and the order of members is ignored.
    pub(crate) fn equals(&self, other: &Value<'_>) -> bool {
        match (self, other) {
            (Self::Null, Value::Null) => true,
            (Self::Bool(a), Value::Bool(b)) => a == b,
            (Self::Number(a), Value::Number(b)) => {
                discriminant(&a.typed()) == discriminant(&b.typed())
                    && a.compare(b).is_some_and(|order| order.is_eq())
            }
            (Self::Text(a), Value::Text(b)) => a == b,
            (Self::Bytes(a), Value::Bytes(b)) => a == b,
            (Self::Uuid(a), Value::Uuid(b)) => a == b,
            (Self::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.equals(b))
            }
            (Self::Map(a), Value::Map(b)) if a.len() == b.len() => {
                let b: HashMap<_, _> = b.iter().map(|(name, value)| (name, value)).collect();
                a.iter().all(|(name, a)| b.get(name).is_some_and(|b| a.equals(b)))
            }
            (Self::Json(_), _) | (_, Value::Json(_)) => self.expanded().equals(&other.expanded()),
            _ => false,
        }
    }
}

fn hash_sequence(seed: i32, parts: impl Iterator<Item = i32>) -> i32 {
    parts.fold(seed, |hash, part| hash.wrapping_mul(31).wrapping_add(part))
}

fn hash_text(text: &str) -> i32 {
    hash_sequence(0, text.encode_utf16().map(i32::from))
}

fn hash_long(bits: u64) -> i32 {
    (bits ^ (bits >> 32)) as i32
}

/// `BigInteger` hashes the 32-bit words of its magnitude, highest first.
fn hash_big_integer(text: &str) -> i32 {
    let mut words: Vec<u32> = Vec::new();
    for digit in text.chars().filter_map(|c| c.to_digit(10)) {
        let carry = words.iter_mut().fold(digit, |carry, word| {
            let sum = u64::from(*word) * 10 + u64::from(carry);
            *word = sum as u32;
            (sum >> 32) as u32
        });
        words.extend((carry > 0).then_some(carry));
    }
    let hash = hash_sequence(0, words.iter().rev().map(|&word| word as i32));
    if text.starts_with('-') { hash.wrapping_neg() } else { hash }
}

fn put_tagged(out: &mut Vec<u8>, tag: u8, bytes: Option<&[u8]>) {
    out.push(tag);
    put_bytes(out, bytes);
}
