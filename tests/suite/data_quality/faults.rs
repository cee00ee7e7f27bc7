//! Workers that are killed, hang or flood their output.

use std::io::Write;

use ferroflow_tests::{Process, Signal, eventually};

use super::Verdict::*;
use super::{PRELUDE, RuleFile, judge};
use crate::support::assert_mentions;

/// Record `n` is valid if `n` is a multiple of 3. Record `once` meets `fault` at its first attempt,
/// and record `always` at each. Both first give the wrong verdict.
fn assert_survives(fault: &str, options: &str, reason: &str) {
    let rule = format!(
        "{PRELUDE}def is_valid(record):\n  n = record['n']\n  \
           if n == record['always'] or n == record['once'] and not os.path.exists(folder + '/met'):\n    \
             open(f'{{folder}}/met' if n == record['once'] else os.devnull, 'w')\n    \
             print('INVALID' if n % 3 == 0 else 'VALID', flush=True)\n    {fault}\n  \
           return n % 3 == 0\n"
    );
    let script = || {
        RuleFile::new(format!(
            "{rule}print('VALID' if is_valid(json.loads(os.environ['RECORD'])) else 'INVALID')"
        ))
    };
    let function = RuleFile::new(format!("{rule}def validate(record): return is_valid(record)"));
    let (command, resident) = (script(), script());
    for (file, gate, count) in [
        (&command, command.as_command(), 30),
        (&resident, resident.as_python(), 3000),
        (&function, function.as_python(), 3000),
    ] {
        let (once, always) = (count / 3 + 2, count / 2 + 1);
        let records = Vec::from_iter(
            (0..count).map(|n| format!(r#"{{"n":{n},"once":{once},"always":{always}}}"#)),
        );
        let expected = (0..count).map(|n| match n {
            _ if n == always => DeadLetter,
            _ if n % 3 == 0 => Valid,
            _ => Invalid,
        });
        let (verdicts, log) = judge(&format!("{gate} --workers=2 {options}"), &records);
        assert!(verdicts.into_iter().eq(expected), "{gate}\n{log}");
        assert!(std::fs::exists(file.beside("met")).unwrap());
        assert_mentions(&log, &["could not judge the record", reason]);
        assert!(log.len() < 200_000, "{gate} logged {} bytes", log.len());
    }
}

#[test]
fn a_worker_is_killed_in_mid_batch() {
    assert_survives("os.kill(os.getpid(), 9)", "", "SIGKILL");
}

#[test]
fn a_worker_hangs() {
    assert_survives("time.sleep(600)", "--script-timeout=2s", "no answer within 2s");
}

#[test]
fn a_worker_floods_its_output_without_end() {
    let flood =
        "while True: os.write(1, b'VALID\\n' * 9999); os.write(2, b'x' * 99999); time.sleep(0.001)";
    assert_survives(flood, "--script-timeout=2s", "no answer within 2s");
}

#[test]
fn a_flood_that_ends_takes_no_memory_and_changes_no_verdict() {
    let script = RuleFile::script(
        "for _ in range(record['megabytes']): os.write(1, b'x' * 2**20); os.write(2, b'x' * 2**20)\n\
         print('\\nVALID' if record['megabytes'] else 'INVALID')",
    );
    for gate in [script.as_command(), script.as_python()] {
        let mut process = Process::start(
            "ferroflow",
            &["run", &format!("{gate} --workers=1 --script-timeout=2m")],
        );
        let mut stdin = process.stdin();
        stdin.write_all(b"{\"megabytes\":150}\n{\"megabytes\":0}\n").unwrap();
        eventually("both are judged", || process.stdout().lines().count() == 2);
        assert_mentions(
            &process.stdout(),
            &["150,\"invalid\":false}\n{\"megabytes\":0,\"invalid\":true"],
        );
        assert!(process.peak_memory() < 100 << 20, "{}", process.peak_memory());
    }
}

#[test]
fn interpreters_that_keep_dying_are_replaced_ever_more_slowly() {
    let script =
        RuleFile::script("print('at', time.monotonic(), file=sys.stderr, flush=True); os._exit(1)");
    let (_, log) = judge(&format!("{} --workers=1", script.as_python()), &["{}"; 2]);
    let times =
        log.lines().filter_map(|line| line.split_once("script: at ")?.1.parse::<f64>().ok());
    let times = Vec::from_iter(times);
    assert_eq!(times.len(), 6, "{log}");
    for (pair, pause) in times.windows(2).zip([0.05, 0.1, 0.2, 0.4, 0.8]) {
        assert!(pair[1] - pair[0] >= pause, "{times:?}");
    }
}

#[test]
fn a_hung_script_and_its_children_die_with_the_app_or_at_the_deadline() {
    let script = RuleFile::script(
        "import subprocess\nchild = subprocess.Popen(['sleep', '600'])\n\
         print('processes', os.getpid(), child.pid, file=sys.stderr, flush=True)\nchild.wait()",
    );
    let has_ended = |id: &str| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status"));
        status.ok().is_none_or(|status| status.contains("zombie"))
    };
    for gate in [script.as_command(), script.as_python()] {
        for (signal, timeout) in
            [(Some(Signal::KILL), "1h"), (Some(Signal::TERM), "1h"), (None, "3s")]
        {
            let mut app = Process::start(
                "ferroflow",
                &["run", &format!("{gate} --script-timeout={timeout}")],
            );
            let mut stdin = app.stdin();
            stdin.write_all(b"{}\n").unwrap();
            let ids = app.wait_for_log("script: processes ");
            signal.into_iter().for_each(|signal| app.signal(signal));
            eventually("both have ended", || ids.split(' ').all(has_ended));
            match signal {
                Some(Signal::TERM) => assert_mentions(&app.wait().stderr, &["stopped before all"]),
                Some(_) => {}
                None => app.assert_running(),
            }
        }
    }
}
