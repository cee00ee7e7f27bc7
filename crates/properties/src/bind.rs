//! Fills a clap struct from properties, and says what clap refuses in the user's own terms.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::num::{ParseFloatError, ParseIntError};

use clap::Arg;
use clap::error::{ContextKind, ErrorKind};

use crate::error::{Error, shown};
use crate::group::{Group, Kind, OptionInfo, command};
use crate::layer::{Layer, Setting, Source};
use crate::name::relaxed;
use crate::placeholder::Expanded;
use crate::properties::{Properties, merge_entries, split_list};
use crate::value::ENTRY_SEPARATOR;

/// A declared option, and what the properties say about it.
struct Slot {
    option: OptionInfo,
    /// The option's name and, if it is set, where.
    subject: String,
    value: Option<Expanded>,
    /// For an entry of a map, the text that clap is given.
    entry: Option<String>,
}

impl Properties {
    /// The options of `group`. The highest source that sets an option under any of its names
    /// decides it; within one source, a full name beats the short one.
    pub fn bind<T: clap::Args + clap::FromArgMatches>(&self, group: &Group) -> Result<T, Error> {
        let mut command = command(T::augment_args);
        let mut slots = Vec::new();
        let mut argv = Vec::new();
        for arg in command.get_arguments().cloned().collect::<Vec<_>>() {
            let Some(option) = group.describe(&arg) else { continue };
            let flag = format!("--{}", option.short_name);
            if option.kind == Kind::Map {
                for (name, setting) in self.entries(group, &option)? {
                    let subject = setting.describe(&format!("{}.{}", option.id, shown(&name)));
                    let value = self.expand(&setting)?;
                    let entry = format!("{name}{ENTRY_SEPARATOR}{}", value.text());
                    argv.push(format!("{flag}={entry}"));
                    let option = option.clone();
                    slots.push(Slot { option, subject, value: Some(value), entry: Some(entry) });
                }
                continue;
            }
            let mut slot = Slot { subject: option.id.clone(), option, value: None, entry: None };
            if let Some((_, setting)) = self.winner(group, &slot.option.short_name) {
                slot.subject = setting.describe(&slot.option.id);
                if slot.option.kind == Kind::Boolean && setting.is_bare_flag() {
                    argv.push(format!("{flag}=true"));
                } else {
                    let value = slot.value.insert(self.expand(&setting)?);
                    let items = items(&arg, slot.option.kind, &setting, value);
                    argv.extend(items.iter().map(|item| format!("{flag}={}", spelt(&arg, item))));
                    if slot.option.kind == Kind::List {
                        // The list is already split, and if it is empty it still beats the default.
                        command = command
                            .mut_arg(arg.get_id(), |arg| arg.value_delimiter(None).num_args(0..));
                        argv.push(flag);
                    }
                }
            }
            slots.push(slot);
        }
        command
            .try_get_matches_from(argv)
            .and_then(|matches| T::from_arg_matches(&matches))
            .map_err(|error| explain(&error, &slots))
    }

    /// The full name and the value in force of each option that has one, with secrets masked.
    pub fn effective(&self, group: &Group) -> Result<Vec<(String, String)>, Error> {
        let mut effective = Vec::new();
        for option in group.options() {
            if option.kind == Kind::Map {
                for (name, setting) in self.entries(group, &option)? {
                    let id = format!("{}.{}", option.id, shown(&name));
                    effective.push((id, self.expand(&setting)?.masked()));
                }
                continue;
            }
            let value = match self.winner(group, &option.short_name) {
                Some((_, setting)) if setting.is_bare_flag() => Some("true".into()),
                Some((_, setting)) => Some(self.expand(&setting)?.masked()),
                None => option.default,
            };
            effective.extend(value.map(|value| (option.id, value)));
        }
        Ok(effective)
    }

    /// Whether the value that decides `option` came under its short name.
    pub fn is_set_by_short_name(&self, group: &Group, option: &str) -> bool {
        self.winner(group, option).is_some_and(|(name, _)| name == option)
    }

    fn winner(&self, group: &Group, option: &str) -> Option<(String, Setting<'_>)> {
        self.places(group, option)
            .find_map(|(layer, name)| layer.setting(&name).map(|setting| (name, setting)))
    }

