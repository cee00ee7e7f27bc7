//! SpEL's grammar, from the loosest operator to the tightest.

use std::cmp::Ordering;

use super::token::{Token, tokens};
use super::{Method, Node, Operator, Start, Step, message};
use crate::number::Arithmetic;
use crate::path::Path;
use crate::pattern::{Separator, Whole};
use crate::{MAX_NESTING, Number, SyntaxError, Value};

/// In characters. It is SpEL's limit too.
const MAX_LENGTH: usize = 10_000;

/// Tokens that begin a part of SpEL outside the subset.
const UNSUPPORTED: [(&[&str], &str); 9] = [
    (&["="], "assignment (equality is ==)"),
    (&["++", "--"], "an increment or decrement"),
    (&["^"], "the power operator"),
    (&["?[", "^[", "$["], "collection selection (use a #jsonPath filter)"),
    (&["!["], "collection projection (use a #jsonPath wildcard)"),
    (&["@", "&"], "a bean reference"),
    (&["instanceof"], "instanceof"),
    (&["between"], "between"),
    (&["$"], "an unresolved ${…} placeholder, or a bare path (use #jsonPath(payload,'$.name'))"),
];

// How tightly binary operators bind.
const OR: u8 = 0;
const AND: u8 = 1;
const COMPARISON: u8 = 2;
const SUM: u8 = 3;
const PRODUCT: u8 = 4;

type Parsed<T> = Result<T, SyntaxError>;

/// The compiled expression and its canonical form.
pub(crate) fn parse(source: &str) -> Parsed<(Node, String)> {
    if let Some((limit, _)) = source.char_indices().nth(MAX_LENGTH) {
        let reason = format!("the expression is longer than {MAX_LENGTH} characters");
        return Err(SyntaxError::after(&source[..limit], reason));
    }
    let mut parser = Parser { source, tokens: tokens(source)?, next: 0, depth: 0 };
    let root = parser.expression()?;
    if *parser.peek(0) != Token::End {
        return parser.unexpected("an operator or the end");
    }
    let spellings: Vec<_> = parser.tokens.iter().map(|(_, token)| token.to_string()).collect();
    Ok((root, spellings.join(" ")))
}

