//! The options of a restoration, and those that all methods share.

use std::collections::BTreeMap;

use super::{Kind, METHODS, Method, Parameter, Restorer, Value};
use crate::{Error, Result};

const METHOD: Parameter = Parameter::new("method", Kind::Method, "How to restore").or(Restorer::DEFAULT_METHOD);
pub(super) const REVERB: Parameter =
    Parameter::new("reverb", Kind::Number(0.0, 200.0), "The most reverberation to remove, in dB; 0 keeps the room");
pub(super) const NOISE: Parameter =
    Parameter::new("noise", Kind::Number(0.0, 200.0), "The most noise to remove, in dB; 0 keeps the ambience");
pub(super) const ARRAY: Parameter =
    Parameter::new("array", Kind::Flag, "The channels are microphones in one room: merge them into one channel");
pub(super) const CHANNELS: Parameter = Parameter::new(
    "channels",
    Kind::Choice(&["auto", "linked", "separate", "centre"]),
    "Restore the channels with shared gains, each apart, or only the centre of surround",
)
.or("auto");

/// Named values, as on the command line: `Options::default().with("method", "wpe")?.with("taps", 20)?`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    given: BTreeMap<&'static str, Value>,
}

impl Options {
    /// The options that apply to every method. Each [`Method`] lists its own as well.
    pub const COMMON: &'static [Parameter] = &[METHOD, REVERB, NOISE, ARRAY, CHANNELS];

    /// Sets an option. Underscores in `name` count as dashes. The value is checked by [`Restorer::new`].
    ///
    /// # Errors
    /// If no method has such an option.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        self.given.insert(Self::parameter(name)?.name, value.into());
        Ok(())
    }

    /// The first declaration of the option called `name`, in which underscores count as dashes.
    ///
    /// # Errors
    /// If no method has such an option.
    pub fn parameter(name: &str) -> Result<&'static Parameter> {
        let dashed = name.replace('_', "-");
        let mut known = Self::COMMON.iter().chain(METHODS.iter().flat_map(|method| method.parameters));
        let parameter = known.find(|parameter| parameter.name == dashed);
        parameter.ok_or_else(|| Error::Usage(format!("there is no option `{name}`")))
    }

    /// As [`set`](Self::set), for chaining.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Result<Self> {
        self.set(name, value)?;
        Ok(self)
    }

    /// The chosen method, once every given option is seen to suit it.
    pub(super) fn method_or(&self, default: &str) -> Result<&'static Method> {
        self.given.get(METHOD.name).map(|name| METHOD.accept(name)).transpose()?;
        let name = if self.given.contains_key(METHOD.name) { self.choice(&METHOD) } else { default };
        let method = Method::named(name).expect("the name was accepted");
        for (&name, value) in &self.given {
            let Some(parameter) = Self::COMMON.iter().chain(method.parameters).find(|own| own.name == name) else {
                let takes = |other: &&Method| other.parameters.iter().any(|own| own.name == name);
                let others = METHODS.iter().filter(takes).map(|other| other.name).collect::<Vec<_>>().join(", ");
                return Err(Error::Usage(format!("`{name}` is not an option of {}, but of {others}", method.name)));
            };
            parameter.accept(value)?;
        }
        if self.flag(&ARRAY) && self.choice(&CHANNELS) != "auto" {
            return Err(Error::Usage("`array` merges all channels, so `channels` cannot be set with it".into()));
        }
        Ok(method)
    }

    /// The given value, or else the declared default.
    pub(crate) fn value(&self, parameter: &Parameter) -> Option<Value> {
        let given = self.given.get(parameter.name).cloned().or_else(|| parameter.default.map(Value::from))?;
        parameter.accept(&given).ok()
    }

    /// Whether the option is given, as something other than its default.
    pub(crate) fn is_set(&self, parameter: &Parameter) -> bool {
        self.value(parameter).filter(|value| *value != Value::Flag(false)) != Self::default().value(parameter)
    }

    /// Refuses those of `parameters` that are set.
    pub(crate) fn refuse_in_stream(&self, parameters: &[Parameter]) -> Result<()> {
        match parameters.iter().find(|parameter| self.is_set(parameter)) {
            Some(parameter) => Err(Error::Usage(format!("`{}` needs the whole recording at once", parameter.name))),
            None => Ok(()),
        }
    }

    pub(crate) fn flag(&self, parameter: &Parameter) -> bool {
        self.value(parameter) == Some(Value::Flag(true))
    }

    /// `None` if the option is not given and declares no default.
    pub(crate) fn optional_number(&self, parameter: &Parameter) -> Option<f64> {
        match self.value(parameter)? {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    /// For an option that declares a default.
    pub(crate) fn number(&self, parameter: &Parameter) -> f64 {
        self.optional_number(parameter).expect("the option declares a default")
    }

    /// For an option that declares a default.
    pub(crate) fn integer(&self, parameter: &Parameter) -> usize {
        self.number(parameter) as usize
    }

    /// For an option that declares a default.
    pub(crate) fn choice(&self, parameter: &Parameter) -> &str {
        match self.given.get(parameter.name) {
            Some(Value::Text(word)) => word,
            _ => parameter.default.expect("the option declares a default"),
        }
    }
}
