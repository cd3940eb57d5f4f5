//! Learning bases, storing them and restoring with them.

use anechoic::dereverb::nmf::{Learner, Shape, SpeechBases, Training};
use anechoic::{Audio, AudioSource, Error, Restorer, Result};

use crate::common::{agreement, in_room, method, restore_mono, scaled, voice};
use crate::methods::in_pauses;

fn learn(shape: Shape, recordings: &[Audio]) -> Result<SpeechBases> {
    let mut learner = Learner::new(Training { shape, iterations: 20, ..Training::default() }, recordings.len())?;
    for index in learner.wanted() {
        learner.add(&mut AudioSource::new(&recordings[index]))?;
    }
    Ok(learner.learn()?.0)
}

fn talk(seconds: f64) -> Audio {
    Audio::mono(8000, voice(7, 8000, seconds))
}

#[test]
fn learned_bases_restore_at_any_rate() {
    let kinds = [("nmfd-nmf", 1, 1), ("nmf-activation", 1, 1), ("nmfd-conv", 2, 1), ("nmfd-stacked", 1, 2)];
    for (name, length, stack) in kinds {
        let learned = learn(Shape { rank: 16, length, stack }, &[talk(6.0)]).unwrap();
        assert_eq!(SpeechBases::from_bytes(&learned.to_bytes()).unwrap(), learned);
        for rate in [4000, 22_050] {
            let dry = voice(1, rate, 2.0);
            let heard = in_room(&dry, 1, rate, 0.6);
            let restored = restore_mono(rate, &heard, &method(name).with("bases", learned.to_bytes()).unwrap());
            assert!(in_pauses(&restored, &dry) < in_pauses(&heard, &dry) - 2.0, "{name} at {rate}");
            assert!(agreement(&restore_mono(rate, &heard, &method(name)), &restored) < 40.0, "{name} at {rate}");
        }
    }
}

#[test]
fn level_silence_and_dead_channels_do_not_matter() {
    let plain = learn(Shape::plain(4), &[talk(1.0)]).unwrap();
    let late = [vec![0.0; 5000], scaled(&talk(1.0).channels()[0], 1.0 / 1024.0)].concat();
    let odd = [Audio::silence(16_000, 1, 900), Audio::new(8000, vec![vec![0.0; late.len()], late]).unwrap()];
    assert_eq!(learn(Shape::plain(4), &odd).unwrap(), plain);
    assert_eq!(plain.bases().bins(), plain.analysis().stft(8000).bins());
    assert!(
        matches!(learn(Shape::plain(4), &odd[..1]), Err(Error::Input(message)) if message.contains("0.0 s of sound"))
    );
}

#[test]
fn many_recordings_are_sampled_evenly_within_the_minutes() {
    let mut learner = Learner::new(Training { minutes: 0.2, ..Training::default() }, 90).unwrap();
    assert_eq!(learner.wanted(), [0, 30, 60]);
    for seconds in [1.0, 7.0, 7.0] {
        learner.add(&mut AudioSource::new(&talk(seconds))).unwrap();
    }
    assert!((learner.seconds() - 12.0).abs() < 1e-3);
}

#[test]
fn bases_that_do_not_suit_are_refused_with_the_cause() {
    let bytes = learn(Shape { rank: 4, length: 2, stack: 1 }, &[talk(1.0)]).unwrap().to_bytes();
    let with = |name: &str, bytes: &[u8]| method(name).with("bases", bytes.to_vec()).unwrap();
    let refusal = |options| Restorer::new(&options).err().unwrap().to_string();
    assert!(refusal(with("nmfd-nmf", &bytes)).contains("`base-length` 2, which nmfd-nmf does not take"));
    assert!(refusal(with("nmfd-conv", &bytes).with("rank", 5).unwrap()).contains("`rank` 4, so it cannot be 5"));
    assert!(refusal(with("nmfd-conv", &bytes[..bytes.len() - 4])).contains("damaged"));
    assert!(Restorer::new(&with("nmfd-conv", &bytes).with("rank", 4).unwrap()).is_ok());
}
