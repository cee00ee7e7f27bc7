use std::fmt;

use winnow::ascii::digit1;
use winnow::combinator::{alt, delimited, opt, repeat};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{any, none_of, one_of, take_while};

use crate::SyntaxError;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'s> {
    Word(&'s str),
    Number(&'s str),
    Text(String),
    Symbol(&'s str),
    End,
}

/// The spelling in an expression's canonical form, which is stored.
impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) | Self::Symbol(text) => text.fmt(f),
            Self::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::End => f.write_str("the end"),
        }
    }
}

/// Each token with its byte offset.
pub(super) fn tokens(source: &str) -> Result<Vec<(usize, Token<'_>)>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_ascii_start();
    while !rest.is_empty() {
        let offset = source.len() - rest.len();
        let token = token(&mut rest)
            .map_err(|_| SyntaxError::after(&source[..offset], "the string is not closed"))?;
        tokens.push((offset, token));
        rest = rest.trim_ascii_start();
    }
    Ok(tokens)
}

fn token<'s>(input: &mut &'s str) -> Result<Token<'s>, EmptyError> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let number = (digit1, opt(('.', digit1)), opt(exponent), take_while(0.., in_word)).take();
    let pair = (any, any).take().verify(|pair: &str| PAIRS.contains(&pair));
    alt((
        alt((text('\''), text('"'))).map(Token::Text),
        number.map(Token::Number),
        pair.map(Token::Symbol),
        take_while(1.., in_word).map(Token::Word),
        none_of(['\'', '"']).take().map(Token::Symbol),
    ))
    .parse_next(input)
}

const PAIRS: [&str; 14] =
    ["==", "!=", "<=", ">=", "&&", "||", "?.", "?:", "++", "--", "?[", "![", "^[", "$["];

/// A quote is doubled, and a backslash is only a backslash.
fn text<'s>(quote: char) -> impl Parser<&'s str, String, EmptyError> {
    delimited(quote, repeat(0.., alt((none_of(quote), (quote, quote).value(quote)))), quote)
}
