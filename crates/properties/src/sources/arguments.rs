use std::collections::HashMap;

use crate::error::{Error, shown};
use crate::layer::{Layer, Source};
use crate::secret::{is_secret_key, looks_secret};

/// Reads `--name=value` and `--name`. As in Spring, a repeated name's values join with commas.
pub(crate) fn arguments(args: &[String]) -> Result<Layer, Error> {
    let mut keys = Vec::new();
    let mut values = HashMap::<_, Vec<_>>::new();
    let mut previous = None;
    for argument in args {
        let (key, value) = option(argument).ok_or_else(|| stray(argument, previous))?;
        keys.push(key);
        values.entry(key).or_default().extend(value);
        previous = Some((key, value));
    }
    let pairs = keys.into_iter().filter_map(|key| {
        let values = values.remove(key)?;
        Some((key.to_owned(), (!values.is_empty()).then(|| values.join(","))))
    });
    Ok(Layer::new(Source::Arguments, pairs))
}

fn option(argument: &str) -> Option<(&str, Option<&str>)> {
    let option = argument.strip_prefix("--")?;
    let (key, value) = option.split_once('=').map_or((option, None), |(k, v)| (k, Some(v)));
    (!key.is_empty()).then_some((key, value))
}

fn stray(argument: &str, previous: Option<(&str, Option<&str>)>) -> Error {
    let key = argument.split_once('=').map_or("", |(key, _)| key);
    let is_secret =
        looks_secret(key, argument) || previous.is_some_and(|(key, _)| is_secret_key(key));
    let subject = match previous {
        _ if !is_secret => format!("the argument \"{}\"", shown(argument)),
        Some((key, _)) => format!("the argument after --{}", shown(key)),
        None => "the first argument".into(),
    };
    let fix = match previous {
        Some((key, None)) => format!("join it to its name, as in --{}=VALUE", shown(key)),
        _ => "write each option as --name=value, in quotes if the value has blanks".into(),
    };
    Error(format!("{subject} is not an option: {fix}"))
}
