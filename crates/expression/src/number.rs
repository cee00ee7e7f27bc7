use std::borrow::Cow;
use std::fmt;

/// A number with the Java type that SpEL would give it, on which overflow and hashes depend.
#[derive(Clone, Debug)]
pub enum Number<'a> {
    Int(i32),
    Long(i64),
    Double(f64),
    /// As the input's JSON spells it, until something is computed from it.
    Written(Cow<'a, str>),
}

impl Number<'_> {
    pub(crate) fn to_f64(&self) -> f64 {
        match *self {
            Self::Int(int) => int.into(),
            Self::Long(long) => long as f64,
            Self::Double(double) => double,
            Self::Written(ref text) => text.parse().unwrap_or(f64::NAN),
        }
    }

    pub(crate) fn into_owned(self) -> Number<'static> {
        match self {
            Self::Int(int) => Number::Int(int),
            Self::Long(long) => Number::Long(long),
            Self::Double(double) => Number::Double(double),
            Self::Written(text) => Number::Written(text.into_owned().into()),
        }
    }
}

/// A written number keeps its spelling; the others print as in Java.
impl fmt::Display for Number<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(int) => int.fmt(f),
            Self::Long(long) => long.fmt(f),
            Self::Written(ref text) => text.fmt(f),
            Self::Double(f64::INFINITY) => f.write_str("Infinity"),
            Self::Double(f64::NEG_INFINITY) => f.write_str("-Infinity"),
            Self::Double(x) if x == 0.0 || x.is_nan() || (1e-3..1e7).contains(&x.abs()) => {
                write!(f, "{x:?}")
            }
            Self::Double(x) => match format!("{x:E}") {
                text if text.contains('.') => text.fmt(f),
                text => text.replace('E', ".0E").fmt(f),
            },
        }
    }
}
