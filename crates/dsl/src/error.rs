/// A fault in a stream definition. It displays as one sentence; [`point_at`](crate::point_at)
/// shows the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct Error {
    /// The number that Data Flow gives this fault.
    pub code: u16,
    /// A byte offset into the definition.
    pub position: usize,
    fault: Fault,
}

/// No message quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error(
        "the stream cannot go on like this: join apps with |, start options with --, \
         and quote a value that holds a blank, |, ; or >"
    )]
    LeftOver,
    #[error("a stream definition is one line: remove the line break")]
    LineBreak,
    #[error("an option's name must touch its --: remove the blank")]
    BlankAfterDashes,
    #[error("an option's = must touch its name: remove the blank")]
    BlankBeforeEquals,
    #[error("an option's value must touch its =: remove the blank")]
    BlankAfterEquals,
    #[error("the option has no value: write one after the =, or '' for an empty one")]
    NoValue,
    #[error("this quote is never closed: add a {0} at the end of the value")]
    UnclosedQuote(char),
    #[error("an option starts with two dashes, as in --name=value")]
    SingleDash,
    #[error("{0} should come here")]
    Expected(&'static str),
    #[error("the definition ends where {0} should come")]
    EndsEarly(&'static str),
    #[error("a backslash escapes nothing here: remove it, or quote the value that it belongs to")]
    Backslash,
    #[error("{0:?} may appear only in an option's value: quote the value if it holds blanks")]
    IllegalCharacter(char),
    #[error("an app's name should come here")]
    NoApp,
    #[error("a destination is joined with > and not |, as in :topic > app > :other")]
    DestinationAsApp,
    #[error("an option needs a blank before its --")]
    NoBlankBeforeOption,
    #[error(
        "{0:?} cannot name a stream: start with a letter, and go on with letters, digits, - or _"
    )]
    IllegalStreamName(String),
    #[error(
        "a destination, such as :topic, should follow >; if the > is part of a value, \
         quote the value"
    )]
    NoDestination,
    #[error("a destination's name cannot hold a blank")]
    BlankInDestination,
    #[error("two apps go by {0:?}: give one a label of its own, as in `second: app`")]
    DuplicateLabel(String),
    #[error("an option's name cannot hold a blank")]
    BlankInOptionName,
    #[error("a label's colon needs a blank after it, as in `label: app`")]
    NoBlankAfterLabel,
    #[error("a colon alone is no stream: write one such as :topic > log")]
    LoneColon,
    #[error("an app takes one label at most: remove one")]
    SecondLabel,
    #[error("| and || cannot be mixed: use | throughout, or quote the value that holds the ||")]
    MixedPipes,
    #[error("apps listed with || cannot use a destination: join them with |")]
    ListWithDestination,
    #[error("a destination's name, of letters, digits, - and _, should come here")]
    BadDestinationName,
}

impl Fault {
    pub fn at(self, position: usize) -> Error {
        let code = match self {
            Self::LeftOver | Self::LineBreak => 100,
            Self::BlankAfterDashes => 101,
            Self::BlankBeforeEquals => 102,
            Self::BlankAfterEquals => 103,
            Self::NoValue => 105,
            Self::UnclosedQuote('"') => 106,
            Self::UnclosedQuote(_) => 107,
            Self::SingleDash => 108,
            Self::Expected(_) => 111,
            Self::EndsEarly(_) => 112,
            Self::Backslash => 114,
            Self::IllegalCharacter(_) => 115,
            Self::NoApp | Self::DestinationAsApp => 118,
            Self::NoBlankBeforeOption => 119,
            Self::IllegalStreamName(_) => 122,
            Self::NoDestination => 133,
            Self::BlankInDestination => 139,
            Self::DuplicateLabel(_) => 143,
            Self::BlankInOptionName => 145,
            Self::NoBlankAfterLabel => 147,
            Self::LoneColon => 148,
            Self::SecondLabel => 156,
            Self::MixedPipes => 169,
            Self::ListWithDestination => 170,
            Self::BadDestinationName => 171,
        };
        Error { code, position, fault: self }
    }
}
