use std::ops::ControlFlow;

use anechoic::restore::UNWATCHED;
use anechoic::{Error, Restorer};

use crate::common::{agreement, level_over, method, restore_mono};
use crate::{Memory, RATE, every_method, recording};

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let heard = recording(1, 1, 35.0);
    for (name, options) in every_method() {
        let with_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| restore_mono(RATE, &heard, &options))
        };
        assert!(with_threads(1) == with_threads(3), "{name}");
    }
}

/// Six repeats of a passage are cut into blocks between the third and the fourth. That joint must come out like the others.
#[test]
fn blocks_leave_no_seam() {
    let passage = recording(5, 1, 6.5)[1000..].to_vec();
    for (name, options) in every_method() {
        let restored = restore_mono(RATE, &passage.repeat(6), &options);
        let around = |joint: usize| &restored[joint * passage.len() - 800..][..1600];
        assert!(level_over(around(3), around(5)).abs() < 1.5, "{name}");
        assert!(agreement(around(5), around(3)) > 12.0, "{name}: {}", agreement(around(5), around(3)));
    }
}

#[test]
fn the_progress_callback_can_stop_the_work() {
    let mut source = Memory::new(&[recording(1, 1, 40.0)]);
    let plan = Restorer::new(&method("wiener")).unwrap().plan(&mut source, UNWATCHED).unwrap();
    let mut output = Memory::new(&[vec![]]);
    let stopped = plan.run(&mut source, &mut output, None, &|_| ControlFlow::Break(()));
    assert!(matches!(stopped, Err(Error::Interrupted)) && output.samples.len() < source.samples.len() / 2);
}