    /// The entries of a map option. Each is decided as an option of its own would be.
    fn entries(
        &self,
        group: &Group,
        option: &OptionInfo,
    ) -> Result<BTreeMap<String, Setting<'_>>, Error> {
        let places = || self.places(group, &option.short_name);
        for (layer, name) in places() {
            // An empty YAML section has the empty value.
            if let Some(entry) = layer.entry(&name).filter(|it| it.value.as_deref() != Some("")) {
                let subject = layer.describe(entry);
                return Err(Error(format!("{subject} needs a name: write --{name}.NAME=VALUE")));
            }
        }
        Ok(merge_entries(places()))
    }

    /// Each source and name that can set `option`, the strongest first.
    fn places(&self, group: &Group, option: &str) -> impl Iterator<Item = (&Layer, String)> {
        self.layers.iter().flat_map(move |layer| {
            group
                .names(option)
                // Variables such as PORT, NAME and COMMAND are there for others.
                .filter(move |name| name != option || layer.source != Source::Environment)
                .map(move |name| (&**layer, name))
        })
    }
}

fn items(arg: &Arg, kind: Kind, setting: &Setting, value: &Expanded) -> Vec<String> {
    match (kind, arg.get_value_delimiter()) {
        (Kind::List, Some(delimiter)) if !setting.is_indexed => {
            split_list(&value.text(), delimiter)
        }
        (Kind::List, _) => value.items.clone(),
        (Kind::Integer | Kind::Number, _) => vec![value.text().trim().to_owned()],
        (Kind::Boolean | Kind::Text | Kind::Map, _) => vec![value.text()],
    }
}

/// `item` as clap spells it, if it is a relaxed spelling of one of the allowed values.
fn spelt(arg: &Arg, item: &str) -> String {
    let wanted = relaxed(item.trim());
    arg.get_possible_values()
        .iter()
        .find(|allowed| allowed.get_name_and_aliases().any(|name| relaxed(name) == wanted))
        .map_or(item, |allowed| allowed.get_name())
        .to_owned()
}

fn explain(error: &clap::Error, slots: &[Slot]) -> Error {
    let named = |context| {
        let usage = error.get(context).map(ToString::to_string).unwrap_or_default();
        slots.iter().filter(move |slot| usage.contains(&format!("--{} ", slot.option.short_name)))
    };
    let refused = error.get(ContextKind::InvalidValue).map(ToString::to_string);
    let at_fault: Vec<_> = named(ContextKind::InvalidArg)
        .filter(|slot| slot.entry.is_none() || slot.entry == refused)
        .collect();
    match (error.kind(), at_fault.as_slice()) {
        (ErrorKind::ArgumentConflict, [slot, ..]) => {
            let others: Vec<_> = named(ContextKind::PriorArg).map(|it| &*it.subject).collect();
            let (subject, others) = (&slot.subject, others.join(" or "));
            Error(format!("{subject} cannot be used with {others}: keep only one"))
        }
        (ErrorKind::MissingRequiredArgument, [Slot { option: OptionInfo { id, .. }, .. }]) => {
            Error(format!("{id} is required: set it with --{id}=VALUE"))
        }
        (ErrorKind::MissingRequiredArgument, missing) => {
            // clap writes a choice between options as `<--a <A>|--b <B>>`.
            let usage = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            let joint =
                if usage.is_some_and(|usage| usage.contains('|')) { " or " } else { " and " };
            let flags: Vec<_> =
                missing.iter().map(|it| format!("--{}=VALUE", it.option.id)).collect();
            Error(format!("a required option is missing: set {}", flags.join(joint)))
        }
        (_, [Slot { option, subject, value: Some(value), .. }, ..]) => {
            value.refused(subject, cause(error, option))
        }
        (kind, _) => Error(format!("the options cannot be read: {kind}")),
    }
}

fn cause(error: &clap::Error, option: &OptionInfo) -> String {
    match error.source() {
        Some(cause) if cause.is::<ParseIntError>() => format!("expected a whole number ({cause})"),
        Some(cause) if cause.is::<ParseFloatError>() => "expected a number, such as 12.5".into(),
        Some(cause) => cause.to_string(),
        None if option.allowed_values.is_empty() => "give it a value or leave it out".into(),
        None => format!("expected one of {}", option.allowed_values.join(", ")),
    }
}
