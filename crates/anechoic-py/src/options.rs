//! Keyword arguments as the library's options, and its records as dictionaries.

use std::fmt::Display;
use std::ops::RangeInclusive;

use anechoic::Options;
use anechoic::features::{Named, Settings};
use anechoic::restore::{self, Kind, METHODS, Parameter};
use anechoic_files::GivenOptions;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde_json::{Map, Value, json};

use crate::errors::{Result, usage};
use crate::sound::Sound;
use crate::work::Watch;

/// Refuses a `value` of the option `name` that is outside its `range`.
pub fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<T> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(usage(format!("`{name}` takes a number from {} to {}, not {value}", range.start(), range.end())))
}

/// What `word` stands for among the `choices` of the option `name`.
pub fn choose<T: Clone>(name: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    let words = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
    let chosen = choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1.clone());
    chosen.ok_or_else(|| usage(format!("`{name}` takes one of {}, not {word:?}", words())))
}

/// As [`choose`], for a choice that knows its names.
pub fn named<T: Named>(name: &str, word: &str) -> Result<T> {
    choose(name, word, &T::ALL.iter().map(|&choice| (choice.name(), choice)).collect::<Vec<_>>())
}

enum Argument {
    Value(restore::Value),
    File(std::path::PathBuf),
}

/// The options of a restoration, whose files have yet to be read.
pub struct Keywords(Vec<(&'static str, Argument)>);

impl Keywords {
    pub fn new(given: &Bound<PyDict>) -> Result<Self> {
        let keyword = |(name, value): (Bound<PyAny>, Bound<PyAny>)| {
            let parameter = Options::parameter(&name.extract::<String>()?)?;
            Ok((parameter.name, Self::argument(parameter, &value)?))
        };
        given.iter().map(keyword).collect::<Result<_>>().map(Self)
    }

    fn argument(parameter: &Parameter, value: &Bound<PyAny>) -> Result<Argument> {
        let takes_file = matches!(parameter.kind, Kind::Model | Kind::Recording);
        Ok(Argument::Value(if let Ok(flag) = value.cast::<PyBool>() {
            flag.is_true().into()
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            bytes.as_bytes().to_vec().into()
        } else if value.is_instance_of::<PyTuple>() || (takes_file && value.is_instance_of::<PyString>()) {
            match value.extract()? {
                Sound::File(path) => return Ok(Argument::File(path)),
                Sound::Array(audio) => audio.into(),
            }
        } else if value.is_instance_of::<PyString>() {
            value.extract::<String>()?.into()
        } else {
            value.extract::<f64>()?.into()
        }))
    }

    /// Reads the files, and passes all to a constructor such as `Restorer::new`.
    pub fn build<T>(self, watch: &Watch, new: impl FnOnce(&Options) -> anechoic::Result<T>) -> Result<T> {
        let mut options = GivenOptions::default();
        for (name, argument) in self.0 {
            watch.check()?;
            match argument {
                Argument::Value(value) => options.set(name, value),
                Argument::File(path) => options.set_file(name, &path),
            }?;
        }
        Ok(options.build(new)?)
    }
}

/// The settings of features. `resample` stands for the command's `--rate`.
pub fn settings(given: &Bound<PyDict>) -> Result<Settings> {
    let Ok(Value::Object(known)) = serde_json::to_value(Settings::default()) else { unreachable!("it is a struct") };
    let mut fields = Map::new();
    for (name, value) in given {
        let name: String = name.extract()?;
        let field = if name == "resample" { "rate" } else { &name };
        if name == "rate" || !known.contains_key(field) {
            return Err(usage(format!("there is no option `{name}`")));
        }
        let value = scalar(&value)?.ok_or_else(|| usage(format!("`{name}` cannot be {value}")))?;
        let alone = serde_json::from_value::<Settings>(json!({field: value}));
        alone.map_err(|cause| usage(format!("`{name}`: {cause}")))?;
        fields.insert(field.into(), value);
    }
    Ok(serde_json::from_value(fields.into()).expect("each field was accepted"))
}

fn scalar(value: &Bound<PyAny>) -> PyResult<Option<Value>> {
    Ok(if let Ok(flag) = value.cast::<PyBool>() {
        Some(flag.is_true().into())
    } else if value.is_instance_of::<PyInt>() {
        Some(value.extract::<i64>()?.into())
    } else if let Ok(number) = value.cast::<PyFloat>() {
        serde_json::Number::from_f64(number.value()).map(Value::Number)
    } else {
        value.extract::<String>().ok().map(Value::String)
    })
}

/// A JSON value, which reaches Python as `json.loads` would give it.
pub struct Record(pub Value);

impl<'py> IntoPyObject<'py> for Record {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Bool(flag) => flag.into_bound_py_any(py),
            Value::Number(number) if number.is_f64() => number.as_f64().into_bound_py_any(py),
            Value::Number(number) => number.as_i64().into_bound_py_any(py),
            Value::String(text) => text.into_bound_py_any(py),
            Value::Array(items) => Ok(PyList::new(py, items.into_iter().map(Self))?.into_any()),
            Value::Object(fields) => {
                let dictionary = PyDict::new(py);
                fields.into_iter().try_for_each(|(key, value)| dictionary.set_item(key, Self(value)))?;
                Ok(dictionary.into_any())
            }
        }
    }
}

/// The method table.
#[pyfunction]
pub fn methods() -> Record {
    let option = |parameter: &Parameter| {
        let about = json!({"help": parameter.help, "takes": parameter.expects(), "default": parameter.default});
        (parameter.name.replace('-', "_"), about)
    };
    let rows = METHODS.iter().map(|method| {
        let options: Map<_, _> = Options::COMMON.iter().chain(method.parameters).map(option).collect();
        let about = json!({
            "summary": method.summary,
            "streams": method.streams(),
            "reverb": method.reverb,
            "noise": method.noise,
            "options": options,
        });
        (method.name.into(), about)
    });
    Record(Value::Object(rows.collect()))
}
