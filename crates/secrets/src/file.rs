//! The encrypted file: a header, and every value in one ChaCha20-Poly1305 message. The key comes
//! from the passphrase through Argon2id. Calls block, and the caller runs them one at a time.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use argon2::{Algorithm, Argon2, Params, Version};
use lumbridge_core::Problem;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

use crate::secret::random;
use crate::{Exposed, Secret};

/// The number stands for the cipher and the costs below, so no file can ask for others.
const MAGIC: &[u8] = b"lumbridge secrets 1\n";
/// RFC 9106's second recommended option.
const MEMORY_KIB: u32 = 64 * 1024;
const PASSES: u32 = 3;
const LANES: u32 = 4;

const SALT_BYTES: usize = 16;
/// Tells a wrong passphrase from a damaged file.
const CHECK_BYTES: usize = 16;
const KEY_BYTES: usize = 32;
const MAX_PASSPHRASE_BYTES: u64 = 64 * 1024;

type Values = BTreeMap<String, Exposed>;

/// Keeps the key, so that only the first use of a passphrase is slow.
#[derive(Default)]
pub struct EncryptedFile {
    key: Option<Key>,
}

struct Key {
    passphrase: Zeroizing<Vec<u8>>,
    salt: [u8; SALT_BYTES],
    derived: Zeroizing<[u8; KEY_BYTES + CHECK_BYTES]>,
}

impl Key {
    fn header(&self) -> Vec<u8> {
        [MAGIC, &self.salt, &self.derived[KEY_BYTES..]].concat()
    }

    fn cipher(&self) -> Result<LessSafeKey, Problem> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &self.derived[..KEY_BYTES]);
        key.map(LessSafeKey::new).map_err(|_| Problem::internal("the cipher refused its key"))
    }
}

/// Less a byte order mark and last line end, which editors add and `printf` does not.
fn read_passphrase(path: &Path) -> Result<Zeroizing<Vec<u8>>, Problem> {
    let unusable = |reason: &dyn std::fmt::Display| {
        Problem::refused(format!("cannot read the passphrase in {}: {reason}", path.display()))
            .hint("put it in that file, or correct secrets.passphrase_file in the configuration")
    };
    // Opening a named pipe would wait for ever.
    if !path.metadata().map_err(|error| unusable(&error))?.is_file() {
        return Err(unusable(&"it is not a file"));
    }
    let mut text = Zeroizing::new(Vec::with_capacity(1024));
    File::open(path)
        .and_then(|file| file.take(MAX_PASSPHRASE_BYTES).read_to_end(&mut text))
        .map_err(|error| unusable(&error))?;
    if text.starts_with("\u{feff}".as_bytes()) {
        text.drain(..3);
    }
    while text.pop_if(|last| matches!(last, b'\n' | b'\r')).is_some() {}
    if text.is_empty() { Err(unusable(&"it is empty")) } else { Ok(text) }
}

fn damaged(path: &Path) -> Problem {
    Problem::refused(format!("{} is damaged, or from a newer release", path.display()))
        .hint("nothing was changed; restore it, or move it away and set the secrets again")
}

/// All that can be checked without the passphrase.
pub fn check_shape(path: &Path) -> Result<(), Problem> {
    let failed = |error| Problem::io(format!("read {}", path.display()), &error);
    let least = MAGIC.len() + SALT_BYTES + CHECK_BYTES + NONCE_LEN + CHACHA20_POLY1305.tag_len();
    let (metadata, mut start) = (path.metadata().map_err(failed)?, Vec::new());
    if metadata.is_file() {
        let file = File::open(path).map_err(failed)?;
        file.take(least as u64).read_to_end(&mut start).map_err(failed)?;
    }
    if start.len() < least || !start.starts_with(MAGIC) {
        return Err(damaged(path));
    } else if metadata.mode() & 0o077 != 0 {
        return Err(Problem::refused(format!("{} is open to other users", path.display()))
            .hint("`chmod 600` it"));
    }
    Ok(())
}

