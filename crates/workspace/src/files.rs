//! Copies and removes files without following a link out of the folder that they are in.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use lumbridge_core::Problem;
use ring::digest::{Context, SHA256};
use walkdir::WalkDir;

/// Whether joining it to a folder stays inside, links apart.
pub fn is_inside(relative: &Path) -> bool {
    relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// SHA-256 of a file's content, or of where a link points.
pub fn digest(path: &Path) -> io::Result<String> {
    let (mut context, kind) = (Context::new(&SHA256), path.symlink_metadata()?.file_type());
    if kind.is_symlink() {
        context.update(path.read_link()?.as_os_str().as_encoded_bytes());
    } else if kind.is_file() {
        let (mut file, mut buffer) = (File::open(path)?, vec![0; 64 << 10]);
        while let count @ 1.. = file.read(&mut buffer)? {
            context.update(&buffer[..count]);
        }
    }
    Ok(hex::encode(context.finish()))
}

/// Makes the folders that lead to `top/relative`, and refuses to pass through a link.
pub fn make_way(top: &Path, relative: &Path) -> io::Result<PathBuf> {
    let mut folder = top.to_owned();
    for part in relative.parent().into_iter().flatten() {
        folder.push(part);
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Err(io::Error::other("a link or a file is in the way")),
            Err(_) => fs::create_dir(&folder)?,
        }
    }
    Ok(top.join(relative))
}

/// Copies a file with a reflink where the file system can, or a link as a link. The copy appears
/// whole or not at all. Sockets and pipes are passed over.
pub fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let found = source.symlink_metadata()?;
    let partial = target.with_file_name(".lumbridge-partial");
    let _ = fs::remove_file(&partial);
    if found.is_symlink() {
        std::os::unix::fs::symlink(source.read_link()?, &partial)?;
    } else if found.is_file() {
        let copied = reflink_copy::reflink_or_copy(source, &partial);
        copied.inspect_err(|_| drop(fs::remove_file(&partial)))?;
        fs::set_permissions(&partial, found.permissions())?;
    } else {
        return Ok(());
    }
    fs::rename(partial, target)
}

/// Copies `from/relative` and all that is in it to `to/relative`.
pub fn copy_tree(from: &Path, relative: &Path, to: &Path) -> Result<(), Problem> {
    let copy_all = || {
        for entry in WalkDir::new(from.join(relative)).follow_root_links(false) {
            let entry = entry?;
            let target = make_way(to, entry.path().strip_prefix(from).map_err(io::Error::other)?)?;
            if !entry.file_type().is_dir() {
                copy(entry.path(), &target)?;
            } else if !exists(&target) {
                fs::create_dir(target)?;
            }
        }
        Ok(())
    };
    copy_all()
        .map_err(|error| Problem::io(format!("copy {}", from.join(relative).display()), &error))
}

/// Makes what is in a folder survive a power cut.
pub fn sync_tree(folder: &Path) -> io::Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.file_type().is_symlink() {
            File::open(entry.path())?.sync_all()?;
        }
    }
    folder.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}

/// Removes a file, a link, or a folder and all in it. What is gone already is no error.
pub fn remove(path: &Path) -> Result<(), Problem> {
    let attempt = || match path.symlink_metadata()?.is_dir() {
        true => lumbridge_home::shortage::outlast(|| fs::remove_dir_all(path)),
        false => fs::remove_file(path),
    };
    let removed = attempt().or_else(|_| {
        // Some tools make their caches read-only.
        allow_removal(path);
        attempt()
    });
    match removed {
        Err(error) if exists(path) => {
            Err(Problem::io(format!("remove {}", path.display()), &error))
        }
        _ => Ok(()),
    }
}

fn allow_removal(path: &Path) {
    if let Some(found) = path.symlink_metadata().ok().filter(fs::Metadata::is_dir) {
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(found.mode() | 0o700));
        path.read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| allow_removal(&entry.path()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_or_removed_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [outside, from, to] = ["outside", "from", "to"].map(|name| folder.path().join(name));
        for made in [&outside, &from.join("sub"), &to] {
            fs::create_dir_all(made).unwrap();
        }
        fs::write(from.join("sub/a"), "new").unwrap();
        fs::write(outside.join("a"), "old").unwrap();
        std::os::unix::fs::symlink(&outside, to.join("sub")).unwrap();
        assert!(copy_tree(&from, "sub".as_ref(), &to).is_err());
        remove(&to).unwrap();
        assert_eq!(fs::read_to_string(outside.join("a")).unwrap(), "old");
    }
}
