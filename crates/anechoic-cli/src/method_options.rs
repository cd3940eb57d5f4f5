//! The library's option declarations, turned into command-line arguments and back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anechoic::restore::{Kind, METHODS, Method, Parameter};
use anechoic::{Options, Restorer, Stream};
use anechoic_files::GivenOptions;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

/// The options of the methods as the user gave them: of all methods, or of those that can stream.
pub struct Given<const STREAMING: bool>(ArgMatches);

pub type MethodOptions = Given<false>;
pub type StreamOptions = Given<true>;

fn methods(streaming: bool) -> impl Iterator<Item = &'static Method> {
    METHODS.iter().filter(move |method| !streaming || method.streams())
}

/// For a stream, `--channels` is their number.
fn common_parameters(streaming: bool) -> impl Iterator<Item = &'static Parameter> {
    Options::COMMON.iter().filter(move |parameter| !streaming || parameter.name != "channels")
}

/// Each distinct option of the methods, with all its declarations.
fn own_parameters(streaming: bool) -> BTreeMap<&'static str, Vec<(&'static Method, &'static Parameter)>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for method in methods(streaming) {
        for parameter in method.parameters {
            by_name.entry(parameter.name).or_default().push((method, parameter));
        }
    }
    by_name
}

fn describe(parameter: &Parameter) -> String {
    parameter.default.map_or(parameter.help.into(), |default| format!("{} [default: {default}]", parameter.help))
}

/// One line for each distinct description, led by the methods that it is for.
fn by_method(descriptions: impl Iterator<Item = (&'static Method, String)>, separator: &str) -> String {
    let mut groups: Vec<(Vec<&str>, String)> = Vec::new();
    for (method, description) in descriptions {
        match groups.iter_mut().find(|group| group.1 == description) {
            Some(group) => group.0.push(method.name),
            None => groups.push((vec![method.name], description)),
        }
    }
    let lines: Vec<_> =
        groups.iter().map(|(names, description)| format!("{}: {description}", names.join(", "))).collect();
    lines.join(separator)
}

fn argument(parameter: &Parameter) -> Arg {
    let argument = Arg::new(parameter.name).long(parameter.name);
    match parameter.kind {
        Kind::Flag => argument.action(ArgAction::SetTrue),
        Kind::Model | Kind::Recording => argument.value_name("FILE").value_parser(value_parser!(PathBuf)),
        Kind::Integer(..) | Kind::Number(..) => argument.value_name("N").allow_negative_numbers(true),
        _ => argument.value_name("NAME"),
    }
}

fn common_argument(parameter: &Parameter, streaming: bool) -> Arg {
    let argument = argument(parameter).help(describe(parameter));
    let with_caps = |argument: Arg, cap: fn(&Method) -> Option<f64>| {
        let caps = methods(streaming).filter_map(|method| Some((method, cap(method)?.to_string())));
        argument.value_name("DB").help(format!("{} [default for {}]", parameter.help, by_method(caps, "; ")))
    };
    match (parameter.kind, parameter.name) {
        (Kind::Method, _) => {
            let default = if streaming { Stream::DEFAULT_METHOD } else { Restorer::DEFAULT_METHOD };
            let methods = methods(streaming).map(|method| PossibleValue::new(method.name).help(method.summary));
            let argument = argument.help(format!("{} [default: {default}]", parameter.help));
            argument.short('m').value_parser(PossibleValuesParser::new(methods))
        }
        (Kind::Choice(words), _) => argument.value_parser(PossibleValuesParser::new(words)),
        (_, "reverb") => with_caps(argument, |method| method.reverb),
        (_, "noise") => with_caps(argument, |method| method.noise),
        _ => argument,
    }
}

impl<const STREAMING: bool> clap::Args for Given<STREAMING> {
    fn augment_args(command: Command) -> Command {
        let own = own_parameters(STREAMING).into_values().map(|declarations| {
            let descriptions = declarations.iter().map(|&(method, parameter)| match parameter.kind {
                Kind::Choice(_) => (method, format!("{} ({})", describe(parameter), parameter.expects())),
                _ => (method, describe(parameter)),
            });
            let argument = argument(declarations[0].1).help(by_method(descriptions, "\n"));
            argument.help_heading("Options of the methods").hide_short_help(true)
        });
        command.args(common_parameters(STREAMING).map(|parameter| common_argument(parameter, STREAMING))).args(own)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const STREAMING: bool> clap::FromArgMatches for Given<STREAMING> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}

impl MethodOptions {
    pub fn restorer(&self) -> anyhow::Result<Restorer> {
        self.build(Restorer::new)
    }
}

impl<const STREAMING: bool> Given<STREAMING> {
    /// Reads the files that the options name, and hands all to `build`, which checks them.
    pub fn build<T>(&self, build: impl FnOnce(&Options) -> anechoic::Result<T>) -> anyhow::Result<T> {
        let mut options = GivenOptions::default();
        let own = own_parameters(STREAMING).into_values().map(|declarations| declarations[0].1);
        for &Parameter { name, kind, .. } in common_parameters(STREAMING).chain(own) {
            if self.0.value_source(name) != Some(clap::parser::ValueSource::CommandLine) {
                continue;
            }
            match kind {
                Kind::Flag => options.set(name, true),
                Kind::Model | Kind::Recording => {
                    options.set_file(name, self.0.get_one::<PathBuf>(name).expect("the option was given"))
                }
                _ => options.set(name, self.0.get_one::<String>(name).expect("the option was given").as_str()),
            }?;
        }
        Ok(options.build(build)?)
    }
}
