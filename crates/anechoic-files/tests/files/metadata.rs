//! Tags, cover art, timecode and cues.

use anechoic_files::Job;
use waveadapter::{AdtlEntry, AdtlList, Bext, Cue, CuePoint};

use crate::support::*;

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn tags_and_art_pass_from_format_to_format_without_replay_gain() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("a.wav", &warble(44_100, 9000));
    folder.ffmpeg("-f lavfi -i testsrc=s=32x32 -frames 1 cover.png");
    let cover = std::fs::read(folder.at("cover.png")).unwrap();
    let tags = "-metadata title=Tél=é;#1 -metadata artist=Ann -metadata track=3/9 -metadata VENUE=Hall \
                -metadata REPLAYGAIN_TRACK_GAIN=-3dB";
    for source in ["mp3", "flac"] {
        folder.ffmpeg(&format!(
            "-i a.wav -i cover.png -c:v copy -disposition:v attached_pic -map 0 -map 1 {tags} in.{source}"
        ));
        assert!(!anechoic_files::open(&folder.at(format!("in.{source}"))).unwrap().has_video());
    }
    let routes = ["flac", "mp3", "m4a", "ogg", "opus", "wav", "aiff"].map(|via| [("mp3", via), ("flac", via)]).concat();
    each(routes, |(source, via)| {
        let (between, last) = (format!("{source}.{via}"), format!("{source}.{via}.flac"));
        copy(&job(&folder.at(format!("in.{source}")), &folder.at(&between)));
        copy(&job(&folder.at(&between), &folder.at(&last)));
        let found = folder.ffprobe(&format!("-show_entries format_tags:stream_tags:stream=codec_name {between}"));
        assert!(["Tél=é;#1", "Ann", "png"].iter().all(|text| found.contains(text)), "{between}: {found}");
        assert!(!found.to_lowercase().contains("replaygain"), "{between}");
        let bytes = std::fs::read(folder.at(&last)).unwrap();
        let wanted = ["TITLE=Tél=é;#1".as_bytes(), b"VENUE=Hall", b"TRACKNUMBER=3", &cover];
        assert_eq!(wanted.map(|part| contains(&bytes, part)), [true; 4], "{last}");
    });
}

#[test]
fn chapters_and_the_tags_of_rarer_containers_are_kept() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("a.wav", &warble(44_100, 44_100));
    let chapter =
        |start, title| format!("[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={}\ntitle={title}\n", start + 500);
    folder.put("tags", format!(";FFMETADATA1\ntitle=Talk\n{}{}", chapter(0, "One"), chapter(500, "Two")).as_bytes());
    each([("in.mp3", ""), ("in.m4a", "-c:a alac"), ("in.mka", ""), ("in.caf", "")], |&(name, options)| {
        folder.ffmpeg(&format!("-i a.wav -i tags -map_metadata 1 {options} {name}"));
        let output = copy(&Job { force: true, ..Job::new(folder.at(name)) }).output;
        let found = folder.ffprobe(&format!("-show_format -show_chapters {}", output.file_name().unwrap().display()));
        assert!(found.contains("Talk"), "{name}: {found}");
        assert!(name == "in.caf" || (found.contains("Two") && found.contains("start_time=\"0.5")), "{name}: {found}");
    });
}

fn broadcast_wav() -> Vec<u8> {
    let bext = Bext { time_reference: 4_294_967_000, originator: "Recorder".into(), ..Bext::new() };
    let ixml = "<BWFXML><BWF_TIME_REFERENCE_LOW>4294967000</BWF_TIME_REFERENCE_LOW>\
                <BWF_TIME_REFERENCE_HIGH>0</BWF_TIME_REFERENCE_HIGH></BWFXML>";
    let cues = Cue { points: vec![CuePoint::at(1, 100), CuePoint::at(2, 12_000)] };
    let labels = AdtlList { entries: vec![AdtlEntry::Label { cue_id: 2, text: "Answer".into() }] };
    let extra = [
        chunk(b"bext", &bext.to_bytes()),
        chunk(b"iXML", ixml.as_bytes()),
        chunk(b"cue ", &cues.to_bytes()),
        chunk(b"LIST", &labels.to_bytes()),
        chunk(b"LIST", &[b"INFO", &chunk(b"INAM", b"Take 3\0")[..]].concat()),
        chunk(b"mine", b"odd"),
    ];
    wav(8000, 1, 16, &random_bytes(32_000, 5), &extra.concat())
}

fn chunks(path: &std::path::Path) -> Vec<waveadapter::Chunk> {
    waveadapter::header::read_wav_header(std::fs::File::open(path).unwrap()).unwrap().chunks().cloned().collect()
}

#[test]
fn wav_chunks_are_copied_and_follow_an_excerpt() {
    let folder = Folder::new();
    let input = folder.put("take.wav", &broadcast_wav());
    let [before, after] = [chunks(&input), chunks(&copy(&Job::new(&input)).output)];
    assert_eq!(before[1..], after[1..]);
    assert_eq!(before[0].data[..412], after[0].data[..412]);

    let excerpt = chunks(&copy(&Job { start: Some(1.0), ..job(&input, &folder.at("part.wav")) }).output);
    assert_eq!(Bext::from_chunk(&excerpt[0]).unwrap().time_reference, 4_294_975_000);
    assert!(contains(&excerpt[1].data, b"LOW>7704<") && contains(&excerpt[1].data, b"HIGH>1<"));
    let points = Cue::from_chunk(&excerpt[2]).unwrap().points;
    assert_eq!(points.iter().map(|point| (point.id, point.sample_offset)).collect::<Vec<_>>(), [(2, 4000)]);
}

#[test]
fn timecode_survives_a_trip_through_flac() {
    let folder = Folder::new();
    let flac = copy(&job(&folder.put("take.wav", &broadcast_wav()), &folder.at("take.flac"))).output;
    let bytes = std::fs::read(&flac).unwrap();
    assert!(
        ["TITLE=Take 3", "CHAPTER001=00:00:01.500", "NAME=Answer"].iter().all(|text| contains(&bytes, text.as_bytes()))
    );
    let back = chunks(&copy(&Job { start: Some(0.5), ..job(&flac, &folder.at("back.wav")) }).output);
    let bext = back.iter().find_map(Bext::from_chunk).unwrap();
    assert_eq!((bext.time_reference, &*bext.originator), (4_294_971_000, "Recorder"));
    assert!(back.iter().any(|chunk| &chunk.id == b"iXML" && contains(&chunk.data, b"LOW>3704<")));
}