impl EncryptedFile {
    pub fn read(
        &mut self,
        path: &Path,
        passphrase_file: &Path,
        names: &[String],
    ) -> Result<Vec<Option<Secret>>, Problem> {
        let (values, _) = self.open(path, passphrase_file)?;
        Ok(names.iter().map(|name| values.get(name).map(|value| value.0.clone())).collect())
    }

    /// No value deletes the name. A file that cannot be opened is left as it is.
    pub fn write(
        &mut self,
        path: &Path,
        passphrase_file: &Path,
        name: &str,
        value: Option<Secret>,
    ) -> Result<(), Problem> {
        let (mut values, key) = self.open(path, passphrase_file)?;
        match value {
            Some(value) => _ = values.insert(name.to_owned(), Exposed(value)),
            None if values.remove(name).is_none() => return Ok(()),
            None => {}
        }
        let (header, nonce) = (key.header(), random::<NONCE_LEN>()?);
        let mut body = Zeroizing::new(serde_json::to_vec(&values).map_err(Problem::internal)?);
        let tag = (key.cipher()?)
            .seal_in_place_separate_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(&header),
                &mut body,
            )
            .map_err(|_| Problem::internal("the secrets cannot be encrypted"))?;
        replace(path, &[&header[..], &nonce, &body, tag.as_ref()].concat())
            .map_err(|error| Problem::io(format!("write {}", path.display()), &error))
    }

    fn open(&mut self, path: &Path, passphrase_file: &Path) -> Result<(Values, &Key), Problem> {
        let passphrase = read_passphrase(passphrase_file)?;
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let salt = self.key.as_ref().map_or_else(random, |key| Ok(key.salt))?;
                return Ok((Values::new(), self.key(passphrase, salt)?));
            }
            read => {
                read.map_err(|error| Problem::io(format!("read {}", path.display()), &error))?
            }
        };
        let damaged = || damaged(path);
        let (salt, rest) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        let (check, rest) = rest.split_first_chunk::<CHECK_BYTES>().ok_or_else(damaged)?;
        let (nonce, body) = rest.split_first_chunk().ok_or_else(damaged)?;
        let key = self.key(passphrase, *salt)?;
        if key.derived[KEY_BYTES..] != check[..] {
            let (passphrase, path) = (passphrase_file.display(), path.display());
            let message = format!("the passphrase in {passphrase} does not open {path}");
            return Err(Problem::refused(message).hint(
                "nothing was changed; correct the passphrase, or if it is right, restore the damaged file",
            ));
        }
        let mut body = Zeroizing::new(body.to_vec());
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let opened = key.cipher()?.open_in_place(nonce, Aad::from(key.header()), &mut body);
        let values = opened.ok().and_then(|json| serde_json::from_slice(json).ok());
        Ok((values.ok_or_else(damaged)?, key))
    }

    fn key(
        &mut self,
        passphrase: Zeroizing<Vec<u8>>,
        salt: [u8; SALT_BYTES],
    ) -> Result<&Key, Problem> {
        let known = self.key.take().filter(|key| key.passphrase == passphrase && key.salt == salt);
        if let Some(key) = known {
            return Ok(self.key.insert(key));
        }
        let mut derived = Zeroizing::new([0; KEY_BYTES + CHECK_BYTES]);
        Params::new(MEMORY_KIB, PASSES, LANES, Some(derived.len()))
            .map(|costs| Argon2::new(Algorithm::Argon2id, Version::V0x13, costs))
            .and_then(|argon| argon.hash_password_into(&passphrase, &salt, &mut derived[..]))
            .map_err(|error| Problem::internal(format!("cannot derive the key: {error}")))?;
        Ok(self.key.insert(Key { passphrase, salt, derived }))
    }
}

/// A crash or a full disk leaves the old file whole.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let new = path.with_extension("new");
    let write = || {
        let mut options = OpenOptions::new();
        let mut file = options.write(true).create(true).truncate(true).mode(0o600).open(&new)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        std::fs::rename(&new, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&new)))?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
