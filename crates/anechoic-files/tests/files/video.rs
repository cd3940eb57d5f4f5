//! Videos keep their other tracks, in sync.

use anechoic_files::Job;

use crate::support::*;

/// Seconds from the first picture to the click, by the timestamps.
fn click_time(folder: &Folder, name: &str) -> f64 {
    let starts = folder.ffprobe(&format!("-select_streams v:0 -show_entries stream=start_time {name}"));
    let picture: f64 = starts.split('"').nth(1).unwrap().parse().unwrap();
    let sound =
        folder.decode(&format!("-copyts -i {name} -map 0:a:0 -af aresample=async=1:first_pts=0:min_hard_comp=0.01"));
    peak(&sound) as f64 / 48_000.0 - picture
}

#[test]
fn the_picture_is_copied_and_the_sound_stays_in_sync() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("click.wav", &clicks(48_000, 1, 48_000, 30_000));
    let cases = [
        ("late.mp4", 0.0, 0.3, "mpeg4", "aac"),
        ("early.mp4", 0.4, 0.0, "mpeg4", "aac"),
        ("a.mov", 0.0, 0.2, "mpeg4 -timecode 01:02:03:04", "pcm_s16le"),
        ("a.mkv", 0.0, 0.3, "mpeg4", "libvorbis"),
        ("a.webm", 0.0, 0.0, "libvpx", "libopus"),
        ("a.ts", 0.0, 0.3, "mpeg2video", "aac"),
        ("a.avi", 0.0, 0.0, "mpeg4", "pcm_s16le"),
    ];
    each(cases, |&(name, picture, sound, video, audio)| {
        let inputs = format!("-itsoffset {picture} -f lavfi -i testsrc=s=32x32:d=1.4 -itsoffset {sound} -i click.wav");
        folder.ffmpeg(&format!("{inputs} -vsync passthrough -c:v {video} -c:a {audio} {name}"));
        let restored = name.replace('.', ".restored.");
        assert_eq!(copy(&Job::new(folder.at(name))).output, folder.at(&restored));
        let pictures = |name: &str| folder.ffmpeg(&format!("-i {name} -map 0:v -c copy -f md5 -"));
        assert_eq!(pictures(name), pictures(&restored));
        let (before, after) = (click_time(&folder, name), click_time(&folder, &restored));
        // Before version 6, ffmpeg misplaces Opus in WebM by the 6.5 ms of its encoder's delay.
        let tolerance = if audio == "libopus" { 0.008 } else { 0.002 };
        assert!((before - after).abs() < tolerance, "{name}: {before} became {after}");
    });
    assert!(folder.ffprobe("-show_streams a.restored.mov").contains("01:02:03:04"));
    copy(&Job { start: Some(0.5), duration: Some(0.3), ..job(&folder.at("a.mov"), &folder.at("part.mov")) });
    assert!((click_time(&folder, "part.mov") - 0.125).abs() < 0.04);
    assert_eq!(copy(&job(&folder.at("a.mov"), &folder.at("sound.wav"))).frames, 48_000);
}

#[test]
fn other_tracks_keep_their_places_and_labels() {
    needs!("ffmpeg");
    let folder = Folder::new();
    folder.save("a.wav", &warble(48_000, 24_000));
    folder.put("a.srt", b"1\n00:00:00,100 --> 00:00:00,400\nHello\n");
    folder.ffmpeg(
        "-i a.wav -f lavfi -i testsrc=s=32x32:d=0.5 -i a.srt -map 0 -map 1 -map 0 -map 2 -c:v mpeg4 -c:a flac \
         -disposition:0 0 -disposition:2 default -metadata:s:0 language=deu -metadata:s:2 language=fra -metadata title=Film a.mkv",
    );
    assert!(mentions(&run(&wpe(), &Job::new(folder.at("a.mkv"))).unwrap(), "track 3"));
    let entries = "stream=codec_name:stream_tags=language:stream_disposition=default:format_tags=title";
    let [before, after] = ["a.mkv", "a.restored.mkv"].map(|name| {
        let sound = |index| folder.decode(&format!("-i {name} -map 0:{index}"));
        (folder.ffprobe(&format!("-show_entries {entries} {name}")), sound(0), sound(2))
    });
    assert_eq!(before.0, after.0);
    assert!(before.1 == after.1 && before.2 != after.2);
}
