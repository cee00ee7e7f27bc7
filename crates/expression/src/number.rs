use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use crate::EvalError;
use crate::json::MAX_NUMBER_LENGTH;

/// A number with the Java type that SpEL would give it, on which overflow and hashes depend.
#[derive(Clone, Debug)]
pub enum Number<'a> {
    Int(i32),
    Long(i64),
    Double(f64),
    /// As the input's JSON spells it, until something is computed from it.
    Written(Cow<'a, str>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Number<'_> {
    /// The number as Java reads it. Only an integer beyond 64 bits stays written.
    pub(crate) fn typed(&self) -> Self {
        match self {
            Self::Written(text) if text.contains(['.', 'e', 'E']) => Self::Double(self.to_f64()),
            Self::Written(text) => (text.parse().map(Self::Int))
                .or_else(|_| text.parse().map(Self::Long))
                .unwrap_or_else(|_| self.clone()),
            _ => self.clone(),
        }
    }

    pub(crate) fn to_i64(&self) -> Option<i64> {
        match self.typed() {
            Self::Int(int) => Some(int.into()),
            Self::Long(long) => Some(long),
            _ => None,
        }
    }

    /// Integers compare exactly, whatever their size. `None` is for NaN.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self.typed(), other.typed()) {
            (a @ Self::Double(_), b) | (a, b @ Self::Double(_)) => {
                a.to_f64().partial_cmp(&b.to_f64())
            }
            (a @ Self::Written(_), b) | (a, b @ Self::Written(_)) => {
                compare_decimals(&a.to_string(), &b.to_string())
            }
            (a, b) => Some(a.to_i64().cmp(&b.to_i64())),
        }
    }

    /// Java's arithmetic: the wider type wins, integers wrap, and their division truncates.
    pub(crate) fn apply(&self, operation: Arithmetic, other: &Self) -> Result<Self, EvalError> {
        use Arithmetic::*;
        let (left, right) = (self.typed(), other.typed());
        if matches!(left, Self::Double(_)) || matches!(right, Self::Double(_)) {
            let (a, b) = (left.to_f64(), right.to_f64());
            return Ok(Self::Double(match operation {
                Add => a + b,
                Subtract => a - b,
                Multiply => a * b,
                Divide => a / b,
                Remainder => a % b,
            }));
        }
        let Some((a, b)) = left.to_i64().zip(right.to_i64()) else {
            return Err(EvalError("arithmetic on an integer of more than 64 bits".into()));
        };
        let result = match operation {
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            Multiply => a.wrapping_mul(b),
            Divide | Remainder if b == 0 => return Err(EvalError("division by zero".into())),
            Divide => a.wrapping_div(b),
            Remainder => a.wrapping_rem(b),
        };
        Ok(match (left, right) {
            (Self::Int(_), Self::Int(_)) => Self::Int(result as i32),
            _ => Self::Long(result),
        })
    }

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

/// Compares without rounding, as `BigDecimal` does. `None` if either text is not a number.
pub(crate) fn compare_decimals(a: &str, b: &str) -> Option<Ordering> {
    let ((a_sign, a), (b_sign, b)) = (scientific(a)?, scientific(b)?);
    Some(a_sign.cmp(&b_sign).then(if a_sign < 0 { b.cmp(&a) } else { a.cmp(&b) }))
}

/// The sign, and a magnitude that sorts: the exponent, then the significant digits.
fn scientific(text: &str) -> Option<(i8, (i64, String))> {
    if text.len() > MAX_NUMBER_LENGTH {
        return None;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let places = digits.trim_start_matches('0').len() as i64 - fraction.len() as i64;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) + places;
    Some(match digits.trim_matches('0') {
        "" => (0, (0, String::new())),
        digits => (if text.starts_with('-') { -1 } else { 1 }, (exponent, digits.into())),
    })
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
