use std::collections::HashSet;

use crate::error::{Error, Fault};
use crate::lexer::{self, Kind, Token};
use crate::{App, Argument, Destination, Role, Stream};

const ARROW: Kind = Kind::Symbol('>');
const COLON: Kind = Kind::Symbol(':');
const DOT: Kind = Kind::Symbol('.');
const EQUALS: Kind = Kind::Symbol('=');
const PIPE: Kind = Kind::Symbol('|');

/// Parses a stream definition. `given_name` is a name that comes beside the text: it is only
/// checked, and a fault in it has position 0.
pub fn parse(text: &str, given_name: Option<&str>) -> Result<Stream, Error> {
    let tokens = lexer::tokens(text)?;
    let mut parser = Parser { tokens, next: 0, text_end: text.len(), labels: Vec::new() };
    let stream = parser.stream()?;

    let inline_name = stream.name.as_deref().zip(parser.tokens.first().map(|first| first.start));
    for (name, position) in inline_name.into_iter().chain(given_name.map(|name| (name, 0))) {
        if !is_stream_name(name) {
            return Err(Fault::IllegalStreamName(name.into()).at(position));
        }
    }
    let mut seen = HashSet::new();
    match parser.labels.iter().find(|label| !seen.insert(label.text)) {
        Some(repeat) => Err(Fault::DuplicateLabel(repeat.text.into()).at(repeat.start)),
        None => Ok(stream),
    }
}

fn is_stream_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$'))
        && name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '$' | '-'))
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    text_end: usize,
    /// Of each app, its label or else its name.
    labels: Vec<Token<'a>>,
}

/// The grammar.
impl Parser<'_> {
    fn stream(&mut self) -> Result<Stream, Error> {
        let name = self.name()?;
        let source = self.source()?;
        let is_bridge = source.is_some() && self.peek(COLON).is_some() && !self.has_ahead(PIPE);
        let (apps, has_sink) = if is_bridge {
            (vec![self.bridge()], true)
        } else {
            (self.apps(source.is_some())?, self.accept(ARROW).is_some())
        };
        let sink = has_sink.then(|| self.destination()).transpose()?;
        match self.rest().first() {
            None => Ok(Stream { name, source, apps, sink }),
            Some(extra) if extra.text == "\n" => Err(Fault::LineBreak.at(extra.start)),
            Some(extra) => Err(Fault::LeftOver.at(extra.start)),
        }
    }

    fn name(&mut self) -> Result<Option<String>, Error> {
        let &[name, Token { kind: EQUALS, .. }, ..] = self.rest() else { return Ok(None) };
        if name.kind != Kind::Word {
            return Err(Fault::IllegalStreamName(name.text.into()).at(name.start));
        }
        self.next += 2;
        Ok(Some(name.text.into()))
    }

    fn source(&mut self) -> Result<Option<Destination>, Error> {
        let first_joint = self.rest().iter().find(|token| matches!(token.kind, ARROW | PIPE));
        if self.peek(COLON).is_none() || first_joint.is_none_or(|joint| joint.kind == PIPE) {
            return Ok(None);
        }
        let source = self.destination()?;
        self.expect(ARROW, "a > and an app")?;
        Ok(Some(source))
    }

    /// The app that `:a > :b` implies, placed at the `>`.
    fn bridge(&self) -> App {
        let position = self.previous().map_or(0, |arrow| arrow.start);
        let (name, label) = ("bridge".into(), "bridge".into());
        App { name, label, role: Role::Processor, options: Vec::new(), position }
    }

    fn apps(&mut self, has_source: bool) -> Result<Vec<App>, Error> {
        let mut apps = Vec::new();
        let mut last_joint: Option<Token> = None;
        loop {
            apps.push(self.app(has_source || last_joint.is_some_and(|it| it.kind == PIPE))?);
            let Some(joint) = self.accept(PIPE).or_else(|| self.accept(Kind::DoublePipe)) else {
                break;
            };
            if has_source && joint.kind == Kind::DoublePipe {
                return Err(Fault::ListWithDestination.at(joint.start));
            }
            if last_joint.replace(joint).is_some_and(|last| last.kind != joint.kind) {
                return Err(Fault::MixedPipes.at(joint.start));
            }
        }
        match last_joint {
            Some(joint) if joint.kind == Kind::DoublePipe && self.peek(ARROW).is_some() => {
                Err(Fault::ListWithDestination.at(joint.start))
            }
            _ => Ok(apps),
        }
    }

    fn app(&mut self, has_input: bool) -> Result<App, Error> {
        let label = self.advance("an app's name")?;
        match label.kind {
            Kind::Word => self.labels.push(label),
            COLON if self.tokens.len() == 1 => return Err(Fault::LoneColon.at(label.start)),
            COLON => return Err(Fault::DestinationAsApp.at(label.start)),
            _ => return Err(Fault::NoApp.at(label.start)),
        }
        let mut name = label;
        if self.accept_touching(|kind| kind == COLON).is_some() {
            if let Some(touching) = self.touching() {
                return Err(Fault::NoBlankAfterLabel.at(touching.start));
            }
            name = self.expect(Kind::Word, "an app's name")?;
            if self.accept_touching(|kind| kind == COLON).is_some() {
                return Err(Fault::SecondLabel.at(name.start));
            }
        }
        let options = self.options()?;
        let has_output = self.peek(PIPE).or(self.peek(ARROW)).is_some();
        let role = match (has_input, has_output) {
            (false, true) => Role::Source,
            (true, true) => Role::Processor,
            (true, false) => Role::Sink,
            (false, false) => Role::Unbound,
        };
        let position = name.start;
        Ok(App { name: name.text.into(), label: label.text.into(), role, options, position })
    }

    fn destination(&mut self) -> Result<Destination, Error> {
        const NAME: &str = "a destination's name";
        let is_piece = |kind| matches!(kind, Kind::Word | Kind::Symbol('*' | '/' | '#'));
        let colon = self.advance("an app or a destination")?;
        if colon.kind != COLON {
            return Err(Fault::NoDestination.at(colon.start));
        }
        let first = self.advance(NAME).map_err(|_| Fault::EndsEarly(NAME).at(colon.start))?;
        if !is_piece(first.kind) {
            return Err(Fault::BadDestinationName.at(first.start));
        }
        let mut name = first.text.to_owned();
        while let Some(piece) = self.accept_touching(|kind| is_piece(kind) || kind == DOT) {
            name += piece.text;
        }
        if name.ends_with('.') {
            let is_touching = self.touching().is_some();
            let fault =
                if is_touching { Fault::BadDestinationName } else { Fault::BlankInDestination };
            return Err(fault.at(self.advance(NAME)?.start));
        }
        self.refuse_blank_before(DOT, Fault::BlankInDestination)?;
        Ok(Destination { name, options: self.options()?, position: first.start })
    }

    fn options(&mut self) -> Result<Vec<Argument>, Error> {
        if let Some(dashes) = self.accept_touching(|kind| kind == Kind::Dashes) {
            return Err(Fault::NoBlankBeforeOption.at(dashes.start));
        }
        let mut options = Vec::new();
        while let Some(dashes) = self.accept(Kind::Dashes) {
            let (name, value) = (self.option_name()?, self.option_value()?);
            options.push(Argument { name, value, position: dashes.start });
        }
        Ok(options)
    }

    fn option_name(&mut self) -> Result<String, Error> {
        self.refuse_blank_before(Kind::Word, Fault::BlankAfterDashes)?;
        let mut name = self.expect(Kind::Word, "an option's name")?.text.to_owned();
        while self.accept_touching(|kind| kind == DOT).is_some() {
            self.refuse_blank_before(Kind::Word, Fault::BlankInOptionName)?;
            name.extend([".", self.expect(Kind::Word, "the rest of the option's name")?.text]);
        }
        self.refuse_blank_before(DOT, Fault::BlankInOptionName)?;
        Ok(name)
    }

    fn option_value(&mut self) -> Result<String, Error> {
        self.refuse_blank_before(EQUALS, Fault::BlankBeforeEquals)?;
        self.expect(EQUALS, "the option's = and value")?;
        self.refuse_blank_before(Kind::Word, Fault::BlankAfterEquals)?;
        let value = self.advance("the option's value")?;
        match value.kind {
            Kind::Word => Ok(value.text.into()),
            Kind::Quoted => Ok(lexer::unquote(value.text)),
            _ => Err(Fault::NoValue.at(value.start)),
        }
    }
}

