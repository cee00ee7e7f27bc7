//! Places, profiles, imports and formats.

use std::fs;
use std::os::unix::fs::symlink;

use ferroflow_properties::{Launch, Properties};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::Given::{self, *};
use crate::fixture::{assert_refused, get, load};

/// Checks that each of `paths` outranks all those after it.
#[track_caller]
fn assert_ranked(beside: &[Given], paths: &[&str]) {
    let texts: Vec<_> = paths.iter().map(|path| format!("k: {path}")).collect();
    for top in 0..paths.len() {
        let files = paths.iter().zip(&texts).skip(top).map(|(path, text)| File(path, text));
        let given: Vec<_> = beside.iter().copied().chain(files).collect();
        assert_eq!(get(&given, "k").as_deref(), Some(paths[top]));
    }
}

#[test]
fn default_places_and_profiles_rank_as_in_spring() {
    assert_ranked(
        &[Arg("--spring.profiles.active=one,two")],
        &[
            "config/application-two.yml",
            "application-two.yml",
            "config/application-one.yml",
            "application-one.properties",
            "config/b/application.yml",
            "config/a/application.yml",
            "config/application.yaml",
            "/config/application.properties",
            "application.properties",
            "application.yml",
            "application.yaml",
        ],
    );
}

#[test]
fn named_places_rank_as_in_spring() {
    assert_ranked(
        &[
            Arg("--spring.profiles.active=p"),
            Arg("--spring.config.name=app"),
            Arg("--spring.config.location=optional:a/;optional:b/,optional:file:c/"),
            Arg("--spring.config.additional-location=optional:more.yml"),
            Arg("--spring.config.import=optional:plain[.yml]"),
        ],
        &["plain", "more-p.yml", "more.yml", "c/app.yml", "a/app-p.yml", "b/app.yml", "a/app.yml"],
    );
}

#[test]
fn imports_rank_as_in_spring() {
    let ranked = ["x-p.yml", "application-p.yml", "y.yml", "x.yml"];
    let importer = "spring.config.import=optional:x.yml,optional:y.yml\nspring.profiles.active=p";
    assert_ranked(&[File("application.properties", importer)], &ranked);
}

