//! Which keys and values must stay out of messages.

use crate::name::relaxed;

const WORDS: [&str; 10] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "jaas",
    "credential",
    "authorization",
    "userinfo",
    "privatekey",
];

/// Only at the end, since `key-expression` is no secret and `ssl.keystore.key` is.
const ENDINGS: [&str; 3] = ["key", "keypem", "pwd"];

/// Whether a property's value must not be shown, going by its key or by the value itself.
pub fn looks_secret(key: &str, value: &str) -> bool {
    is_secret_key(key) || is_secret_value(value)
}

pub(crate) fn is_secret_key(key: &str) -> bool {
    let key = relaxed(key);
    WORDS.iter().any(|word| key.contains(word)) || ENDINGS.iter().any(|end| key.ends_with(end))
}

/// Whether a value carries a secret whatever its key: a URL with a login, or a private key.
pub(crate) fn is_secret_value(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
        || value.contains("PRIVATE KEY")
}
