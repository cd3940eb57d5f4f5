use anechoic::network::Network;
use anechoic::{Audio, Error, Options, Restorer};
use safetensors::SafeTensors;

use crate::common::{agreement, method, restore_mono};
use crate::{RATE, sample};

const WEIGHTS: &[u8] = include_bytes!("../../src/network/offline.safetensors");

/// The fixtures hold PyTorch's outputs for the embedded weights; docs/training.md says how they are made.
#[test]
fn inference_agrees_with_pytorch() {
    assert_agrees(&Network::embedded(), include_bytes!("fixture.safetensors"));
    assert_agrees(&Network::embedded_causal(), include_bytes!("live-fixture.safetensors"));
}

fn assert_agrees(network: &Network, fixture: &[u8]) {
    let fixture = SafeTensors::deserialize(fixture).unwrap();
    let values = |name: &str| {
        fixture.tensor(name).unwrap().data().as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect::<Vec<_>>()
    };
    let spectra = |name: &str| Network::stft(RATE).analyse(&Audio::mono(RATE, values(name)));
    let prediction = network.predict(&spectra("heard"), &spectra("filtered")).unwrap();
    assert!(agreement(&values("dry"), prediction.dry.values()) > 80.0);
    assert!(agreement(&values("wet"), prediction.wet.values()) > 80.0);
    let flags: Vec<_> =
        prediction.flags.iter().flat_map(|flags| [flags.speech, flags.music, flags.clean, flags.room]).collect();
    let expected: Vec<_> = values("flags").iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect();
    assert!(agreement(&expected, &flags) > 80.0);
}

#[test]
fn a_model_given_as_an_option_is_the_one_used() {
    let heard = &sample()[..32_000];
    let with = |weights: Vec<u8>| restore_mono(RATE, heard, &Options::default().with("model", weights).unwrap());
    let built_in = restore_mono(RATE, heard, &Options::default());
    assert!(with(WEIGHTS.to_vec()) == built_in);
    let mut other = WEIGHTS.to_vec();
    other[WEIGHTS.len() - 400..].fill(0);
    assert!(with(other) != built_in);
}

#[test]
fn a_damaged_model_is_refused_before_any_work() {
    let edited = |from: &str, to: &str| {
        let at = WEIGHTS.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        [&WEIGHTS[..at], to.as_bytes(), &WEIGHTS[at + to.len()..]].concat()
    };
    let not_finite = [&WEIGHTS[..WEIGHTS.len() - 2], &[0xff, 0xff]].concat();
    for (bytes, cause) in [
        (Vec::new(), "damaged"),
        (WEIGHTS[..100_000].to_vec(), "damaged"),
        (not_finite, "not finite"),
        (edited(r#""version":"1""#, r#""version":"9""#), "version"),
        (edited(r#"channels\": 64"#, r#"channels\": 65"#), "shape"),
        (edited(r#"channels\": 64"#, r#"channels\":  0"#), "sizes"),
    ] {
        for name in ["auto", "kemd", "wpd"] {
            let refusal = Restorer::new(&method(name).with("model", bytes.clone()).unwrap());
            assert!(matches!(refusal, Err(Error::Input(message)) if message.contains(cause)), "{name}: {cause}");
        }
    }
}