struct Parser<'s> {
    source: &'s str,
    tokens: Vec<(usize, Token<'s>)>,
    next: usize,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn expression(&mut self) -> Parsed<Node> {
        self.nested(|parser| {
            let node = parser.binary(OR)?;
            if parser.eat(&["?:"]) {
                Ok(node.then(Step::Default(parser.expression()?)))
            } else if parser.eat(&["?"]) {
                let if_true = parser.expression()?;
                parser.expect(":")?;
                Ok(node.then(Step::Choose(if_true, parser.expression()?)))
            } else {
                Ok(node)
            }
        })
    }

    /// Operands joined by operators that bind at least as tightly as `loosest`.
    fn binary(&mut self, loosest: u8) -> Parsed<Node> {
        let mut node = self.unary()?;
        let mut compared = false;
        loop {
            let ordered = |wanted| (COMPARISON, Some(Operator::Ordered(wanted)));
            let arithmetic = |level, operation| (level, Some(Operator::Arithmetic(operation)));
            let (level, operator) = match self.spelling().as_str() {
                "||" | "or" => (OR, None),
                "&&" | "and" => (AND, None),
                "matches" => (COMPARISON, None),
                "==" | "eq" => (COMPARISON, Some(Operator::Equal)),
                "!=" | "ne" => (COMPARISON, Some(Operator::NotEqual)),
                "<" | "lt" => ordered(Ordering::is_lt),
                "<=" | "le" => ordered(Ordering::is_le),
                ">" | "gt" => ordered(Ordering::is_gt),
                ">=" | "ge" => ordered(Ordering::is_ge),
                "+" => arithmetic(SUM, Arithmetic::Add),
                "-" => arithmetic(SUM, Arithmetic::Subtract),
                "*" => arithmetic(PRODUCT, Arithmetic::Multiply),
                "/" | "div" => arithmetic(PRODUCT, Arithmetic::Divide),
                "%" | "mod" => arithmetic(PRODUCT, Arithmetic::Remainder),
                _ => return Ok(node),
            };
            if level < loosest {
                return Ok(node);
            }
            if level == COMPARISON && std::mem::replace(&mut compared, true) {
                return self.refuse(self.next, "comparisons cannot be chained; join them with &&");
            }
            self.next += 1;
            node = match (operator, level) {
                (Some(operator), _) => node.then(Step::Binary(operator, self.binary(level + 1)?)),
                (None, OR) => node.then(Step::Or(self.binary(AND)?)),
                (None, AND) => node.then(Step::And(self.binary(COMPARISON)?)),
                (None, _) => {
                    node.then(Step::Stringify).then(Step::Matches(self.pattern(Whole::new)?))
                }
            };
        }
    }

    fn unary(&mut self) -> Parsed<Node> {
        let step = match self.spelling().as_str() {
            "!" | "not" => Step::Not,
            "-" => Step::Sign(Arithmetic::Subtract),
            "+" => Step::Sign(Arithmetic::Add),
            _ => return self.postfix(),
        };
        self.next += 1;
        Ok(self.nested(Self::unary)?.then(step))
    }

    fn postfix(&mut self) -> Parsed<Node> {
        let mut node = self.primary()?;
        loop {
            let at = self.next;
            let step = if self.eat(&["["]) {
                self.index()?
            } else if self.eat(&["?."]) {
                Step::UnlessNull(Box::new(self.member()?))
            } else if self.eat(&["."]) {
                self.member()?
            } else {
                return Ok(node);
            };
            node = node.then(step);
            if let Some((name, _)) = node.header().filter(|(n, _)| message::UNAVAILABLE.contains(n))
            {
                return self.refuse(at + 1, format!("the header {name} is not supported"));
            }
        }
    }

    fn index(&mut self) -> Parsed<Step> {
        let key = match (self.peek(0), self.peek(1)) {
            // A bare word is the key itself.
            (Token::Word(_), Token::Symbol("]")) => text(self.word()?),
            _ => self.expression()?,
        };
        self.expect("]")?;
        Ok(Step::Index(key))
    }

    fn member(&mut self) -> Parsed<Step> {
        let at = self.next;
        let name = self.word()?;
        if !self.eat(&["("]) {
            return Ok(Step::Property(name.into(), Path::member(name)));
        }
        let step = match (name, Method::named(name)) {
            ("split", _) => Step::Split(self.pattern(Separator::new)?),
            ("matches", _) => Step::Matches(self.pattern(Whole::new)?),
            (_, None) => return self.refuse(at, format!("the method {name}() is not supported")),
            (_, Some((method, counts))) => {
                let arguments = self.items(")", Self::expression)?;
                return match counts.contains(&arguments.len()) {
                    true => Ok(Step::Call(method, arguments)),
                    false => self.refuse(
                        at,
                        format!("{name}() with {} arguments is not supported", arguments.len()),
                    ),
                };
            }
        };
        self.expect(")")?;
        Ok(step)
    }

    fn primary(&mut self) -> Parsed<Node> {
        let at = self.next;
        let literal = |value| Ok(Node::new(Start::Literal(value)));
        let (token, spelling) = (self.peek(0).clone(), self.spelling());
        self.next += 1;
        match (token, spelling.as_str()) {
            (Token::Text(content), _) => Ok(text(&content)),
            (Token::Number(digits), _) => match number(digits) {
                Ok(number) => literal(Value::Number(number)),
                Err(reason) => self.refuse(at, reason),
            },
            (_, "true" | "false") => literal(Value::Bool(spelling == "true")),
            (_, "null") => literal(Value::Null),
            (Token::Word("payload"), _) => Ok(Node::new(Start::Payload)),
            (Token::Word("headers"), _) => Ok(Node::new(Start::Headers)),
            (_, "(") => self.closed(Self::expression),
            (_, "{") => self.collection().map(Node::new),
            (_, "#") => self.variable(),
            (_, "new") => self.constructor(),
            (Token::Word("T"), _) => self.static_call(),
            (Token::Word(name), _) if name != "$" => {
                self.refuse(at, format!("{name} is unknown; use payload, headers or quoted text"))
            }
            _ => {
                self.next = at;
                self.unexpected("a value")
            }
        }
    }

    fn collection(&mut self) -> Parsed<Start> {
        if self.eat(&[":"]) {
            return self.expect("}").map(|()| Start::Map(Vec::new()));
        }
        if *self.peek(1) != Token::Symbol(":") {
            return self.items("}", Self::expression).map(Start::List);
        }
        let mut keys = Vec::new();
        let entry = |parser: &mut Self| {
            let key = match parser.peek(0) {
                Token::Word(key) => key.to_string(),
                Token::Text(key) => key.clone(),
                _ => return parser.unexpected("a name or a string as the key"),
            };
            if keys.contains(&key) {
                return parser.refuse(parser.next, format!("the key {key} is repeated"));
            }
            keys.push(key.clone());
            parser.next += 1;
            parser.expect(":")?;
            Ok((key, parser.expression()?))
        };
        self.items("}", entry).map(Start::Map)
    }

    fn variable(&mut self) -> Parsed<Node> {
        let at = self.next - 1;
        if *self.peek(0) == Token::Symbol("{") {
            return self.refuse(at, "a #{…} template is not supported; write what is inside it");
        }
        match self.word()? {
            "jsonPath" => {
                self.expect("(")?;
                let document = self.expression()?;
                self.expect(",")?;
                Ok(document.then(Step::JsonPath(self.closed(Self::path)?)))
            }
            name @ ("root" | "this") => match (self.eat(&[".", "?."]), self.peek(0)) {
                (true, Token::Word("payload" | "headers")) => self.primary(),
                _ => self
                    .refuse(at, format!("#{name} is supported only before .payload or .headers")),
            },
            name => {
                self.refuse(at, format!("#{name} is not supported; the one function is #jsonPath"))
            }
        }
    }

    fn constructor(&mut self) -> Parsed<Node> {
        let at = self.next - 1;
        match self.class()?.as_str() {
            "String" => self.conversion(Method::NewString),
            "Integer" => self.conversion(Method::NewInteger),
            class => self.refuse(at, format!("new {class} is not supported")),
        }
    }

    fn static_call(&mut self) -> Parsed<Node> {
        let at = self.next - 1;
        self.expect("(")?;
        let class = self.closed(Self::class)?;
        if class == "Integer" && self.eat(&["."]) && self.word()? == "valueOf" {
            return self.conversion(Method::NewInteger);
        }
        self.refuse(at, format!("T({class}) is not supported, except in T(Integer).valueOf(…)"))
    }

    fn conversion(&mut self, method: Method) -> Parsed<Node> {
        self.expect("(")?;
        Ok(self.closed(Self::expression)?.then(Step::Call(method, Vec::new())))
    }

    fn class(&mut self) -> Parsed<String> {
        let mut parts = vec![self.word()?];
        while self.eat(&["."]) {
            parts.push(self.word()?);
        }
        Ok(parts.strip_prefix(&["java", "lang"]).unwrap_or(&parts).join("."))
    }

    fn path(&mut self) -> Parsed<Path> {
        let opening = self.offset(self.next);
        let source = self.string("the path")?;
        Path::parse(&source).map_err(|stop| {
            let before = &source[..source.len().saturating_sub(stop.bytes_left)];
            let doubled_quotes = before.matches(&self.source[opening..=opening]).count();
            let offset = opening + 1 + before.len() + doubled_quotes;
            let reason =
                stop.reason.unwrap_or("expected a name, *, an index, a slice or a filter".into());
            SyntaxError::after(&self.source[..offset], format!("JSONPath: {reason}"))
        })
    }

    fn pattern<T>(&mut self, compile: fn(&str) -> Result<T, String>) -> Parsed<T> {
        let at = self.next;
        compile(&self.string("the pattern")?).or_else(|reason| self.refuse(at, reason))
    }

    /// An argument that is compiled now, and so cannot be computed.
    fn string(&mut self, what: &str) -> Parsed<String> {
        let at = self.next;
        if let Token::Text(text) = self.peek(0).clone()
            && self.nested(|parser| parser.binary(SUM))?.literal_text().is_some()
        {
            return Ok(text);
        }
        self.refuse(at, format!("{what} must be one quoted string"))
    }

    fn items<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(&[close]) {
            if !items.is_empty() && !self.eat(&[","]) {
                return self.unexpected(&format!(", or {close}"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn closed<T>(&mut self, rule: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let inner = rule(self)?;
        self.expect(")").map(|()| inner)
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed<Node>) -> Parsed<Node> {
        if self.depth > MAX_NESTING {
            return self.refuse(self.next, format!("nested more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let node = rule(self);
        self.depth -= 1;
        node
    }

    fn word(&mut self) -> Parsed<&'s str> {
        let &Token::Word(word) = self.peek(0) else { return self.unexpected("a name") };
        self.next += 1;
        Ok(word)
    }

    fn peek(&self, ahead: usize) -> &Token<'s> {
        self.tokens.get(self.next + ahead).map_or(&Token::End, |(_, token)| token)
    }

    /// The next token as a keyword or symbol. SpEL's keywords ignore case.
    fn spelling(&self) -> String {
        self.peek(0).to_string().to_ascii_lowercase()
    }

    fn eat(&mut self, symbols: &[&str]) -> bool {
        let found = matches!(self.peek(0), Token::Symbol(symbol) if symbols.contains(symbol));
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(&[symbol]) { Ok(()) } else { self.unexpected(symbol) }
    }

    fn unexpected<T>(&self, expected: &str) -> Parsed<T> {
        let spelling = self.spelling();
        let reason = match UNSUPPORTED.iter().find(|(tokens, _)| tokens.contains(&&*spelling)) {
            Some((_, construct)) => format!("{construct} is not supported"),
            None => format!("expected {expected} but found {}", self.peek(0)),
        };
        self.refuse(self.next, reason)
    }

    fn refuse<T>(&self, token: usize, reason: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError::after(&self.source[..self.offset(token)], reason))
    }

    fn offset(&self, token: usize) -> usize {
        self.tokens.get(token).map_or(self.source.len(), |(offset, _)| *offset)
    }
}

fn text(content: &str) -> Node {
    Node::new(Start::Literal(Value::Text(content.to_owned().into())))
}

fn number(literal: &str) -> Result<Number<'static>, String> {
    let number = if let Some(digits) = literal.strip_suffix(['L', 'l']) {
        digits.parse().ok().map(Number::Long)
    } else if literal.contains(['.', 'e', 'E', 'd', 'D']) {
        literal.strip_suffix(['d', 'D']).unwrap_or(literal).parse().ok().map(Number::Double)
    } else {
        literal.parse().ok().map(Number::Int)
    };
    number.ok_or_else(|| match literal.parse::<i64>() {
        Ok(_) => format!("{literal} is too large for an int; write {literal}L"),
        Err(_) => {
            format!("the number {literal} is not supported; write a decimal int, long or double")
        }
    })
}
