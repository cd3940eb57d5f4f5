use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::Folder;

/// A path that would end the page's data and run a script, if it were taken for markup.
const ODD_NAME: &str = if cfg!(windows) { "&amp;.wav" } else { "</script><script>window.injected=1</script><!--.wav" };

fn data(folder: &Folder, page: &str) -> Value {
    let page = fs::read_to_string(folder.path(page)).unwrap();
    page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0.parse().unwrap()
}

#[test]
fn given_only_the_input_it_restores_first_and_replaces_nothing() {
    let folder = Folder::new();
    let versions = folder.json("report talk.flac -m wiener", 0)[0]["versions"].clone();
    assert!(versions[1]["name"] == "method wiener" && versions[1]["snr_db"].as_f64() > versions[0]["snr_db"].as_f64());
    let data = data(&folder, "talk.report.html");
    let kinds: Vec<_> = data["tracks"].as_array().unwrap().iter().map(|track| &track["kind"]).collect();
    assert_eq!(kinds, ["input", "restored", "removed"]);
    assert!(folder.run("report talk.flac", 1).1.contains("--force"));
    assert!(folder.run("report talk.flac -o talk.flac --force", 2).1.contains("would replace a recording"));
    assert!(folder.run("report talk.flac gone.wav -o other.html", 1).1.contains("gone.wav"));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

/// Opens `page` with `browser.js` added, and returns what that script reports.
fn browse(folder: &Folder, page: &str) -> Option<Value> {
    let stored = data(folder, page).to_string().replace('<', "\\u003c");
    let script = format!("<script>const stored = {stored};\n{}</script></body>", include_str!("browser.js"));
    let html = fs::read_to_string(folder.path(page)).unwrap();
    fs::write(folder.path("driven.html"), html.replace("</body>", &script)).unwrap();
    Command::new("chromium").arg("--version").output().ok()?;
    // With a pipe to listen on, the browser stays open until the pipe is closed.
    let mut launcher = Command::new("sh");
    launcher.args(["-c", r#"exec chromium --remote-debugging-pipe "$@" 3<&0 4>/dev/null"#, "sh"]);
    launcher.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    launcher.args(["--disable-background-networking", "--disable-component-update", "--window-size=1000,900"]);
    launcher.args(["--autoplay-policy=no-user-gesture-required", "--mute-audio", "--enable-logging=stderr"]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("").metadata().unwrap()) == 0 {
        launcher.arg("--no-sandbox");
    }
    launcher.arg(format!("--user-data-dir={}", folder.path("profile").display())).arg(folder.path("driven.html"));
    let mut browser = launcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()?;
    let mut log = BufReader::new(browser.stderr.take().unwrap()).lines().map_while(Result::ok);
    let result = log.find_map(|line| Some(line.split("@@").nth(1)?.parse().unwrap()));
    drop(browser.stdin.take());
    log.for_each(drop);
    browser.wait().unwrap();
    Some(result.expect("the browser ended before the page reported"))
}

#[test]
fn in_a_browser_the_page_draws_plays_and_switches_in_place() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path(ODD_NAME).parent().unwrap()).unwrap();
    folder.run("simulate talk.flac -o heard.wav --snr 5", 0);
    let clean = anechoic_files::load(&folder.path("talk.flac")).unwrap();
    let soft_and_late = [0.0; 800].iter().chain(&clean.channels()[0]).map(|sample| sample / 30.0).collect();
    anechoic_files::save(&folder.path(ODD_NAME), &anechoic::Audio::mono(16_000, soft_and_late), false).unwrap();
    assert!(folder.run(&format!("report heard.wav {ODD_NAME} --ref talk.flac -o page.html"), 0).1.contains("-50.0 ms"));
    assert_eq!(data(&folder, "page.html")["tracks"][1]["name"], ODD_NAME);

    let Some(seen) = browse(&folder, "page.html") else {
        // Written past the test harness, which hides what passing tests print.
        return writeln!(std::io::stderr(), "SKIPPED: put chromium on the PATH to test the report's page").unwrap();
    };
    let number = |key: &str| seen[key].as_f64().unwrap_or_else(|| panic!("{seen}"));
    assert!(number("jump") < 0.1 && number("after") > 3.0, "{seen}");
    assert!(number("fewestColours") > 20.0 && (number("duration") - clean.seconds()).abs() < 0.03, "{seen}");
    assert!(number("levelOverReference").abs() < 0.3, "{seen}");
    assert_eq!(seen["audible"], json!([false, true, false, false]));
    assert_eq!((&seen["injected"], &seen["zoomed"], &seen["scoreRows"]), (&json!(false), &json!(true), &json!(4)));
    assert_eq!(seen["caption"], format!("Restored{ODD_NAME}"));
}