/// Moving through the tokens.
impl<'a> Parser<'a> {
    fn rest(&self) -> &[Token<'a>] {
        &self.tokens[self.next..]
    }

    fn previous(&self) -> Option<&Token<'a>> {
        self.tokens[..self.next].last()
    }

    fn has_ahead(&self, kind: Kind) -> bool {
        self.rest().iter().any(|token| token.kind == kind)
    }

    fn peek(&self, kind: Kind) -> Option<Token<'a>> {
        self.rest().first().copied().filter(|token| token.kind == kind)
    }

    /// The next token, if no blank comes before it.
    fn touching(&self) -> Option<Token<'a>> {
        let end = self.previous()?.end();
        self.rest().first().copied().filter(|token| token.start == end)
    }

    fn accept(&mut self, kind: Kind) -> Option<Token<'a>> {
        self.peek(kind).inspect(|_| self.next += 1)
    }

    fn accept_touching(&mut self, is_wanted: impl Fn(Kind) -> bool) -> Option<Token<'a>> {
        self.touching().filter(|token| is_wanted(token.kind)).inspect(|_| self.next += 1)
    }

    fn advance(&mut self, wanted: &'static str) -> Result<Token<'a>, Error> {
        let token = self.rest().first().copied().inspect(|_| self.next += 1);
        token.ok_or_else(|| Fault::EndsEarly(wanted).at(self.text_end))
    }

    fn expect(&mut self, kind: Kind, wanted: &'static str) -> Result<Token<'a>, Error> {
        let token = self.advance(wanted)?;
        if token.kind == kind { Ok(token) } else { Err(Fault::Expected(wanted).at(token.start)) }
    }

    fn refuse_blank_before(&self, kind: Kind, fault: Fault) -> Result<(), Error> {
        match self.peek(kind) {
            Some(token) if self.touching().is_none() => Err(fault.at(token.start)),
            _ => Ok(()),
        }
    }
}
