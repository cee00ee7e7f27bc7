//! Java's trust stores and key stores, as the PEM text that librdkafka takes.

use jks::{KeyStore, KeyStoreError};
use openssl::error::ErrorStack;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;

use super::translate::Settings;
use crate::{Error, Result};

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DER_SEQUENCE: u8 = 0x30;

/// With a key, its own certificate comes first.
#[derive(Default)]
struct Store {
    key: Option<PKey<Private>>,
    certificates: Vec<X509>,
}

type Cause = Box<dyn std::error::Error>;

/// Moves the stores' settings from `java` to `native`.
pub fn convert(java: &mut Settings, native: &mut Settings) -> Result<()> {
    let mut pem = |name: &str, text: Result<Vec<u8>, ErrorStack>| {
        let text = text
            .map_err(|error| Error::Fatal(format!("cannot convert a store for {name}: {error}")))?;
        native.insert(name.into(), String::from_utf8_lossy_owned(text));
        Ok::<_, Error>(())
    };
    let chain = |certificates: &[X509]| {
        Ok(certificates.iter().map(|one| one.to_pem()).collect::<Result<Vec<_>, _>>()?.concat())
    };
    if let Some(store) = load(java, "ssl.truststore", &["certificates"], None)? {
        pem("ssl.ca.pem", chain(&store.certificates))?;
    }
    // With librdkafka's own `ssl.key.location`, this password is librdkafka's too.
    let key_password = java.get("ssl.key.password").cloned();
    if let Some(Store { key, certificates }) =
        load(java, "ssl.keystore", &["key", "certificate.chain"], key_password)?
    {
        let key = key.ok_or(Error::Fatal(
            "the key store (ssl.keystore.*) holds no private key, or ssl.key.password is wrong"
                .into(),
        ))?;
        pem("ssl.key.pem", key.private_key_to_pem_pkcs8())?;
        pem("ssl.certificate.pem", chain(&certificates))?;
    }
    Ok(())
}

fn load(
    java: &mut Settings,
    prefix: &str,
    inline_parts: &[&str],
    key_password: Option<String>,
) -> Result<Option<Store>> {
    let mut take =
        |part: &str| java.remove(&format!("{prefix}.{part}")).filter(|value| !value.is_empty());
    // The content tells the type. Java, too, reads PKCS12 where the type says JKS.
    let (_, location, password) = (take("type"), take("location"), take("password"));
    let inline = Vec::from_iter(inline_parts.iter().filter_map(|part| take(part))).join("\n");
    let key_password = key_password.as_deref().or(password.as_deref()).unwrap_or_default();
    let read = || -> Result<Store, Cause> {
        let store = match &location {
            Some(location) if inline.is_empty() => {
                let path = location
                    .strip_prefix("file://")
                    .or(location.strip_prefix("file:"))
                    .unwrap_or(location);
                if path.starts_with("classpath:") {
                    return Err("there is no class path; give a file".into());
                }
                match std::fs::read(path)? {
                    bytes if bytes.starts_with(&JKS_MAGIC) => {
                        from_jks(&bytes, password.as_deref(), key_password)?
                    }
                    bytes if bytes.first() == Some(&DER_SEQUENCE) => {
                        from_pkcs12(&bytes, password.as_deref().unwrap_or_default())?
                    }
                    bytes => from_pem(&String::from_utf8_lossy(&bytes), key_password)?,
                }
            }
            _ => from_pem(&inline, key_password)?,
        };
        if store.certificates.is_empty() {
            Err("it holds no certificate in PEM, PKCS12 or JKS form".into())
        } else {
            Ok(store)
        }
    };
    if location.is_none() && inline.is_empty() {
        return Ok(None);
    }
    let place = location
        .as_ref()
        .filter(|_| inline.is_empty())
        .map_or(".*".into(), |location| format!(".location {location:?}"));
    read().map(Some).map_err(|cause| Error::Fatal(format!("cannot read {prefix}{place}: {cause}")))
}

fn from_jks(bytes: &[u8], password: Option<&str>, key_password: &str) -> Result<Store, Cause> {
    let mut jks = KeyStore::new();
    match jks.load(bytes, password.unwrap_or_default().as_bytes()) {
        // Without a password Java skips the integrity check too.
        Err(KeyStoreError::InvalidDigest) if password.is_none() => {}
        Err(KeyStoreError::InvalidDigest) => {
            return Err("the password is wrong, or the file is damaged".into());
        }
        loaded => loaded?,
    }
    let (mut store, mut aliases) = (Store::default(), jks.aliases());
    aliases.sort_by_key(|alias| (!jks.is_private_key_entry(alias), alias.clone()));
    for alias in &aliases {
        let certificates = match jks.get_trusted_certificate_entry(alias) {
            Ok(trusted) => vec![trusted.certificate],
            Err(_) => jks.get_private_key_entry_certificate_chain(alias)?,
        };
        // A trust store may hold a key too, under a password that nobody has given.
        if store.certificates.is_empty()
            && let Ok(entry) = jks.get_private_key_entry(alias, key_password.as_bytes())
        {
            store.key = Some(PKey::private_key_from_pkcs8(&entry.private_key)?);
        }
        for certificate in certificates {
            store.certificates.push(X509::from_der(&certificate.content)?);
        }
    }
    Ok(store)
}

fn from_pkcs12(bytes: &[u8], password: &str) -> Result<Store, Cause> {
    // Java 8 encrypts certificates with RC2.
    let _legacy = Provider::try_load(None, "legacy", true);
    let parsed = Pkcs12::from_der(bytes)
        .map_err(|_| "it is not PKCS12; a certificate must be in PEM form")?
        .parse2(password);
    let parsed = parsed.map_err(|_| "the password is wrong, or the file is damaged")?;
    Ok(Store {
        key: parsed.pkey,
        certificates: parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect(),
    })
}

fn from_pem(text: &str, key_password: &str) -> Result<Store, Cause> {
    let mut store = Store::default();
    // A properties file joins a block's lines, which OpenSSL would not take and Java does.
    for block in pem::parse_many(text).map_err(|_| "a PEM block is damaged")? {
        match block.tag() {
            "CERTIFICATE" => store.certificates.push(X509::from_der(block.contents())?),
            tag if tag.ends_with("PRIVATE KEY") => {
                let key = PKey::private_key_from_pem_passphrase(
                    pem::encode(&block).as_bytes(),
                    key_password.as_bytes(),
                );
                store.key =
                    Some(key.map_err(|_| "ssl.key.password is wrong, or the key is damaged")?);
            }
            _ => {}
        }
    }
    Ok(store)
}
