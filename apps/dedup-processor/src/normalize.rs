//! Folding keys that differ only in form. Stored state depends on these rules.

use std::borrow::Cow;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup as Category, UnicodeGeneralCategory};

/// A shorter text is more often a site's standing title than a repeated story.
const SHORTEST_TEXT: usize = 20;

/// Query parameters that only tell where a reader came from, besides `utm_*`.
const TRACKING: [&str; 17] = [
    "_ga", "_gl", "_hsenc", "_hsmi", "dclid", "fbclid", "gbraid", "gclid", "igshid", "mc_cid",
    "mc_eid", "mkt_tok", "msclkid", "ttclid", "twclid", "wbraid", "yclid",
];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Normalize {
    None,
    Url,
    Text,
}

impl Normalize {
    /// What this adds to the key rule that is stored with the state.
    pub fn rule_suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Url => " as url",
            Self::Text => " as text",
        }
    }

    /// `None` if the text is to pass however often it comes.
    pub fn apply(self, key: &str) -> Option<Cow<'_, str>> {
        match self {
            Self::None => Some(key.into()),
            Self::Url => Some(url(key).map_or(key.into(), Cow::Owned)),
            Self::Text => text(key).map(Cow::Owned),
        }
    }
}

/// `None` for what is no web address. A URL parser would fold more than this promises.
fn url(url: &str) -> Option<String> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let default_port = match &*scheme.to_ascii_lowercase() {
        "http" => ":80",
        "https" => ":443",
        _ => return None,
    };
    let rest = rest.split_once('#').map_or(rest, |(rest, _fragment)| rest);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (user, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let host = host.strip_suffix(default_port).unwrap_or(host).to_lowercase();

    let host = host.strip_prefix("www.").unwrap_or(&host);
    let mut folded = ["https://", user, host, path.strip_suffix('/').unwrap_or(path)].concat();
    let kept = query.split('&').filter(|pair| !pair.is_empty() && !is_tracking(pair));
    for (index, pair) in kept.enumerate() {
        folded.push(if index == 0 { '?' } else { '&' });
        folded.push_str(pair);
    }
    Some(folded)
}

fn is_tracking(pair: &str) -> bool {
    let name = pair.split_once('=').map_or(pair, |(name, _)| name);
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("utm_"))
        || TRACKING.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn text(text: &str) -> Option<String> {
    let length: usize = text.split_whitespace().map(|word| word.chars().count() + 1).sum();
    if length <= SHORTEST_TEXT {
        return None;
    }
    let folded = if text.is_ascii() {
        without_separators(text.chars().map(|character| character.to_ascii_lowercase()))
    } else {
        without_separators(text.nfkc().default_case_fold().nfkc())
    };
    Some(folded).filter(|folded| !folded.is_empty())
}

/// Between digits one separator stays, or 1.5 would equal 15.
fn without_separators(characters: impl Iterator<Item = char>) -> String {
    let (mut kept, mut was_separated) = (String::new(), false);
    for character in characters {
        let is_separator = !character.is_ascii_alphanumeric()
            && (character.is_whitespace()
                || character.is_control()
                || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}')
                || character.general_category_group() == Category::Punctuation);
        if !is_separator {
            if was_separated && character.is_numeric() && kept.ends_with(char::is_numeric) {
                kept.push(' ');
            }
            kept.push(character);
        }
        was_separated = is_separator;
    }
    kept
}
