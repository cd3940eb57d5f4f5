use anechoic::restore::{Kind, METHODS};
use anechoic::{Error, Options, Restorer};

use crate::common::method;

fn refusal(options: anechoic::Result<Options>) -> String {
    match options.and_then(|options| Restorer::new(&options)) {
        Err(Error::Usage(message)) => message,
        _ => panic!("not refused as wrong usage"),
    }
}

#[test]
fn wrong_options_are_refused_with_the_cause() {
    assert!(refusal(Options::default().with("tabs", 3)).contains("no option `tabs`"));
    assert!(refusal(Options::default().with("method", "magic")).contains("wpe"));
    assert!(refusal(method("omlsa").with("taps", 3)).contains("not an option of omlsa, but of "));
    assert!(refusal(method("wpe").with("taps", 2.5)).contains("whole number from 1"));
    assert!(refusal(method("wpe").with("reverb", -6)).contains("not -6"));
    assert!(refusal(method("wpe").with("noise", f64::NAN)).contains("not NaN"));
    assert!(Restorer::new(&method("wpe").with("psd_context", "2").unwrap()).is_ok());
}

#[test]
fn declarations_are_consistent() {
    let form = |kind: Kind| match kind {
        Kind::Flag => "switch",
        Kind::Model => "model",
        Kind::Recording => "recording",
        _ => "word",
    };
    let all = || METHODS.iter().flat_map(|row| row.parameters.iter().map(|parameter| (row.name, parameter)));
    for (name, parameter) in all() {
        if let Some(default) = parameter.default {
            assert!(Restorer::new(&method(name).with(parameter.name, default).unwrap()).is_ok(), "{parameter:?}");
        }
        // One command-line argument serves all the options of one name.
        assert!(all().all(|(_, other)| other.name != parameter.name || form(other.kind) == form(parameter.kind)));
    }
}