#[test]
fn profiles_and_imports_choose_what_is_read() {
    let yaml = |text| File("application.yml", text);
    let properties = |text| File("application.properties", text);
    let for_p = File("application-p.yml", "k: p");
    let conditional = "k: plain\n---\nspring.config.activate.on-profile: o, p\nk: p";
    let table: &[(&[Given], Option<&str>)] = &[
        (&[for_p], None),
        (&[for_p, Env("SPRING_PROFILES_ACTIVE", "p")], Some("p")),
        (&[for_p, yaml("spring.profiles.active: [o, p]")], Some("p")),
        (&[for_p, yaml("spring.profiles.include: p")], Some("p")),
        (&[for_p, yaml("spring.profiles: {active: g, group.g: [g, p]}")], Some("p")),
        (&[File("application-default.yml", "k: d")], Some("d")),
        (&[yaml(conditional)], Some("plain")),
        (&[yaml(conditional), Arg("--spring.profiles.active=p")], Some("p")),
        (&[yaml("spring.config.activate.on-profile: '!p'\nk: v")], Some("v")),
        (&[properties("k=a\n#---\nspring.config.activate.on-profile=p\nk=b")], Some("a")),
        (&[yaml("k: v"), Arg("--spring.config.location=optional:none/")], None),
        (&[yaml("k: v\nspring.config.import: optional:classpath:x.yml")], Some("v")),
        (
            &[
                File(
                    "config/application.yml",
                    "k: importer\nn: more\nspring.config.import: ${n}.yml",
                ),
                File("config/more.yml", "k: imported\nspring.config.import: application.yml"),
            ],
            Some("imported"),
        ),
        (
            &[
                yaml("spring.config.import: configtree:t/*/"),
                File("t/a/k", "a"),
                File("t/b/k", "b\r\n"),
            ],
            Some("b"),
        ),
        (&[yaml("spring.config.import: configtree:t/"), File("t/k", "a\nb\n")], Some("a\nb\n")),
    ];
    for (given, expected) in table {
        assert_eq!(get(given, "k").as_deref(), *expected, "{given:?}");
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let table = [
        ("application.properties", "a.k=Zürich 气候", "Zürich 气候"),
        ("application.properties", "# C:\\users\n\na.k : x\\\n   \\u00e9\\n", "xé\n"),
        ("application.properties", "a.k=first\na.k=last\\", "last"),
        ("application.yml", "a:\n  k: |-\n    é\n    ---\n\n# end", "é\n---"),
        ("application.yml", "a.k: 1\n---\n# nothing\n---\nb: 2\n---", "1"),
        ("application.yml", "%YAML 1.1\n---\na.k: 1\n...\n--- {a.k: 2}", "2"),
        ("application.yml", "base: &base {k: 1}\na:\n  <<: *base", "1"),
        ("application.yml", "base: &base {k: 1}\na:\n  <<: [*base]\n  k: 2", "2"),
        ("application.yml", "a:\n  k:", ""),
    ];
    for (path, text, expected) in table {
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        for text in [text, &windows] {
            assert_eq!(get(&[File(path, text)], "a.k").as_deref(), Some(expected), "{text:?}");
        }
    }
    assert_eq!(get(&[File("application.yml", "# only a comment")], "k"), None);
}

#[test]
fn a_mounted_secret_is_read_through_its_links() {
    let mount = tempfile::tempdir().unwrap();
    let data = mount.path().join("..2026_01_01");
    fs::create_dir_all(data.join("db")).unwrap();
    fs::write(data.join("db/password"), "hunter2\n").unwrap();
    fs::write(data.join("db/store.jks"), [0xfe, 0xed, 0xfe, 0xed]).unwrap();
    symlink(&data, mount.path().join("..data")).unwrap();
    symlink("..data/db", mount.path().join("db")).unwrap();

    let import = format!("--spring.config.import=configtree:{}/", mount.path().display());
    let properties = Properties::load(&Launch::of_args(&[&import])).unwrap();
    assert_eq!(properties.get("db.password").unwrap().as_deref(), Some("hunter2"));
    assert_eq!(properties.get("data.db.password").unwrap(), None);
}

#[test]
fn what_cannot_be_read_is_refused_with_the_reason() {
    let yaml = |text| File("application.yml", text);
    let huge = "#".repeat((1 << 20) + 1);
    let deep = format!("k:\n{}x", "- ".repeat(100_000));
    let aliases = |repeats: usize| {
        let line = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(repeats));
        format!("a0: &a0 x\n{}", (1..100).map(line).collect::<String>())
    };
    let (chained, multiplied) = (aliases(1), aliases(10));
    let long_key = format!("? {}\n: 1", "k".repeat(2000));
    let many = "---\nk: v\n".repeat(101);
    let table = [
        (Arg("--spring.config.location=none/"), "none/ does not exist: correct the path, or put"),
        (Arg("--spring.config.import=none.yml"), "does not exist"),
        (Arg("--spring.config.import=configtree:none/"), "does not exist"),
        (Arg("--spring.config.location=config"), "or in / if it is a directory"),
        (Arg("--spring.config.import=classpath:a.yml"), "use file: or configtree:"),
        (File("application.properties", "\na=C:\\users"), "line 2 has a \\u"),
        (yaml("a: 1\n---\nb: [1"), "application.yml: while parsing"),
        (yaml("a: 1\n---\nb: 1\nb: 2"), "in the document that starts at line 2"),
        (yaml("a=1"), "line 1 is not of the form `key: value`"),
        (yaml("spring.profiles: p"), "use spring.config.activate.on-profile"),
        (yaml("spring.config.activate.on-profile: a & b"), "cannot be \"a & b\""),
        (yaml(&huge), "larger than 1 MiB"),
        (yaml(&deep), "nests more than 32 deep"),
        (yaml(&chained), "nests more than 32 deep"),
        (yaml(&multiplied), "expands to more than 16 MiB"),
        (yaml(&long_key), "a key is longer than 1024 bytes"),
        (yaml(&many), "more than 100 documents"),
    ];
    for (given, expected) in table {
        assert_refused(load(&[given]), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_file_is_read_or_named_in_the_error(
        text in "(k|: |=|\n|\r|  |- |---|&a |\\*a|<<|\\\\|u|é|[#!'\"\\[\\]{}|?]){0,16}",
        path in "application\\.(yml|properties)",
    ) {
        if let Err(error) = load(&[File(&path, &text)]) {
            prop_assert!(error.to_string().contains(&path), "{error}");
        }
    }
}
