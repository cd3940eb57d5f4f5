use std::fs;

use tempfile::TempDir;

use crate::{over_bad_line, records, run, talk, write_wav};

fn floats(bytes: &[u8], decode: fn([u8; 4]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&four| decode(four)).collect()
}

#[test]
fn all_four_formats_hold_the_same_values_under_their_headers() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    write_wav(here, "a.wav", &talk(0, 1, 1)[..720]);
    let [npy, htk, ark, csv] = ["npy", "htk", "ark", "csv"].map(|extension| {
        run(here, &format!("features a.wav --preset htk --deltas 2 -o out.{extension}"), 0);
        fs::read(here.join(format!("out.{extension}"))).unwrap()
    });
    assert!(npy.starts_with(b"\x93NUMPY\x01\x00\x76\x00{'descr': '<f4', 'fortran_order': False, 'shape': (3, 39), }"));
    assert_eq!(htk[..12], [0, 0, 0, 3, 0, 1, 0x86, 0xa0, 0, 156, 0x23, 0x06]);
    assert!(ark.starts_with(b"a \0BFM \x04\x03\0\0\0\x04\x27\0\0\0"));
    let (values, csv) = (floats(&npy[128..], f32::from_le_bytes), String::from_utf8(csv).unwrap());
    assert_eq!(values.len(), 3 * 39);
    assert_eq!(floats(&htk[12..], f32::from_be_bytes), values);
    assert_eq!(floats(&ark[17..], f32::from_le_bytes), values);
    assert!(csv.starts_with("# c1,c2,") && csv.contains(",c12,c0,d_c1,"));
    let cells = csv.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse::<f32>().unwrap());
    assert_eq!(cells.collect::<Vec<_>>(), values);
    assert!(run(here, "features a.wav -o out.npy", 1).1.contains("--force"));
    run(here, "features a.wav -o out.what", 2);
    run(here, "features a.wav -o a.wav --format npy --force", 2);
}

#[test]
fn a_folder_goes_to_an_indexed_archive_or_a_folder_past_a_bad_file() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    ["in/a b.wav", "in/deep/c.d.wav"].iter().for_each(|name| write_wav(here, name, &talk(0, 1, 1)));
    fs::write(here.join("in/bad.wav"), "RIFF nonsense").unwrap();
    assert!(run(here, "features in --kind lpcc -o all.ark", 1).1.contains("bad.wav"));
    let (ark, index) = (fs::read(here.join("all.ark")).unwrap(), fs::read_to_string(here.join("all.scp")).unwrap());
    assert_eq!(index.lines().count(), 2);
    for (line, key) in index.lines().zip(["a_b ", "deep-c.d "]) {
        let offset: usize = line.rsplit(':').next().unwrap().parse().unwrap();
        assert!(
            line.starts_with(key) && ark[..offset].ends_with(key.as_bytes()) && ark[offset..].starts_with(b"\0BFM")
        );
    }
    run(here, "features in -o out", 1);
    assert!(here.join("out/a b.npy").is_file() && here.join("out/deep/c.d.npy").is_file());
    write_wav(here, "in/a_b.wav", &talk(0, 1, 1));
    assert!(run(here, "features in -o again.ark", 2).1.contains("both"));
    assert!(!here.join("again.ark").exists() && !here.join("again.scp").exists());
}

#[test]
fn a_map_is_trained_reported_and_applied() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    for talker in 0..3 {
        write_wav(here, &format!("clean/{talker}/a.wav"), &talk(talker, 1, 16));
        write_wav(here, &format!("line/{talker}/a.wav"), &over_bad_line(&talk(talker, 1, 16)));
        write_wav(here, &format!("calls/{talker}.wav"), &over_bad_line(&talk(talker, 2, 12)));
    }
    let report = &records(here, "train affine --clean clean --degraded line -o map")[0];
    assert_eq!((report["form"].as_str(), report["singular_values"].as_array().unwrap().len()), (Some("full"), 19));
    assert!(report["distance_after"].as_f64().unwrap() < 0.7 * report["distance_before"].as_f64().unwrap());
    assert!(run(here, "train affine --clean clean --degraded calls -o other", 1).1.contains("--unpaired"));
    assert_eq!(records(here, "train affine --clean clean --degraded calls --unpaired -o other")[0]["form"], "z-score");

    assert_eq!(records(here, "features calls/0.wav --map map --deltas 1 -o 0.npy")[0]["columns"], 38);
    assert!(run(here, "features calls/0.wav --map map --kind acw -o 1.npy", 2).1.contains("kind"));
    run(here, "speaker enrol clean -o db --compensation none --backend vq", 0);
    let names: Vec<_> =
        records(here, "speaker identify db calls --map map").iter().map(|r| r["speaker"].clone()).collect();
    assert_eq!(names, ["0", "1", "2"]);
}
