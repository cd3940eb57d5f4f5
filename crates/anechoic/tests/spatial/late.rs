use anechoic::dereverb::late::LateReverb;
use anechoic::signal::Grid;

use crate::{BINS, column_of, random_grid};

#[test]
fn the_enhancer_follows_its_recursions() {
    let (power, noise) = (random_grid(1, 60), Grid::filled(60, BINS, 0.05));
    for (hop, drr, early_frames) in [(0.016, None, 3), (0.008, Some(3.0), 6), (0.2, None, 1)] {
        let room = LateReverb { t60: 0.6, drr, hop };
        let (late, enhanced) =
            (room.variance(&power, Some(&noise)).unwrap(), room.enhance(&power, Some(&noise)).unwrap());
        let decay = 10f64.powf(-10.0 * hop);
        let share = drr.map_or(1.0, |drr| (1.0 - decay) / decay / 10f64.powf(drr / 10.0));
        for bin in 0..BINS {
            let heard = column_of(&power, bin);
            let (mut smoothed, mut reverberant, mut speech) = (0.0, vec![0.0; early_frames], 0.0);
            for (frame, &cell) in heard.iter().enumerate() {
                reverberant.push(decay * ((1.0 - share) * reverberant.last().unwrap() + share * smoothed));
                smoothed = 0.5 * smoothed + 0.5 * (cell - 0.05).max(0.0);
                let expected = decay.powi(early_frames as i32 - 1) * reverberant[frame + 1];
                let interference = expected + 0.05 + 1e-6 * heard.iter().sum::<f64>() / 60.0;
                let ratio = 0.9 * speech / interference + 0.1 * (cell / interference - 1.0).max(0.0);
                speech = (ratio / (1.0 + ratio)).max(0.18).powi(2) * cell;
                assert!((f64::from(late.row(frame)[bin]) - expected).abs() < 1e-6);
                assert!((f64::from(enhanced.row(frame)[bin]) - speech).abs() < 1e-5);
            }
        }
    }
}

#[test]
fn an_onset_is_kept_and_its_decay_suppressed() {
    let room = LateReverb { t60: 0.5, drr: None, hop: 0.016 };
    let power = Grid::new(1, (0..20).map(|frame| 10f32.powf(-0.192 * frame as f32)).collect()).unwrap();
    let gains = room.gains(&power, None, 0.1).unwrap();
    assert!(gains.row(0)[0] > 0.99 && gains.row(15)[0] == 0.1, "{gains:?}");
    assert_eq!(room.enhance(&Grid::filled(5, 2, 0.0), None).unwrap(), Grid::filled(5, 2, 0.0));
    assert!(LateReverb { t60: 0.0, ..room }.variance(&power, None).is_err());
    assert!(room.variance(&power, Some(&Grid::filled(3, 1, 0.0))).is_err());
}
