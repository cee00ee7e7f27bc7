use ferroflow_app::{Batch, CONTENT_TYPE, Declarations, HeadersBuf, JavaType, Message};

use super::Next;
use crate::halt::Result;

/// Applies a binding's content type.
pub struct Retype {
    content_type: String,
    /// Whether a message's own type gives way.
    overrides: bool,
    declarations: Declarations,
    headers: HeadersBuf,
    outputs: Batch,
}

impl Retype {
    /// `None` if there is nothing to do, since a message with no type counts as JSON anyway.
    pub fn input(content_type: Option<String>) -> Option<Self> {
        content_type
            .filter(|given| given != "application/json")
            .map(|given| Self::new(given, false))
    }

    pub fn output(content_type: Option<String>) -> Option<Self> {
        content_type.map(|given| Self::new(given, true))
    }

    fn new(content_type: String, overrides: bool) -> Self {
        let declarations = Declarations::new([(CONTENT_TYPE, JavaType::String)]);
        Self {
            content_type,
            overrides,
            declarations,
            headers: HeadersBuf::default(),
            outputs: Batch::default(),
        }
    }

    pub fn apply<'a>(&'a mut self, message: Message<'a>) -> Message<'a> {
        if message
            .headers
            .text(CONTENT_TYPE)
            .is_some_and(|own| !self.overrides || own == self.content_type)
        {
            return message;
        }
        self.declarations.inherit(message.headers, &mut self.headers);
        self.headers.push_text(CONTENT_TYPE, &self.content_type);
        Message { headers: self.headers.as_headers(), ..message }
    }

    pub fn accept(&mut self, batch: &Batch, next: &mut Next<'_>) -> Result<()> {
        let mut outputs = std::mem::take(&mut self.outputs);
        outputs.follow(batch);
        batch.iter().for_each(|message| outputs.push(self.apply(message)));
        self.outputs = outputs;
        next.send(&self.outputs)
    }
}
