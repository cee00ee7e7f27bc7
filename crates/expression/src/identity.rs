//! What makes two values the same key.

use ferroflow_message::wire::put_bytes;

use crate::Value;

impl Value<'_> {
    /// Appends the value's identity as a key. Its digest is stored, so **the format is stable**:
    ///
    /// | Value | Bytes |
    /// |---|---|
    /// | null, true, false | `n`, `t`, `f` |
    /// | number | `d`, length, its spelling as a payload, so `1`, `1.0` and `1.00` differ |
    /// | text, bytes | `s`, length, the unescaped bytes |
    /// | list, array | `[`, the elements, `]` |
    /// | map, object | `{`, each name as text and its value, in the order given, `}` |
    ///
    /// A length is 4 bytes, big-endian.
    pub fn write_key(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(b'n'),
            Self::Bool(bool) => out.push(if *bool { b't' } else { b'f' }),
            Self::Number(_) => put_tagged(out, b'd', self.to_payload().as_deref()),
            Self::Text(_) | Self::Bytes(_) => put_tagged(out, b's', self.to_payload().as_deref()),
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
}

fn put_tagged(out: &mut Vec<u8>, tag: u8, bytes: Option<&[u8]>) {
    out.push(tag);
    put_bytes(out, bytes);
}
