//! How an option is declared. The command line, its help text and the bindings all derive from these declarations.

use std::sync::Arc;

use crate::{Audio, Error, Result};

/// One option.
#[derive(Debug)]
pub struct Parameter {
    /// The name on the command line, without the leading dashes.
    pub name: &'static str,
    /// What it sets, in a line.
    pub help: &'static str,
    /// The values that it takes.
    pub kind: Kind,
    /// The default as a user would type it, or `None` if there is none or it depends on the recording.
    pub default: Option<&'static str>,
}

/// The values that a [`Parameter`] takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// On or off.
    Flag,
    /// A whole number from the first bound to the second.
    Integer(usize, usize),
    /// A number from the first bound to the second.
    Number(f64, f64),
    /// One of these words.
    Choice(&'static [&'static str]),
    /// The name of a row of [`METHODS`](super::METHODS).
    Method,
    /// The contents of a model file.
    Model,
    /// A recording.
    Recording,
}

/// The value of an option. Text is accepted for flags and numbers too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// For [`Kind::Flag`].
    Flag(bool),
    /// For [`Kind::Integer`] and [`Kind::Number`].
    Number(f64),
    /// For [`Kind::Choice`] and [`Kind::Method`].
    Text(String),
    /// For [`Kind::Model`].
    Model(Arc<[u8]>),
    /// For [`Kind::Recording`].
    Recording(Arc<Audio>),
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Flag, i32 => Number, f64 => Number, &str => Text, String => Text, Vec<u8> => Model, Audio => Recording);

impl Parameter {
    pub(crate) const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, help, kind, default: None }
    }

    pub(crate) const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// What the option takes, in words.
    pub fn expects(&self) -> String {
        match self.kind {
            Kind::Flag => "true or false".into(),
            Kind::Integer(low, high) => format!("a whole number from {low} to {high}"),
            Kind::Number(low, high) => format!("a number from {low} to {high}"),
            Kind::Choice(words) => format!("one of {}", words.join(", ")),
            Kind::Method => format!("one of {}", super::METHODS.iter().map(|m| m.name).collect::<Vec<_>>().join(", ")),
            Kind::Model => "the contents of a model file".into(),
            Kind::Recording => "a recording".into(),
        }
    }

    /// Converts `given` to this option's kind, or says why it does not fit.
    pub(crate) fn accept(&self, given: &Value) -> Result<Value> {
        let number = match given {
            Value::Number(number) => Some(*number),
            Value::Text(text) => text.trim().parse().ok(),
            _ => None,
        };
        let within = |low: f64, high: f64| number.filter(|number| (low..=high).contains(number));
        let accepted = match (self.kind, given) {
            (Kind::Integer(low, high), _) => {
                within(low as f64, high as f64).filter(|n| n.fract() == 0.0).map(Value::Number)
            }
            (Kind::Number(low, high), _) => within(low, high).map(Value::Number),
            (Kind::Flag, Value::Text(text)) => text.parse().ok().map(Value::Flag),
            (Kind::Choice(words), Value::Text(text)) => words.contains(&text.as_str()).then(|| given.clone()),
            (Kind::Method, Value::Text(text)) => super::Method::named(text).map(|_| given.clone()),
            (Kind::Flag, Value::Flag(_)) | (Kind::Model, Value::Model(_)) | (Kind::Recording, Value::Recording(_)) => {
                Some(given.clone())
            }
            _ => None,
        };
        accepted.ok_or_else(|| {
            let instead = match given {
                Value::Number(number) => format!(", not {number}"),
                Value::Text(text) => format!(", not {text:?}"),
                _ => String::new(),
            };
            Error::Usage(format!("`{}` takes {}{instead}", self.name, self.expects()))
        })
    }
}
