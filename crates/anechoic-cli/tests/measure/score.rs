use crate::Folder;

#[test]
fn without_a_reference_there_is_only_srmr() {
    let folder = Folder::new();
    let record = &folder.json("score talk.flac", 0)[0];
    assert!(record["file"] == "talk.flac" && record["srmr"].is_number() && record.get("stoi").is_none());
    folder.run("simulate talk.flac -o hall.wav --t60 2 --distance 20", 0);
    assert!(folder.json("score hall.wav", 0)[0]["srmr"].as_f64() < record["srmr"].as_f64());
    assert!(folder.run("score talk.flac --only stoi", 2).1.contains("--ref"));
}

#[test]
fn folders_are_matched_by_name_and_a_file_without_a_partner_fails_alone() {
    let folder = Folder::new();
    for name in
        ["clean/a/1.flac", "clean/b/1.flac", "clean/2.flac", "out/b/1.restored.flac", "out/3.flac", "out/c/1.flac"]
    {
        folder.add(name);
    }
    folder.run("simulate talk.flac -o out/2.wav --snr 10", 0);
    let records = folder.json("score out --ref clean --only si_sdr", 1);
    let reference = |row: usize| records[row]["reference"].as_str().unwrap().replace('\\', "/");
    assert!(reference(0) == "clean/2.flac" && (records[0]["si_sdr"].as_f64().unwrap() - 10.0).abs() < 0.2);
    assert!(records[1]["error"].as_str().unwrap().contains("no reference of this name"));
    assert!(reference(2) == "clean/b/1.flac" && records[2]["si_sdr"] == 100.0);
    assert!(records[3]["error"].as_str().unwrap().contains("could be"));
}

#[test]
fn a_table_ends_in_means_and_names_in_csv_are_never_formulas() {
    let folder = Folder::new();
    folder.add("=1+1,x.flac");
    let arguments = "score talk.flac =1+1,x.flac --ref talk.flac --only cd,stoi";
    let table = folder.run(arguments, 0).0;
    assert_eq!(table.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(), ["mean", "1.000", "0.00"]);
    let csv = folder.run(&format!("{arguments} --csv"), 0).0;
    assert_eq!(csv, "file,stoi,cd\ntalk.flac,1.00000,0.00000\n\"./=1+1,x.flac\",1.00000,0.00000\n");
}
