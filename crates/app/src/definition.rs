use ferroflow_properties::{Group, Properties};

use crate::{Error, KeyedProcessor, Processor, Result, Sink, Source};

/// How an app comes from its options. `ferroflow check` and start-up both call this, so it
/// refuses what it can without a network.
pub trait Build: Sized + 'static {
    /// Each field's type, default and doc comment also yield the help text and the metadata.
    type Options: clap::Args + clap::FromArgMatches;

    fn build(options: Self::Options) -> Result<Self>;
}

type Constructor<T> = fn(&Group, &Properties) -> Result<Box<T>>;

#[derive(Clone, Copy)]
pub enum Shape {
    Source(Constructor<dyn Source>),
    Processor(Constructor<dyn Processor>),
    Keyed(Constructor<dyn KeyedProcessor>),
    Sink(Constructor<dyn Sink>),
}

impl Shape {
    /// The type that the app has in Data Flow.
    pub fn name(self) -> &'static str {
        match self {
            Self::Source(_) => "source",
            Self::Processor(_) | Self::Keyed(_) => "processor",
            Self::Sink(_) => "sink",
        }
    }
}

/// All that the engine and the `ferroflow` command know of an app.
#[derive(Clone, Copy)]
pub struct App {
    /// The names that it has in a stream. The first is the usual one.
    pub names: &'static [&'static str],
    pub summary: &'static str,
    pub options: Group,
    pub shape: Shape,
}

type Names = &'static [&'static str];

/// Each constructor takes the prefixes of the app's options, the usual one first.
impl App {
    pub const fn source<A: Build + Source>(
        names: Names,
        prefixes: Names,
        summary: &'static str,
    ) -> Self {
        let shape = Shape::Source(|group, properties| Ok(build::<A>(group, properties)?));
        Self { names, summary, options: Group::of::<A::Options>(prefixes), shape }
    }

    pub const fn processor<A: Build + Processor>(
        names: Names,
        prefixes: Names,
        summary: &'static str,
    ) -> Self {
        let shape = Shape::Processor(|group, properties| Ok(build::<A>(group, properties)?));
        Self { names, summary, options: Group::of::<A::Options>(prefixes), shape }
    }

    pub const fn keyed<A: Build + KeyedProcessor>(
        names: Names,
        prefixes: Names,
        summary: &'static str,
    ) -> Self {
        let shape = Shape::Keyed(|group, properties| Ok(build::<A>(group, properties)?));
        Self { names, summary, options: Group::of::<A::Options>(prefixes), shape }
    }

    pub const fn sink<A: Build + Sink>(
        names: Names,
        prefixes: Names,
        summary: &'static str,
    ) -> Self {
        let shape = Shape::Sink(|group, properties| Ok(build::<A>(group, properties)?));
        Self { names, summary, options: Group::of::<A::Options>(prefixes), shape }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// The name of its own binary and image, such as `splitter-processor`.
    pub fn binary(&self) -> String {
        format!("{}-{}", self.name(), self.shape.name())
    }
}

fn build<A: Build>(group: &Group, properties: &Properties) -> Result<Box<A>> {
    A::build(properties.bind(group).map_err(Error::fatal)?).map(Box::new)
}
