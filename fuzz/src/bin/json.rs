//! The input's fields are a JSONPath and a document.
#![no_main]

use ferroflow_expression::{Expression, SyntaxError, json};
use ferroflow_fuzz::{MIB, field, is_json, within_memory};
use ferroflow_message::Message;
use serde_json::Value as Tree;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (path, document) = field(input);
    within_memory(MIB, document, scanner_agrees_with_serde);
    // A union may ask for 16 MiB of matches, and a list takes several times its weight.
    within_memory(768 * MIB, document, |document| path_ignores_blanks(path, document));
});

fn scanner_agrees_with_serde(document: &[u8]) {
    let bare = document.strip_prefix("\u{feff}".as_bytes()).unwrap_or(document);
    let mut compact = Vec::new();
    let parsed = json::parse(document);
    assert_eq!(json::compact(document, &mut compact), parsed.is_ok());
    let opens_with = |bracket| parsed.is_ok() && compact[0] == bracket;
    assert_eq!(json::array_elements(document).is_ok(), opens_with(b'['));
    assert_eq!(json::members(document, drop).is_ok(), opens_with(b'{'));
    let value = match parsed {
        Ok(value) => value,
        Err(error) => {
            assert!(error.position() <= document.len());
            let is_over_a_limit = error.to_string().contains("more than 1000");
            return assert!(is_over_a_limit || !is_json(bare), "{error}");
        }
    };
    assert!(is_json(bare));

    // A tree cannot hold half a surrogate pair, a huge number or deep nesting, and gives one
    // member name a meaning of its own.
    let Ok(tree) = serde_json::from_slice::<Tree>(bare) else { return };
    let mut key = Vec::new();
    value.write_key(&mut key);
    if String::from_utf8_lossy(&key).contains("$serde_json") {
        return;
    }
    assert_eq!(serde_json::from_slice::<Tree>(&compact).unwrap(), tree);
    assert_eq!(serde_json::from_str::<Tree>(&value.to_json()).unwrap(), tree);
    paths_agree_with(&tree, document);
}

fn paths_agree_with(tree: &Tree, document: &[u8]) {
    let expect = |path: &str, expected: Vec<&Tree>| {
        let found = match select(&compile(path).unwrap(), document) {
            Err(error) if error.contains("more than 64 deep") => return,
            found => found.unwrap(),
        };
        // A tree does not keep the order of members.
        let sorted = |trees: Vec<&Tree>| {
            let mut texts = Vec::from_iter(trees.into_iter().map(Tree::to_string));
            texts.sort();
            texts
        };
        let found: Vec<Tree> = serde_json::from_str(&found).unwrap();
        assert_eq!(sorted(found.iter().collect()), sorted(expected), "{path}");
    };
    if children(tree).is_empty() || descendants(tree).len() > 100 {
        return;
    }
    expect("$.*", children(tree));
    expect("$..*", descendants(tree));
    expect("$.*[-1]", children(tree).iter().filter_map(|it| it.as_array()?.last()).collect());
    if let Tree::Array(elements) = tree {
        expect("$[1:]", elements[1..].iter().collect());
    }
    let all = [vec![tree], descendants(tree)].concat();
    if let Some(name) = all.iter().rev().find_map(|it| it.as_object()?.keys().next()) {
        let quoted = Tree::from(name.as_str());
        let inner = children(tree).into_iter().filter_map(|it| it.get(name));
        expect(&format!("$.*[{quoted}]"), inner.collect());
        expect(&format!("$..[{quoted}]"), all.iter().filter_map(|it| it.get(name)).collect());
    }
}

fn path_ignores_blanks(path: &[u8], document: &[u8]) {
    let Ok(Ok(path)) = str::from_utf8(path).map(compile) else { return };
    let (found, mut compact) = (select(&path, document), Vec::new());
    if !json::compact(document, &mut compact) {
        return assert!(found.is_err());
    }
    // Blanks do count towards the limit on size.
    if !found.as_ref().is_err_and(|error| error.contains("larger than")) {
        assert!(found.iter().all(|found| is_json(found.as_bytes())));
        assert_eq!(select(&path, &compact), found);
    }
}

fn compile(path: &str) -> Result<Expression, SyntaxError> {
    format!("#jsonPath(payload,'{}')", path.replace('\'', "''")).parse()
}

fn select(path: &Expression, document: &[u8]) -> Result<String, String> {
    path.evaluate(Message::new(document)).map(|it| it.to_json()).map_err(|it| it.to_string())
}

fn children(tree: &Tree) -> Vec<&Tree> {
    match tree {
        Tree::Array(elements) => elements.iter().collect(),
        Tree::Object(members) => members.values().collect(),
        _ => Vec::new(),
    }
}

fn descendants(tree: &Tree) -> Vec<&Tree> {
    children(tree).into_iter().flat_map(|it| [vec![it], descendants(it)].concat()).collect()
}
