//! What a sandbox may do in `refs/heads`: what git does to move a branch, and to no protected one.
//!
//! No file there is ever open in the sandbox, no link is made or followed, and a branch only ever
//! gets an object's id. Each method gives nothing for what is not allowed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::fd::OwnedFd;

use rustix::fs::{self, AtFlags, MemfdFlags, Mode, OFlags};
use rustix::io::Errno;

const LOCK: &[u8] = b".lock";
const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
const TO_READ: OFlags = OFlags::NONBLOCK.union(NO_LINK);
const TO_MAKE: OFlags = OFlags::RDWR.union(OFlags::CREATE).union(OFlags::EXCL).union(NO_LINK);

type Outcome<T = ()> = Option<Result<T, Errno>>;

pub struct Folder {
    top: OwnedFd,
    /// As `comparable` gives them.
    protected: Vec<String>,
    /// What is written to each lock that was taken here. The real one stays empty, since git outside
    /// may take it for its own. Past the limit on descriptors, taking a lock fails.
    drafts: RefCell<HashMap<Vec<u8>, OwnedFd>>,
}

/// Some file systems ignore case. The last slash makes a prefix a whole name or a folder.
fn comparable(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_uppercase().to_lowercase() + "/"
}

fn parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.split(|&byte| byte == b'/')
}

/// Gives a branch a copy of the draft, which the caller may still have open. It could make that name
/// a protected branch, for git outside to move in this one's stead.
fn publish(folder: &OwnedFd, branch: &[u8], draft: &OwnedFd) -> Result<(), Errno> {
    let (lock, copy) = ([branch, LOCK].concat(), [branch, LOCK, LOCK].concat());
    let locked = fs::openat(folder, &lock, TO_READ, Mode::empty())?;
    let mut text = [0; 66];
    let length = rustix::io::pread(draft, &mut text, 0)?;
    let id = text[..length].strip_suffix(b"\n").unwrap_or_default();
    if !matches!(id.len(), 40 | 64) || !id.iter().all(u8::is_ascii_hexdigit) {
        return Err(Errno::PERM);
    }
    // Left by a sandbox that was killed here.
    let _ = fs::unlinkat(folder, &copy, AtFlags::empty());
    let file = fs::openat(folder, &copy, TO_MAKE, Mode::empty())?;
    fs::fchmod(&file, Mode::from_raw_mode(fs::fstat(&locked)?.st_mode & 0o666))?;
    if rustix::io::write(&file, &text[..length])? < length {
        return Err(Errno::NOSPC);
    }
    fs::fdatasync(&file)?;
    fs::renameat(folder, &copy, folder, branch)?;
    fs::unlinkat(folder, &lock, AtFlags::empty())
}

impl Folder {
    pub fn new<'a>(top: OwnedFd, protected: impl Iterator<Item = &'a str>) -> Self {
        let protected = protected.map(|name| comparable(name.as_bytes())).collect();
        Self { top, protected, drafts: RefCell::default() }
    }

    pub fn lock(&self, name: &[u8], mode: u32) -> Outcome<OwnedFd> {
        let mode = Mode::from_raw_mode(mode & 0o666);
        self.is_branch(name.strip_suffix(LOCK)?).then(|| {
            let draft = fs::memfd_create("lock", MemfdFlags::CLOEXEC)?;
            let given = rustix::io::fcntl_dupfd_cloexec(&draft, 0)?;
            self.at(name, |folder, last| fs::openat(folder, last, TO_MAKE, mode))?;
            self.drafts.borrow_mut().insert(name.to_owned(), draft);
            Ok(given)
        })
    }

    pub fn commit(&self, lock: &[u8], name: &[u8]) -> Outcome {
        (lock.strip_suffix(LOCK)? == name && self.is_branch(name)).then(|| {
            let draft = self.drafts.borrow_mut().remove(lock).ok_or(Errno::PERM)?;
            self.at(name, |folder, last| publish(folder, last, &draft))
        })
    }

    pub fn remove(&self, name: &[u8]) -> Outcome {
        self.drafts.borrow_mut().remove(name);
        self.is_branch(name.strip_suffix(LOCK).unwrap_or(name))
            .then(|| self.at(name, |folder, last| fs::unlinkat(folder, last, AtFlags::empty())))
    }

    pub fn make_folder(&self, name: &[u8], mode: u32) -> Outcome {
        let mode = Mode::from_raw_mode((mode & 0o777) | 0o700);
        self.is_free(name).then(|| self.at(name, |folder, last| fs::mkdirat(folder, last, mode)))
    }

    pub fn remove_folder(&self, name: &[u8]) -> Outcome {
        self.is_free(name)
            .then(|| self.at(name, |folder, last| fs::unlinkat(folder, last, AtFlags::REMOVEDIR)))
    }

    /// For `core.sharedRepository`. Permissions are only added, so none hides a protected branch.
    pub fn set_mode(&self, name: &[u8], mode: u32) -> Outcome {
        let add = |folder: &OwnedFd, last: &[u8]| {
            let file = fs::openat(folder, last, TO_READ, Mode::empty())?;
            fs::fchmod(&file, Mode::from_raw_mode(fs::fstat(&file)?.st_mode | (mode & 0o2777)))
        };
        self.is_free(name.strip_suffix(LOCK).unwrap_or(name)).then(|| self.at(name, add))
    }

    /// A name that git could use, and that is no protected branch's nor inside one.
    fn is_free(&self, name: &[u8]) -> bool {
        let is_odd = |part: &[u8]| {
            // On FAT, `main.` is `main`, and `RELEAS~1` may be `release-1`.
            let is_alias = part.ends_with(b".") || part.contains(&b'~') || part.contains(&b' ');
            part.is_empty() || is_alias || comparable(part).ends_with(".lock/")
        };
        let compared = comparable(name);
        !parts(name).any(is_odd) && !self.protected.iter().any(|it| compared.starts_with(it))
    }

    /// A file must not take the place of a protected branch's folder either.
    fn is_branch(&self, name: &[u8]) -> bool {
        let compared = comparable(name);
        self.is_free(name) && !self.protected.iter().any(|it| it.starts_with(&compared))
    }

    /// Acts on a name's last part, in the folder that holds it.
    fn at<T>(
        &self,
        name: &[u8],
        act: impl FnOnce(&OwnedFd, &[u8]) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        let mut parts: Vec<&[u8]> = parts(name).collect();
        let (last, mut inner) = (parts.pop().unwrap_or_default(), None);
        for part in parts {
            let (outer, flags) = (inner.as_ref().unwrap_or(&self.top), OFlags::DIRECTORY | NO_LINK);
            inner = Some(fs::openat(outer, part, flags, Mode::empty())?);
        }
        act(inner.as_ref().unwrap_or(&self.top), last)
    }
}
