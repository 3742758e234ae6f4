//! What a scalar means to kubectl: YAML 1.1 as its Go library has it, then a trip through JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Number, Value};

/// A scalar that is not text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
}

pub enum Scalar {
    Typed(Typed),
    Text(String),
}

/// The meaning of unquoted `text`, unless it is a string.
pub fn resolve(text: &str) -> Option<Typed> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Typed::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Typed::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Typed::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Typed::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Typed::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Typed::Float(f64::NAN),
        _ => match text.as_bytes()[0] {
            b'.' if underscores_part_digits(text) => float(&text.replace('_', ""))?,
            b'0'..=b'9' | b'+' | b'-' => {
                let digits = text.replace('_', "");
                integer(&digits).or_else(|| float(&digits))?
            }
            _ => return None,
        },
    })
}

fn underscores_part_digits(text: &str) -> bool {
    let digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(at, _)| digit(at - 1) && digit(at + 1))
}

fn integer(text: &str) -> Option<Typed> {
    let (radix, digits) = match text.strip_prefix(['+', '-']).unwrap_or(text).as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        digits @ [b'0', ..] => (8, digits),
        digits => (10, digits),
    };
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?;
    let size = u64::from_str_radix(digits, radix).ok()?;
    match i64::try_from(if text.starts_with('-') { -i128::from(size) } else { i128::from(size) }) {
        Ok(integer) => Some(Typed::Int(integer)),
        Err(_) => (!text.starts_with(['+', '-'])).then_some(Typed::Float(size as f64)),
    }
}

fn float(text: &str) -> Option<Typed> {
    // This also turns away the words that Rust reads as floats: `-inf`, `+nan`.
    text.parse().ok().filter(|float: &f64| float.is_finite()).map(Typed::Float)
}

impl Scalar {
    /// Reads a scalar with an explicit tag. `core` is the tag's name, if it is one of YAML's own (`!!int`).
    pub fn tagged(text: String, core: Option<&str>) -> Result<Self, &'static str> {
        match (core, resolve(&text)) {
            (Some("null"), Some(typed @ Typed::Null))
            | (Some("bool"), Some(typed @ Typed::Bool(_)))
            | (Some("int"), Some(typed @ Typed::Int(_)))
            | (Some("float"), Some(typed @ (Typed::Int(_) | Typed::Float(_)))) => Ok(Self::Typed(typed)),
            (Some("null" | "bool" | "int" | "float"), _) => Err("the value is not of the type that its tag names"),
            (Some("binary"), _) => match STANDARD.decode(text.replace('\n', "")) {
                Ok(bytes) => Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned())),
                Err(_) => Err("the value is tagged !!binary but is not base64"),
            },
            _ => Ok(Self::Text(text)),
        }
    }

    pub fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Text(text) => Value::String(text),
            Self::Typed(Typed::Null) => Value::Null,
            Self::Typed(Typed::Bool(flag)) => flag.into(),
            Self::Typed(Typed::Int(integer)) => integer.into(),
            Self::Typed(Typed::Float(float)) => number(float).ok_or("JSON has no infinity or NaN")?.into(),
        })
    }

    pub fn into_key(self) -> Result<String, &'static str> {
        Ok(match self {
            Self::Text(text) => text,
            Self::Typed(Typed::Null) => return Err("a key is null"),
            Self::Typed(Typed::Bool(flag)) => flag.to_string(),
            Self::Typed(Typed::Int(integer)) => integer.to_string(),
            Self::Typed(Typed::Float(float)) => float_key(float as f32),
        })
    }
}

/// A float as it comes back from JSON, where a whole one is an integer.
pub fn number(float: f64) -> Option<Number> {
    let digits = if float.fract() == 0.0 && float.abs() < 2e19 { float.to_string() } else { String::new() };
    digits.parse().ok().and_then(Number::from_i128).or_else(|| Number::from_f64(float))
}

/// Go's `%g` at single precision.
fn float_key(float: f32) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => float.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None if float.is_nan() => ".nan".to_owned(),
        None => if float > 0.0 { ".inf" } else { "-.inf" }.to_owned(),
    }
}
