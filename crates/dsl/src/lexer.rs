//! Cuts a definition into tokens. All of it is cut before any is parsed, so a fault found here is
//! reported ahead of an earlier one in the grammar.

use crate::error::{Error, Fault};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A name, or a value that stands as written.
    Word,
    /// A value whose outer quotes are to be removed.
    Quoted,
    Dashes,
    DoublePipe,
    Symbol(char),
}

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub(crate) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Error> {
    let mut tokens = Vec::<Token>::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        if matches!(first, ' ' | '\t' | '\r') {
            start += 1;
            continue;
        }
        let rest = &text[start..];
        let touches_equals =
            tokens.last().is_some_and(|last| last.kind == Kind::Symbol('=') && last.end() == start);
        let found = if touches_equals && first != '\n' { value(rest) } else { token(rest, first) };
        let (kind, length) = found.map_err(|fault| fault.at(start))?;
        tokens.push(Token { kind, text: &rest[..length], start });
        start += length;
    }
    Ok(tokens)
}

fn token(text: &str, first: char) -> Result<(Kind, usize), Fault> {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '$' | '-');
    match first {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => {
            Ok((Kind::Word, text.find(|it| !is_in_word(it)).unwrap_or(text.len())))
        }
        '-' if text.starts_with("--") => Ok((Kind::Dashes, 2)),
        '|' if text.starts_with("||") => Ok((Kind::DoublePipe, 2)),
        '=' | '|' | '>' | ':' | '.' | '*' | '/' | '#' | '&' | '<' | ';' | '@' | '\n' => {
            Ok((Kind::Symbol(first), 1))
        }
        '\'' | '"' => quoted(text, first).ok_or(Fault::UnclosedQuote(first)),
        '-' => Err(Fault::SingleDash),
        '\\' => Err(Fault::Backslash),
        _ => Err(Fault::IllegalCharacter(first)),
    }
}

/// A string that touches no `=`. A doubled quote does not end it.
fn quoted(text: &str, quote: char) -> Option<(Kind, usize)> {
    let mut rest = text;
    while let Some(inside) = rest.strip_prefix(quote) {
        rest = inside.split_once(quote)?.1;
    }
    Some((Kind::Quoted, text.len() - rest.len()))
}

/// The value at the start of `text`: all up to a blank, `|`, `;` or `>` that is outside quotes.
///
/// If it starts with a quote, only that kind counts, and they are removed only when they wrap all
/// of it, so that `'a'+'b'` keeps its own. Otherwise either kind opens and closes a run.
pub(crate) fn value(text: &str) -> Result<(Kind, usize), Fault> {
    let leading = text.chars().next().filter(|first| matches!(first, '\'' | '"'));
    let mut characters = text.char_indices().skip(usize::from(leading.is_some())).peekable();
    let mut is_open = leading.is_some();
    let mut closed_runs = 0;
    let mut length = text.len();
    while let Some((at, character)) = characters.next() {
        match character {
            '\'' if leading == Some('\'') && characters.next_if(|it| it.1 == '\'').is_some() => {}
            '\'' | '"' if leading.is_none_or(|quote| quote == character) => {
                closed_runs += usize::from(is_open);
                is_open = !is_open;
            }
            ' ' | '\t' | '\r' | '\n' | '|' | ';' | '>' if !is_open => {
                length = at;
                break;
            }
            _ => {}
        }
    }
    match (leading, closed_runs) {
        (Some(quote), 0) => Err(Fault::UnclosedQuote(quote)),
        (Some(quote), 1) if text[..length].ends_with(quote) => Ok((Kind::Quoted, length)),
        _ if length == 0 => Err(Fault::NoValue),
        _ => Ok((Kind::Word, length)),
    }
}

/// The text of a [`Kind::Quoted`] token without its outer quotes, and with doubled ones halved.
pub(crate) fn unquote(text: &str) -> String {
    let quote = &text[..1];
    text[1..text.len() - 1].replace(&quote.repeat(2), quote)
}
