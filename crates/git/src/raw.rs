//! Moves files into git and out again byte for byte. A clean filter or a change of line ends would
//! lose part of what is being saved.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use lumbridge_core::Problem;

use crate::Git;
use crate::status::{self, entries};

const FILE: &str = "100644";
const PROGRAM: &str = "100755";
const LINK: &str = "120000";

/// One line for `update-index -z --index-info`.
pub(crate) fn index_line(mode: &str, object: &str, path: &Path) -> Vec<u8> {
    [format!("{mode} {object}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
}

/// As `--stdin-paths` reads any name.
fn quoted(path: &Path) -> String {
    format!(
        "\"{}\"\n",
        path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect::<String>()
    )
}

impl Git {
    /// Makes the index say of these paths what the disk does. `null` is an id of all zeros.
    pub(crate) fn stage_raw(&self, paths: &[&Path], null: &str) -> Result<(), Problem> {
        let (top, mut removed, mut added, mut files) =
            (self.folder(), Vec::new(), Vec::new(), Vec::new());
        for &path in paths {
            let behind_link = path.ancestors().skip(1).any(|folder| top.join(folder).is_symlink());
            match top.join(path).symlink_metadata().ok().filter(|_| !behind_link) {
                Some(found) if found.is_file() => {
                    files.push((path, if found.mode() & 0o100 == 0 { FILE } else { PROGRAM }))
                }
                Some(found) if found.is_symlink() => {
                    let target = top
                        .join(path)
                        .read_link()
                        .map_err(|error| Problem::io(format!("read {}", path.display()), &error))?;
                    let store = self
                        .call(["hash-object", "-w", "--stdin"])
                        .stdin(target.as_os_str().as_bytes());
                    added.extend(index_line(LINK, &store.text()?, path));
                }
                // A submodule keeps the commit that the index has for it.
                Some(_) if top.join(path).join(".git").exists() => {}
                _ => removed.extend(index_line("0", null, path)),
            }
        }
        let names: String = files.iter().map(|(path, _)| quoted(path)).collect();
        let stored = self
            .call(["hash-object", "-w", "--no-filters", "--stdin-paths"])
            .stdin(names)
            .slow()
            .text()?;
        added.extend(
            files
                .iter()
                .zip(stored.lines())
                .flat_map(|((path, mode), object)| index_line(mode, object, path)),
        );
        self.quietly(["update-index", "-z", "--index-info"])
            .stdin([removed, added].concat())
            .run()
            .map(drop)
    }

    /// Changes the files from those of one commit to those of another.
    pub(crate) fn write_raw(&self, from: &str, to: &str) -> Result<(), Problem> {
        let listing = self.call(["diff-tree", "-r", "-z", from, to]).run()?;
        let (listing, mut written, mut objects) =
            (entries(&listing).collect::<Vec<_>>(), Vec::new(), String::new());
        let failed =
            |path: &Path, error| Problem::io(format!("restore {}", path.display()), &error);
        for &[change, path] in listing.as_chunks().0 {
            let (change, path) =
                (String::from_utf8_lossy(change), self.folder().join(status::path(path)));
            // Removals come first: one may be of a link where a folder is to be.
            let _ = fs::remove_file(&path);
            if let [_, mode, _, object, _] = change.split(' ').collect::<Vec<_>>()[..]
                && let Some(mode) = [FILE, PROGRAM, LINK].into_iter().find(|known| *known == mode)
            {
                objects.extend([object, "\n"]);
                written.push((path, mode));
            }
        }
        let spool =
            tempfile::tempfile_in(self.folder()).and_then(|spool| Ok((spool.try_clone()?, spool)));
        let (output, mut spool) = spool.map_err(|error| failed(self.folder(), error))?;
        self.call(["cat-file", "--batch=%(objectsize)"])
            .stdin(objects)
            .stdout_file(output)
            .slow()
            .run()?;
        spool.rewind().map_err(|error| failed(self.folder(), error))?;
        let mut blobs = BufReader::new(spool);
        written.iter().try_for_each(|(path, mode)| {
            write_next(&mut blobs, path, mode).map_err(|error| failed(path, error))
        })
    }
}

fn write_next(blobs: &mut BufReader<File>, path: &Path, mode: &str) -> io::Result<()> {
    let mut size = String::new();
    blobs.read_line(&mut size)?;
    let mut blob = blobs.take(size.trim().parse().map_err(io::Error::other)?);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if path.is_dir() {
        fs::remove_dir_all(path)?;
    }
    if mode == LINK {
        let mut target = Vec::new();
        blob.read_to_end(&mut target)?;
        std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(&target), path)?;
    } else {
        let permissions = if mode == PROGRAM { 0o777 } else { 0o666 };
        io::copy(
            &mut blob,
            &mut File::options().write(true).create_new(true).mode(permissions).open(path)?,
        )?;
    }
    blobs.seek_relative(1)
}
