//! Analysts' scripts, under `--command` and under `--python`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fastrand::Rng;
use ferroflow_tests::{Process, binary, ferroflow};

use super::Verdict::{self, *};
use super::{RuleFile, assert_refused, judge};
use crate::support::assert_mentions;

const ODD_VALUES: [&str; 16] = [
    r#""n/a""#,
    r#""""#,
    r#""NaN""#,
    r#""inf""#,
    r#""-Infinity""#,
    r#""1,5""#,
    r#""1_0""#,
    r#""١١""#,
    r#""0x1""#,
    r#""é😀\n\u0000\"$(x)""#,
    "null",
    "true",
    "[1]",
    r#"{"value":1}"#,
    "1e999",
    "-1e999",
];

/// A finite decimal: near the threshold, beyond a double's precision, or anywhere.
fn decimal(random: &mut Rng) -> String {
    let number = match random.u8(..6) {
        0 => format!("11.{}{}", "9".repeat(random.usize(..20)), random.u8(..10)),
        1 => format!("12.{}{}", "0".repeat(random.usize(..20)), random.u8(..2)),
        2 => format!("{}e{}", random.i32(-200..200), random.i32(-300..300)),
        3 => (random.i128(..) >> random.u8(..128)).to_string(),
        _ => format!("{:.*}", random.usize(..4), random.f64() * 30.0 - 5.0),
    };
    match random.u8(..5) {
        0 | 1 => number,
        2 => format!(r#"" {number}\t""#),
        _ => format!(r#""{number}""#),
    }
}

#[test]
fn all_ways_agree_on_two_thousand_seeded_readings() {
    let script = RuleFile::script(
        "print('Checking', record['tagId'])\n\
         print('VALID' if float(record['value']) < float(os.environ['THRESHOLD']) else 'INVALID')\n",
    );
    let function = RuleFile::new("def validate(record):\n  return float(record['value']) < 12\n");
    let (mut random, is_odd) = (Rng::with_seed(7), |n: usize| n.is_multiple_of(25));
    let readings = Vec::from_iter((0..2000).map(|n| {
        let value = if is_odd(n) { ODD_VALUES[n / 25 % 16].into() } else { decimal(&mut random) };
        format!(r#"{{"tagId":"d{n}","value":{value}}}"#)
    }));
    // On a busy machine, 2,000 interpreters outlast the patience for one process.
    let parts = readings.chunks(250);
    let by_command = Vec::from_iter(parts.flat_map(|part| judge(&script.as_command(), part).0));
    assert_eq!(judge(&script.as_python(), &readings).0, by_command);
    assert_eq!(judge(&function.as_python(), &readings).0, by_command);
    let built_in = judge("data-quality --value-threshold=12", &readings).0;
    for n in (0..readings.len()).filter(|n| !is_odd(*n)) {
        assert_eq!(built_in[n], by_command[n], "{}", readings[n]);
    }
    let count = |verdict| by_command.iter().filter(|it| **it == verdict).count();
    assert!(count(Valid) > 500 && count(Invalid) > 500 && count(DeadLetter) >= 40);
}

/// Each habit is one record's whole script. All share one interpreter, where the mode has one.
#[test]
fn no_habit_of_a_script_reaches_another_record() {
    let habits: &[(&str, Verdict)] = &[
        ("print('INVALID'); print(' VALID \\r\\n\\n  ')", Valid),
        ("pass", DeadLetter),
        ("sys.stdout.write('INVALID')", Invalid),
        ("print('VALID'); print('done')", DeadLetter),
        ("print('valid')", DeadLetter),
        ("print('VALID' + ' ' * 5000 + 'not')", DeadLetter),
        ("print('VALID'); print('INVALID', file=sys.stderr)", Valid),
        ("import warnings; warnings.warn('old'); print('VALID')", Valid),
        ("print('INVALID'); sys.exit(0); print('VALID')", Invalid),
        ("print('VALID'); exit()", Valid),
        ("print('VALID'); sys.exit(3)", DeadLetter),
        ("print('INVALID'); sys.exit('no')", DeadLetter),
        ("print('VALID'); raise KeyError('x')", DeadLetter),
        ("print('INVALID', flush=True); os._exit(0)", Invalid),
        ("os.write(1, b'VALID')", Valid),
        ("os.system('echo INVALID')", Invalid),
        ("seen = 1; os.environ['THRESHOLD'] = '0'; os.chdir('/'); print('VALID')", Valid),
        ("assert 'seen' not in globals() and os.getcwd() != '/'; print('VALID')", Valid),
        (
            "assert os.environ['THRESHOLD'] == '12' and sys.stdin.read() == ''; print('VALID')",
            Valid,
        ),
        ("assert __name__ == '__main__' and sys.argv == [__file__]; print('VALID')", Valid),
        ("import io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('INVALID')", Invalid),
        ("print('VALID'); sys.stdout.close()", Valid),
        ("out = open(1, 'w'); out.write('INVALID')", Invalid),
        (
            "import logging as l; l.basicConfig(stream=sys.stdout, format='%(msg)s'); l.error('VALID')",
            Valid,
        ),
        ("import logging as l; l.basicConfig(); print('INVALID'); l.error('VALID')", Invalid),
        ("import threading; threading.Timer(0.3, print, ['INVALID']).start()", Invalid),
        ("time.sleep(0.5)", DeadLetter),
        ("import subprocess; subprocess.Popen('sleep 0.3; echo VALID', shell=True)", Valid),
        ("time.sleep(0.5)", DeadLetter),
        ("os.fork() and os.wait(); print('VALID')", Valid),
        ("print('INVALID')", Invalid),
    ];
    let script = RuleFile::script("exec(record['habit'])");
    let records =
        Vec::from_iter(habits.iter().map(|(it, _)| serde_json::json!({"habit": it}).to_string()));
    for gate in [script.as_command(), script.as_python()] {
        let (verdicts, log) = judge(&format!("{gate} --workers=1"), &records);
        for ((habit, expected), verdict) in habits.iter().zip(verdicts) {
            assert_eq!(verdict, *expected, "{habit} under {gate}\n{log}");
        }
        assert_mentions(&log, &["UserWarning: old", "KeyError: 'x'", "last line is `done`"]);
    }
}

#[test]
fn a_function_is_loaded_once_and_only_its_result_counts() {
    let function = RuleFile::new(
        "import os, sys\nprint('VALID')\ncalls = 0\n\
         def validate(record):\n  global calls\n  calls += 1\n  print('VALID')\n  return eval(record['result'])\n\
         if __name__ == '__main__':\n  sys.exit(os.environ['RECORD'])\n",
    );
    let (records, expected): (Vec<_>, Vec<_>) = [
        ("calls == 1", Valid),
        ("calls == 1", Invalid),
        ("'INVALID'", Invalid),
        ("None", DeadLetter),
        ("'no'", DeadLetter),
        ("sys.exit(0)", DeadLetter),
        ("os._exit(0)", DeadLetter),
        ("os.environ['THRESHOLD'] == '12'", Valid),
    ]
    .map(|(result, verdict)| (format!(r#"{{"result":"{result}"}}"#), verdict))
    .into_iter()
    .unzip();
    let (verdicts, log) = judge(&format!("{} --workers=1", function.as_python()), &records);
    assert_eq!(verdicts, expected);
    assert_mentions(&log, &["script: VALID", "validate returned NoneType"]);
}

#[test]
fn a_script_with_a_helper_named_validate_and_a_neighbour_runs_as_saved_on_windows() {
    let script = RuleFile::new(
        "\u{feff}import json, os, limits\r\ndef validate(value):\r\n  return value < limits.TOP  # é\r\n\
         if __name__ == '__main__':\r\n  \
         print('VALID' if validate(json.loads(os.environ['RECORD'])['é']) else 'INVALID')\r\n",
    );
    std::fs::write(script.beside("limits.py"), "TOP = 5").unwrap();
    for gate in [script.as_command(), script.as_python()] {
        assert_eq!(
            judge(&gate, &[r#"{"é":4}"#, "[1]", r#"{"é":5}"#]).0,
            [Valid, DeadLetter, Invalid]
        );
    }
}

#[test]
fn a_neighbour_that_reads_the_record_as_it_is_imported_sees_each_one() {
    let script = RuleFile::script(
        "import team.input\nfrom checks import faults\n\
         print('INVALID' if faults or team.input.record != record else 'VALID')",
    );
    std::fs::create_dir(script.beside("team")).unwrap();
    for (name, text) in [
        ("team/input.py", "import json, os\nrecord = json.loads(os.environ['RECORD'])"),
        ("checks.py", "from team.input import record\nfaults = record['faults']"),
    ] {
        std::fs::write(script.beside(name), text).unwrap();
    }
    let records = [0, 1, 0].map(|faults| format!(r#"{{"faults":{faults}}}"#));
    let (verdicts, log) = judge(&format!("{} --workers=1", script.as_python()), &records);
    assert_eq!((verdicts, &*log), (vec![Valid, Invalid, Valid], ""));
}

#[test]
fn a_record_too_large_for_the_environment_says_so() {
    let record = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    let (records, script) =
        ([record(131_064), record(131_065)], RuleFile::script("print('VALID')"));
    for gate in [script.as_command(), script.as_python()] {
        let (verdicts, log) = judge(&gate, &records);
        assert_eq!(verdicts, [Valid, DeadLetter]);
        assert_mentions(&log, &["131065 bytes", "at most 131064"]);
    }
    let function = RuleFile::new("def validate(record): return len(record['a']) > 1e6");
    assert_eq!(judge(&function.as_python(), &[record(2 << 20)]).0, [Valid]);
}

#[test]
fn a_script_gets_no_variable_that_was_not_meant_for_it() {
    let script = RuleFile::script("print(*sorted(os.environ), file=sys.stderr); print('VALID')");
    for gate in [script.as_command(), script.as_python()] {
        let mut command = Command::new(binary("ferroflow"));
        command.args(["run", &format!("{gate} --script-env=REGION")]).env_clear();
        command.envs([("LANG", "C.UTF-8"), ("REGION", "north"), ("KAFKA_PASSWORD", "hunter2")]);
        let mut process = Process::spawn(&mut command);
        process.stdin().write_all(b"{}").unwrap();
        assert_mentions(&process.wait().stderr, &["script: LANG RECORD REGION THRESHOLD TMPDIR\n"]);
    }
}

#[test]
fn a_command_has_no_shell_and_runs_several_at_a_time() {
    let finished = ferroflow(
        &["run", r#"data-quality --command='echo "a  b" $RECORD; *'"#, super::QUICK_RETRIES],
        "{}",
    );
    assert_mentions(&finished.stderr, &["`a  b $RECORD; *`"]);

    let script = RuleFile::script(
        "open(f'{folder}/{os.getpid()}', 'w')\nwhile len(os.listdir(folder)) < 4: time.sleep(0.01)\nprint('VALID')",
    );
    let (verdicts, log) =
        judge(&format!("{} --workers=3 --script-timeout=1h", script.as_command()), &["{}"; 3]);
    assert_eq!((verdicts, &*log), (vec![Valid; 3], ""));
}

#[test]
fn mistakes_are_found_at_start_up() {
    assert_refused(
        &RuleFile::new("\nprint 'VALID'").as_python(),
        &["line 2", "Python 2", "--command"],
    );
    let function = RuleFile::new("import nowhere\ndef validate(record): return True");
    assert_refused(&function.as_python(), &["No module named 'nowhere'"]);
    let windows = RuleFile::new("#!/bin/sh\r\necho VALID\r\n");
    std::fs::set_permissions(windows.path(), PermissionsExt::from_mode(0o755)).unwrap();
    for (options, part) in [
        (&*format!("--command={}", windows.path()), "CRLF"),
        ("--command=no-such-program", "no executable program \"no-such-program\""),
        ("--command='echo \"a'", "quote"),
        ("--python=nowhere.py", "No such file"),
        ("--python=a.py --command=true", "keep only one"),
        ("--command=true --script-timeout=30", "give a unit"),
        ("--command=true --script-env=A=b", "only names"),
    ] {
        assert_refused(&format!("data-quality {options}"), &[part]);
    }
}
