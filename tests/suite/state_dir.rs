use std::io::Write;
use std::process::Command;

use ferroflow_tests::{Finished, Process, binary, eventually, ferroflow};

use crate::support::assert_mentions;

const UNIQUE: &str = "dedup --key-expression=payload --inactivity-gap=never";
const CLOSE: &str = "dedup --key-expression=payload --emit=close --inactivity-gap=1h";

fn run(folder: &tempfile::TempDir, args: &[&str], input: &str) -> Finished {
    ferroflow(&[&["run", "--state-dir", folder.path().to_str().unwrap()], args].concat(), input)
}

#[test]
fn keys_outlive_a_run_and_belong_to_one_stream() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(&folder, &[UNIQUE], "a\nb\na").stdout, "a\nb\n");
    assert_eq!(run(&folder, &[UNIQUE], "b\nc").stdout, "c\n");
    let other = run(&folder, &[UNIQUE, "--name=other"], "a");
    assert_eq!(other.stdout, "a\n");
    assert_mentions(&other.stderr, &["other starts with no state"]);
}

#[test]
fn another_key_rule_is_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, &[UNIQUE], "a");
    let refused = run(&folder, &[&format!("{UNIQUE} --normalize=url")], "b");
    assert_eq!((refused.code, &*refused.stdout), (Some(1), ""));
    assert_mentions(
        &refused.stderr,
        &["key rule `payload`", "`payload as url`", "another --state-dir"],
    );
}

#[test]
fn held_records_wait_for_a_later_run_unless_flushed() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(&folder, &[CLOSE], "a\na").stdout, "");
    assert_eq!(run(&folder, &[CLOSE, "--flush"], "a").stdout, "a\n");
    assert_eq!(run(&folder, &[CLOSE], "a\nb").stdout, "");
    assert_eq!(run(&folder, &[CLOSE, "--flush"], "").stdout, "b\n");
}

#[test]
fn an_accepted_post_survives_kill_and_one_process_has_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let state_dir = format!("--state-dir={}", folder.path().display());
    let start = || {
        Process::start(
            "ferroflow",
            &[
                "run",
                "http | dedup --key-expression=payload --emit=close --inactivity-gap=3s",
                "--port=0",
                &state_dir,
            ],
        )
    };
    let first = start();
    assert_eq!(first.post("held"), 202);
    assert_mentions(&start().wait().stderr, &["in use by another process"]);
    assert_eq!(first.stdout(), "");
    drop(first);
    let second = start();
    eventually("the session closes", || second.stdout() == "held\n");
    second.stop();
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_marks_nothing_as_seen() {
    let folder = tempfile::tempdir().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(binary("ferroflow"));
    let mut process = Process::spawn_to(
        command.args(["run", UNIQUE, "--name=s", "--state-dir"]).arg(folder.path()),
        writer,
    );
    process.stdin().write_all(b"a\n").unwrap();
    let finished = process.wait();
    assert_eq!((finished.code, &*finished.stderr), (Some(141), ""));
    assert_eq!(run(&folder, &[UNIQUE, "--name=s"], "a").stdout, "a\n");
}

#[test]
fn a_full_disk_ends_the_run_and_loses_no_line() {
    let script = format!(
        r#"mkdir state && mount -t tmpfs -o size=2m none state && seq 200000 > lines || exit
        run() {{ "$0" run "{UNIQUE}" --state-dir=state < lines; }}
        run > /dev/full; echo $?
        run > first; echo $?
        mount -o remount,size=200m state
        run > second; echo $?
        run | wc -l; sort -u first second | wc -l; grep -cx 1 second"#
    );
    // A mount namespace of its own, which any user may have.
    let mut command = Command::new("unshare");
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    let finished =
        Process::spawn(command.args(["--mount", "sh", "-c", &script]).arg(binary("ferroflow")))
            .wait();
    assert_eq!(finished.stdout, "1\n1\n0\n0\n200000\n0\n", "{}", finished.stderr);
    assert_mentions(
        &finished.stderr,
        &["standard output: No space left", "cannot keep state: No space left"],
    );
}
