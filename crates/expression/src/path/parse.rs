//! Jayway's path syntax, less the forms whose results there are accidents.

use std::cmp::Ordering;

use jsonpath_rust::parser::model::{Segment, Selector as Standard};
use winnow::ascii::{dec_int, take_escaped};
use winnow::combinator::{alt, delimited, opt, preceded, repeat, separated, terminated};
use winnow::error::ParserError;
use winnow::prelude::*;
use winnow::token::{any, none_of, take, take_till, take_while};

use super::filter::{Filter, Operand, Relation};
use super::raw::Selector;
use super::{Path, Step};
use crate::pattern::Whole;
use crate::{MAX_NESTING, Value, json};

/// Where parsing stopped. With a reason, no other reading is tried.
#[derive(Debug)]
pub(crate) struct Stop {
    pub bytes_left: usize,
    pub reason: Option<String>,
}

impl ParserError<&str> for Stop {
    type Inner = Self;

    fn from_input(input: &&str) -> Self {
        Self { bytes_left: input.len(), reason: None }
    }

    fn is_backtrack(&self) -> bool {
        self.reason.is_none()
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

type Parsed<T> = Result<T, Stop>;

fn refuse<T>(at: &str, reason: impl Into<String>) -> Parsed<T> {
    Err(Stop { bytes_left: at.len(), reason: Some(reason.into()) })
}

impl Path {
    pub fn parse(source: &str) -> Parsed<Self> {
        let rooted = match source.strip_prefix(['$', '@']) {
            Some(rest) => rest.to_owned(),
            None => format!(".{source}"),
        };
        let input = &mut rooted.as_str();
        let mut steps: Vec<Step> = Vec::new();
        while !at_end(input) {
            let start = *input;
            let step = step(input)?;
            match step {
                Step::Descend(_) if steps.iter().any(|step| matches!(step, Step::Descend(_))) => {
                    return refuse(start, "a second .. is not supported");
                }
                Step::Length if !at_end(input) || !steps.iter().all(Step::is_definite) => {
                    return refuse(
                        start,
                        "length() is supported only at the end of a definite path",
                    );
                }
                step => steps.push(step),
            }
        }
        Ok(Self::new(source, steps))
    }

    fn new(source: &str, steps: Vec<Step>) -> Self {
        let mut path = Self { source: source.into(), head: Vec::new(), rest: Vec::new() };
        for step in steps {
            match step {
                Step::Select(selector) if path.rest.is_empty() => path.head.push(selector),
                step => path.rest.push(step),
            }
        }
        path
    }
}

fn at_end(input: &str) -> bool {
    input.bytes().all(|byte| byte == b' ')
}

fn step(input: &mut &str) -> Parsed<Step> {
    let start = *input;
    if opt("..").parse_next(input)?.is_none() {
        return child(Within::Path).parse_next(input);
    }
    let selector = match alt((bracketed(Within::Path), dotted(Within::Path))).parse_next(input)? {
        Step::Select(Selector::Name(name)) => Standard::Name(name),
        Step::Select(Selector::Index(index)) if at_end(input) => Standard::Index(index.into()),
        Step::Select(Selector::Wildcard) if at_end(input) => Standard::Wildcard,
        _ => return refuse(start, ".. is supported only before a name, or a final * or index"),
    };
    Ok(Step::Descend(Segment::Descendant(Box::new(Segment::Selector(selector)))))
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Path,
    Filter,
}

fn child<'i>(within: Within) -> impl Parser<&'i str, Step, Stop> {
    alt((preceded(opt('.'), bracketed(within)), preceded('.', dotted(within))))
}

/// What follows a dot.
fn dotted(within: Within) -> impl Fn(&mut &str) -> Parsed<Step> {
    move |input| {
        let start = *input;
        if opt('*').parse_next(input)?.is_some() {
            return Ok(Step::Select(Selector::Wildcard));
        }
        let ends = if within == Within::Filter { ".[(<>=!~)" } else { ".[(" };
        let name = take_till(1.., |c: char| c.is_ascii_whitespace() || ends.contains(c))
            .parse_next(input)?;
        match (name, opt(alt(("()", "("))).parse_next(input)?) {
            (_, None) => Ok(Step::Select(Selector::Name(name.into()))),
            ("length" | "size", Some("()")) => Ok(Step::Length),
            _ => refuse(start, format!("the function {name}() is not supported")),
        }
    }
}

fn bracketed(within: Within) -> impl Fn(&mut &str) -> Parsed<Step> {
    move |input| {
        padded_after('[').parse_next(input)?;
        let step = match input.chars().next() {
            Some('*') => any.value(Step::Select(Selector::Wildcard)).parse_next(input)?,
            Some(quote @ ('\'' | '"')) => names(input, quote)?,
            Some('?') if within == Within::Filter => {
                return refuse(input, "a filter inside a filter is not supported");
            }
            Some('?') => {
                padded_after('?').parse_next(input)?;
                if !input.starts_with('(') {
                    return refuse(input, "a filter needs parentheses, as in [?(@.a > 1)]");
                }
                Step::Filter(test(input, 0)?)
            }
            _ => alt((slice, indexes)).parse_next(input)?,
        };
        close(input, ']')?;
        Ok(step)
    }
}

fn names(input: &mut &str, quote: char) -> Parsed<Step> {
    let mut names: Vec<_> = separated(1.., string(quote), padded(",")).parse_next(input)?;
    let is_last = input.trim_matches(' ') == "]";
    Ok(match names.len() {
        1 => Step::Select(Selector::Name(names.remove(0))),
        _ if is_last => Step::Merge(names),
        _ => Step::Members(Segment::Selectors(names.into_iter().map(Standard::Name).collect())),
    })
}

fn indexes(input: &mut &str) -> Parsed<Step> {
    let indexes: Vec<i32> = separated(1.., dec_int::<_, i32, _>, padded(",")).parse_next(input)?;
    Ok(match indexes[..] {
        [index] => Step::Select(Selector::Index(index)),
        _ => Step::Elements(Segment::Selectors(
            indexes.iter().map(|&i| Standard::Index(i.into())).collect(),
        )),
    })
}

fn slice(input: &mut &str) -> Parsed<Step> {
    let start = *input;
    let bound = || opt(dec_int::<_, i32, Stop>.map(i64::from));
    match (bound(), ':', bound(), opt(':')).parse_next(input)? {
        (.., Some(_)) => refuse(start, "a slice with a step is not supported"),
        (None, _, None, _) => refuse(start, "a slice needs a bound; [*] selects every element"),
        (Some(from), _, Some(to), _) if (from < 0) != (to < 0) => {
            refuse(start, "a slice with one negative bound and one not is not supported")
        }
        (from, _, to, _) => Ok(Step::Elements(Segment::Selector(Standard::Slice(from, to, None)))),
    }
}

fn any_of(input: &mut &str, depth: usize) -> Parsed<Filter> {
    let all = |input: &mut &str| {
        separated(1.., |input: &mut &str| test(input, depth), padded("&&"))
            .map(Filter::All)
            .parse_next(input)
    };
    separated(1.., all, padded("||")).map(Filter::Any).parse_next(input)
}

fn test(input: &mut &str, depth: usize) -> Parsed<Filter> {
    if depth > MAX_NESTING {
        return refuse(input, format!("a filter is nested more than {MAX_NESTING} deep"));
    }
    let not = |filter| Filter::Not(Box::new(filter));
    match opt(alt((padded_after('('), padded_after('!')))).parse_next(input)? {
        Some('(') => {
            let filter = any_of(input, depth + 1)?;
            close(input, ')').map(|()| filter)
        }
        // Jayway would ignore the `!` of `!@.a == 1`, so only a bare path may follow it.
        Some(_) if input.starts_with(['@', '$']) => {
            let start = *input;
            exists(start, operand(input)?).map(not)
        }
        Some(_) => test(input, depth + 1).map(not),
        None => relation(input),
    }
}

/// Jayway would look for a path from `$` in the candidate, not in the document.
fn exists(start: &str, operand: Operand) -> Parsed<Filter> {
    match operand {
        Operand::Current(_) => Ok(Filter::Exists(operand)),
        _ => refuse(start, "only a path from @ can be a test on its own"),
    }
}

fn relation(input: &mut &str) -> Parsed<Filter> {
    let start = *input;
    let left = operand(input)?;
    let symbol = take_while(1.., ['<', '>', '=', '!', '~']);
    let word = terminated(take_while(1.., char::is_alphabetic), ' ');
    let Some(operator) = opt(delimited(blanks, alt((symbol, word)), blanks)).parse_next(input)?
    else {
        return exists(start, left);
    };
    let operator = operator.to_ascii_lowercase();
    let relation = match operator.as_str() {
        "=~" => return Ok(Filter::Matches(left, pattern(input)?)),
        "==" | "!=" => Relation::Equal,
        "===" | "!==" => Relation::Identical,
        "<" => Relation::Ordered(Ordering::is_lt),
        "<=" => Relation::Ordered(Ordering::is_le),
        ">" => Relation::Ordered(Ordering::is_gt),
        ">=" => Relation::Ordered(Ordering::is_ge),
        "in" | "nin" => Relation::In,
        "contains" => Relation::Contains,
        "size" => Relation::Size,
        "empty" => Relation::Empty,
        "subsetof" => Relation::SubsetOf,
        "anyof" => Relation::AnyOf,
        "noneof" => Relation::NoneOf,
        _ => return refuse(start, format!("the filter operator {operator} is not supported")),
    };
    let right = operand(input)?;
    // Searching one part of the document for each element of another would take quadratic time.
    let supported = match (relation, &left, &right) {
        (Relation::Equal | Relation::Identical | Relation::Ordered(_), ..) => true,
        (_, Operand::Root(_), _) | (_, _, Operand::Root(_)) => false,
        (Relation::In | Relation::Contains, ..) => true,
        (Relation::Size, _, Operand::Literal(size)) => {
            size.as_f64().is_some_and(|n| n >= 0.0 && n.fract() == 0.0)
        }
        (Relation::Empty, _, Operand::Literal(wanted)) => wanted.as_bool().is_some(),
        (_, _, right) => matches!(right, Operand::Literal(Value::List(_))),
    };
    if !supported {
        return refuse(start, format!("{operator} is not supported with these operands"));
    }
    let filter = Filter::Relation(Box::new((left, relation, right)));
    Ok(if matches!(&*operator, "!=" | "!==" | "nin") {
        Filter::Not(Box::new(filter))
    } else {
        filter
    })
}

fn operand(input: &mut &str) -> Parsed<Operand> {
    let start = *input;
    let Some(root) = opt(alt(('@', '$'))).parse_next(input)? else {
        let list = delimited(padded_after('['), separated(0.., scalar, padded(",")), (blanks, ']'));
        return match opt(alt((scalar, list.map(Value::List)))).parse_next(input)? {
            Some(literal) => Ok(Operand::Literal(literal)),
            None => refuse(start, "expected a path, a scalar or a list of scalars"),
        };
    };
    let steps: Vec<Step> = repeat(0.., child(Within::Filter)).parse_next(input)?;
    let selectors = if let [rest @ .., Step::Length] = &steps[..] { rest } else { &steps };
    if !selectors.iter().all(|step| matches!(step, Step::Select(_)) && step.is_definite()) {
        return refuse(start, "a path inside a filter may hold only names and single indexes");
    }
    let path = Path::new("", steps);
    Ok(if root == '@' { Operand::Current(path) } else { Operand::Root(path) })
}

fn scalar(input: &mut &str) -> Parsed<Value<'static>> {
    let bare = take_while(1.., ('0'..='9', 'a'..='z', ['-', '+', '.', 'E']))
        .verify_map(|word: &str| json::parse(word.as_bytes()).ok().map(Value::into_owned));
    alt((alt((string('\''), string('"'))).map(|text| Value::Text(text.into())), bare))
        .parse_next(input)
}

fn pattern(input: &mut &str) -> Parsed<Whole> {
    let start = *input;
    let body = delimited('/', take_escaped(none_of(['/', '\\']), '\\', any), '/');
    let Some((body, flags)) =
        opt((body, take_while(0.., char::is_alphabetic))).parse_next(input)?
    else {
        return refuse(start, "expected a pattern between slashes");
    };
    let flags = if flags.is_empty() { String::new() } else { format!("(?{flags})") };
    Whole::new(&(flags + body)).or_else(|reason| refuse(start, reason))
}

fn string(quote: char) -> impl Fn(&mut &str) -> Parsed<String> {
    move |input| {
        let unicode = preceded('u', take(4usize))
            .verify_map(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?));
        let short = none_of('u').map(json::escaped_char);
        let character = alt((preceded('\\', alt((unicode, short))), none_of([quote, '\\'])));
        delimited(quote, repeat(0.., character), quote).parse_next(input)
    }
}

fn close(input: &mut &str, bracket: char) -> Parsed<()> {
    match preceded(blanks, opt(bracket)).parse_next(input)? {
        Some(_) => Ok(()),
        None => refuse(input, format!("expected {bracket}")),
    }
}

/// Jayway knows no white space but the blank.
fn blanks(input: &mut &str) -> Parsed<()> {
    take_while(0.., ' ').void().parse_next(input)
}

fn padded<'i>(symbol: &'static str) -> impl Parser<&'i str, &'i str, Stop> {
    delimited(blanks, symbol, blanks)
}

fn padded_after<'i>(symbol: char) -> impl Parser<&'i str, char, Stop> {
    terminated(symbol, blanks)
}
