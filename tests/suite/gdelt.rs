use ferroflow_tests::{Process, eventually, ferroflow, repository};

use crate::support::{Feed, assert_mentions, lines};

#[test]
fn a_replay_emits_each_file_as_an_array_and_ends() {
    let examples = format!("gdelt --replay={}", repository("examples/news").display());
    assert_eq!(lines(&examples, "").len(), 3);
    assert_eq!(lines(&format!("{examples} | splitter"), "").len(), 8);
    assert_eq!(lines(&format!("{examples} | splitter | dedup"), "").len(), 5);
    let titles = "titles: dedup --key-expression=payload.title --normalize=text";
    assert_eq!(lines(&format!("{examples} | splitter | dedup | {titles}"), "").len(), 4);
}

#[test]
fn a_replay_takes_bare_arrays_and_names_a_broken_file() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("a", "\u{feff}[\r\n1\r\n]\r\n"),
        ("b", "{}"),
        ("c", r#"{"articles":[2]}"#),
        ("d", "<html>"),
    ] {
        std::fs::write(folder.path().join(format!("{name}.json")), text).unwrap();
    }
    let finished = ferroflow(&["run", &format!("gdelt --replay={}", folder.path().display())], "");
    assert_eq!((finished.code, &*finished.stdout), (Some(1), "[1]\n[2]\n"));
    assert_mentions(&finished.stderr, &["d.json"]);
}

#[test]
fn polling_outlasts_refusals_and_stops_at_a_rejected_query() {
    let replies = [
        (429, "Please limit requests to one every 5 seconds"),
        (200, "Please limit requests to one every 5 seconds"),
        (200, "<html>busy</html>"),
        (200, "{}"),
        (200, r#"{"articles":[{"url":"u"}]}"#),
        (200, "Your query was too short or too long."),
    ];
    let feed = Feed::serve(replies.map(|(status, body)| (status, body.into())).into());
    let stream = format!("gdelt --query='a&b=c' --trigger-delay=10ms --url={}", feed.url);
    let process = Process::start("ferroflow", &["run", &stream]);
    eventually("all replies are asked for", || {
        feed.requests.lock().unwrap().len() == replies.len()
    });
    let finished = process.wait();
    assert_eq!((finished.code, &*finished.stdout), (Some(1), "[{\"url\":\"u\"}]\n"));
    assert_mentions(&finished.stderr, &["Your query was too short"]);
    assert_mentions(&feed.requests.lock().unwrap()[0], &["query=a%26b%3Dc&"]);
}
