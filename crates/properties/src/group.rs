//! A struct of options under its prefixes, and what can be told about each option.

use std::any::TypeId;
use std::num::NonZero;

use clap::{Arg, ArgAction, Command};

use crate::name::canonical;
use crate::value;

/// The options of one clap struct, and the names that they answer to.
#[derive(Clone, Copy)]
pub struct Group {
    /// The first is canonical. The others are answered to as well.
    pub prefixes: &'static [&'static str],
    declare: fn(Command) -> Command,
    pub(crate) is_shared: bool,
    pub(crate) has_short_names: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionInfo {
    /// The full name, under the canonical prefix.
    pub id: String,
    /// The name without a prefix.
    pub short_name: String,
    pub description: String,
    pub default: Option<String>,
    /// Empty unless the option is an enumeration.
    pub allowed_values: Vec<String>,
    pub kind: Kind,
    pub required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Integer,
    Number,
    Text,
    List,
    /// See [`value::ENTRY`].
    Map,
}

impl Group {
    /// A group that answers to short names and owns its canonical prefix.
    pub const fn of<T: clap::Args>(prefixes: &'static [&'static str]) -> Self {
        Self { prefixes, declare: T::augment_args, is_shared: false, has_short_names: true }
    }

    /// Others' keys live under these prefixes too, so an unknown key there is no error.
    pub const fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    pub const fn without_short_names(self) -> Self {
        Self { has_short_names: false, ..self }
    }

    /// The options, in the order of their declaration.
    pub fn options(&self) -> Vec<OptionInfo> {
        let command = command(self.declare);
        command
            .get_arguments()
            .filter(|arg| !arg.is_hide_set())
            .filter_map(|arg| self.describe(arg))
            .collect()
    }

    /// The short name and kind of all options, even those that are declared only to be refused.
    pub(crate) fn declared(&self) -> Vec<(String, Kind)> {
        command(self.declare)
            .get_arguments()
            .filter_map(|arg| Some((arg.get_long()?.to_owned(), Kind::of(arg))))
            .collect()
    }

    /// The option that `key` names, by its short name or a full one, in any spelling. An entry of
    /// a map has an `id` of its own.
    pub fn option_named(&self, key: &str) -> Option<OptionInfo> {
        let key = canonical(key);
        self.options().into_iter().find_map(|mut option| {
            let entry = (self.names(&option.short_name))
                .filter_map(|name| key.strip_prefix(canonical(&name).as_slice()))
                .find(|entry| entry.is_empty() || option.kind == Kind::Map)?;
            option.id.extend(entry.iter().flat_map(|part| [".", part]));
            Some(option)
        })
    }

    /// Every name of an option, the one that wins within a source first.
    pub(crate) fn names(&self, option: &str) -> impl Iterator<Item = String> {
        let full = self.prefixes.iter().map(move |prefix| format!("{prefix}.{option}"));
        full.chain(self.has_short_names.then(|| option.to_owned()))
    }

    pub(crate) fn id(&self, option: &str) -> String {
        self.names(option).next().unwrap_or_else(|| option.to_owned())
    }

    pub(crate) fn describe(&self, arg: &Arg) -> Option<OptionInfo> {
        let short_name = arg.get_long()?;
        let help = arg.get_long_help().or(arg.get_help());
        let mut description = help.map(ToString::to_string).unwrap_or_default();
        // clap drops the full stop of a doc comment that has one paragraph.
        if !description.is_empty() && !description.ends_with(['.', '?', '!']) {
            description.push('.');
        }
        let defaults: Vec<_> =
            arg.get_default_values().iter().map(|default| default.to_string_lossy()).collect();
        let allowed = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        Some(OptionInfo {
            id: self.id(short_name),
            short_name: short_name.to_owned(),
            description,
            default: (!defaults.is_empty()).then(|| defaults.join(",")),
            allowed_values: allowed.map(|value| value.get_name().to_owned()).collect(),
            kind: Kind::of(arg),
            required: arg.is_required_set(),
        })
    }
}

impl Kind {
    /// What follows an option's name where a user sets it.
    pub fn name_suffix(self) -> &'static str {
        if self == Self::Map { ".NAME" } else { "" }
    }

    fn of(arg: &Arg) -> Self {
        let parsed_type = arg.get_value_parser().type_id();
        macro_rules! parses_to {
            ($($type:ty),+) => { $(parsed_type == TypeId::of::<$type>())||+ };
        }
        let is_named = |name: &str| arg.get_value_names().is_some_and(|names| names == [name]);
        if is_named(value::ENTRY) {
            Self::Map
        } else if is_named("SIZE") || is_named("DATE") {
            // These are parsed to an integer, but a form must take them as text.
            Self::Text
        } else if matches!(arg.get_action(), ArgAction::Append) {
            Self::List
        } else if parses_to!(bool) {
            Self::Boolean
        } else if parses_to!(f32, f64) {
            Self::Number
        } else if parses_to!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize)
            || parses_to!(NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>)
        {
            Self::Integer
        } else {
            Self::Text
        }
    }
}

/// The declared options as a clap command in which every boolean takes Spring's spellings.
pub(crate) fn command(declare: fn(Command) -> Command) -> Command {
    let command = Command::new("options").no_binary_name(true).disable_help_flag(true);
    declare(command).mut_args(|mut arg| {
        if matches!(arg.get_action(), ArgAction::SetTrue) && arg.get_default_values().is_empty() {
            arg = arg.default_value("false");
        }
        match Kind::of(&arg) {
            Kind::Boolean => arg.action(ArgAction::Set).value_parser(value::boolean),
            _ => arg,
        }
    })
}
