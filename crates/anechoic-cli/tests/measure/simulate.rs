use std::fs;

use crate::Folder;

#[test]
fn the_reference_is_aligned_with_what_an_array_hears() {
    let folder = Folder::new();
    let said = folder.run("simulate talk.flac -o heard.wav --ref direct.wav --t60 0.3 --microphones 3 --snr -2", 0).1;
    assert!(said.contains("8.8 s, 3 channels, seed 0"), "{said}");
    let spec = hound::WavReader::open(folder.path("heard.wav")).unwrap().spec();
    assert_eq!((spec.channels, spec.sample_rate, spec.bits_per_sample), (3, 16_000, 16));
    assert_eq!(folder.json("score heard.wav --ref direct.wav --only si_sdr", 0)[0]["delay"], 0.0);
}

#[test]
fn a_refused_request_writes_nothing() {
    let folder = Folder::new();
    assert!(folder.run("simulate talk.flac -o out.wav", 2).1.contains("nothing to simulate"));
    assert!(folder.run("simulate talk.flac -o out.wav --t60 -1", 2).1.contains("from 0.05 to 20 s"));
    assert!(folder.run("simulate talk.flac -o out.wav --ref ./out.wav --snr 5 --force", 2).1.contains("of its own"));
    assert!(folder.run("simulate talk.flac -o out.wav --ref talk.flac --snr 5", 1).1.contains("--force"));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}
