use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::wire::{self, Reader};

pub const CONTENT_TYPE: &str = "contentType";

/// Spring's table from header name to Java class. A header with no entry reaches Java as bytes.
pub const TYPES_HEADER: &str = "spring_json_header_types";

/// Stands alone for the headers of a record that has more than the Kafka client reads.
const UNREADABLE_HEADER: &str = "x-ferroflow-unreadable-headers";

/// A header as Kafka holds it: the name need not be UTF-8, and the value may be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// A message's headers, in order, as one run of length-prefixed names and values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headers<'a>(&'a [u8]);

impl<'a> Headers<'a> {
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = Header<'a>> {
        let mut reader = Reader(self.0);
        std::iter::from_fn(move || Some(Header { name: reader.bytes()??, value: reader.bytes()? }))
    }

    /// Whether these stand for headers that could not be read.
    #[inline]
    pub fn are_unreadable(self) -> bool {
        self.iter().next().is_some_and(|first| first.name == UNREADABLE_HEADER.as_bytes())
    }

    /// The raw value. Of several with one name the last counts, as in Spring.
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        self.iter().filter(|header| header.name == name.as_bytes()).last()?.value
    }

    /// The value as text, whether or not the writer's Spring version quoted it.
    pub fn text(self, name: &str) -> Option<Cow<'a, str>> {
        let text = str::from_utf8(self.get(name)?).ok()?;
        Some(match text.strip_circumfix('"', '"') {
            None => Cow::Borrowed(text),
            Some(inner) if !inner.contains('\\') => Cow::Borrowed(inner),
            Some(_) => serde_json::from_str(text).map_or(Cow::Borrowed(text), Cow::Owned),
        })
    }

    /// The Java class of each typed header. Like Spring, this ignores a broken table.
    fn java_types(self) -> BTreeMap<String, String> {
        self.get(TYPES_HEADER)
            .and_then(|json| serde_json::from_slice(json).ok())
            .unwrap_or_default()
    }
}

/// The Java classes that Ferroflow declares for the headers it writes. Values are JSON text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JavaType {
    String,
    Integer,
    Long,
    Uuid,
    List,
}

impl JavaType {
    fn class(self) -> &'static str {
        match self {
            Self::String => "java.lang.String",
            Self::Integer => "java.lang.Integer",
            Self::Long => "java.lang.Long",
            Self::Uuid => "java.util.UUID",
            Self::List => "java.util.ArrayList",
        }
    }
}

/// Headers being built.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HeadersBuf(Vec<u8>);

impl HeadersBuf {
    /// Text headers in the one form that every Spring version reads: quoted, and typed.
    pub fn of_texts<'a>(texts: &[(&'a str, &'a str)]) -> Self {
        let mut headers = Self::default();
        Declarations::new(texts.iter().map(|&(name, _)| (name, JavaType::String)))
            .inherit(Headers::default(), &mut headers);
        texts.iter().for_each(|(name, text)| headers.push_text(name, text));
        headers
    }

    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub fn as_headers(&self) -> Headers<'_> {
        Headers(&self.0)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn mark_unreadable(&mut self) {
        self.0.clear();
        self.push_bytes(UNREADABLE_HEADER, b"true");
    }

    /// Replaces the content with a copy of `headers`.
    #[inline]
    pub fn set(&mut self, headers: Headers<'_>) {
        self.0.clear();
        self.0.extend_from_slice(headers.0);
    }

    #[inline]
    pub fn push(&mut self, header: Header<'_>) {
        wire::put_bytes(&mut self.0, Some(header.name));
        wire::put_bytes(&mut self.0, header.value);
    }

    #[inline]
    pub fn push_bytes(&mut self, name: &str, value: &[u8]) {
        self.push(Header { name: name.as_bytes(), value: Some(value) });
    }

    /// Appends `text` as a JSON string, for a header declared as [`JavaType::String`].
    pub fn push_text(&mut self, name: &str, text: &str) {
        self.push_json(name, text);
    }

    pub fn push_json(&mut self, name: &str, value: &(impl serde::Serialize + ?Sized)) {
        wire::put_bytes(&mut self.0, Some(name.as_bytes()));
        wire::put_written(&mut self.0, |out| drop(serde_json::to_writer(out, value)));
    }
}

/// Headers that an app sets on its outputs, with their entries in Spring's table of types.
#[derive(Clone, Debug)]
pub struct Declarations {
    declared: Vec<(String, JavaType)>,
    /// The last inherited table and what it became: a stream's records rarely differ in it.
    inherited_table: Vec<u8>,
    merged_table: String,
}

impl Declarations {
    pub fn new<'a>(declared: impl IntoIterator<Item = (&'a str, JavaType)>) -> Self {
        let declared = declared.into_iter().map(|(name, java)| (name.into(), java)).collect();
        Self { declared, inherited_table: Vec::new(), merged_table: String::new() }
    }

    /// Makes these the declared headers. That is cheap if they already are.
    pub fn redeclare<'a>(&mut self, declared: impl Iterator<Item = (&'a str, JavaType)> + Clone) {
        let mut pairs = self.declared.iter().zip(declared.clone());
        if self.declared.len() != declared.clone().count()
            || pairs.any(|(old, new)| old.0 != new.0 || old.1 != new.1)
        {
            *self = Self::new(declared);
        }
    }

    /// Fills `out` with `inherited`, less the declared names, and with the merged table.
    /// The caller then pushes the declared headers' values.
    pub fn inherit(&mut self, inherited: Headers<'_>, out: &mut HeadersBuf) {
        out.0.clear();
        let mut table: &[u8] = &[];
        for header in inherited.iter() {
            if header.name == TYPES_HEADER.as_bytes() {
                table = header.value.unwrap_or_default();
            } else if !self.declared.iter().any(|(name, _)| name.as_bytes() == header.name) {
                out.push(header);
            }
        }
        if self.merged_table.is_empty() || self.inherited_table != table {
            let mut types = inherited.java_types();
            types.extend(
                self.declared.iter().map(|(name, java)| (name.clone(), java.class().into())),
            );
            self.merged_table = serde_json::Value::from_iter(types).to_string();
            self.inherited_table = table.to_vec();
        }
        out.push_bytes(TYPES_HEADER, self.merged_table.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_quoted_or_not() {
        for (raw, text) in
            [("a/b", "a/b"), (r#""a/b""#, "a/b"), (r#""a\/b""#, "a/b"), (r#"""#, r#"""#)]
        {
            let mut headers = HeadersBuf::default();
            headers.push_bytes("h", b"overridden");
            headers.push_bytes("h", raw.as_bytes());
            assert_eq!(headers.as_headers().text("h").as_deref(), Some(text));
        }
    }

    #[test]
    fn inheriting_keeps_foreign_headers_and_their_types() {
        let mut input = HeadersBuf::of_texts(&[("kept", "x"), ("count", "old")]);
        input.push(Header { name: b"\xff", value: None });
        let mut output = HeadersBuf::default();
        Declarations::new([("count", JavaType::Long)]).inherit(input.as_headers(), &mut output);
        output.push_bytes("count", b"3");

        let output = output.as_headers();
        let names: Vec<_> = output.iter().map(|header| header.name).collect();
        assert_eq!(names, [b"kept", &b"\xff"[..], TYPES_HEADER.as_bytes(), b"count"]);
        assert_eq!(output.get("kept"), Some(&br#""x""#[..]));
        assert_eq!(
            output.get(TYPES_HEADER),
            Some(&br#"{"count":"java.lang.Long","kept":"java.lang.String"}"#[..])
        );
    }
}
