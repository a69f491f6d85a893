//! Keeps the files of a history from the machine's other users.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

/// Makes a database's folder and its empty file, for the owner only, unless they exist.
/// SQLite gives the files that it adds, such as the write-ahead log, the permissions of their database.
pub(super) fn create(database: &Path) -> io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder.recursive(true).create(folder_of(database))?;
    match file.write(true).create_new(true).open(database) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Removes other users' access to an existing database, and to SQLite's files beside it.
#[cfg(unix)]
pub(super) fn restrict(database: &Path) -> io::Result<()> {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    const OF_OTHERS: u32 = 0o077;
    /// Marks a folder that is meant for all users, such as `/tmp`.
    const STICKY: u32 = 0o1000;
    let restrict = |path: &Path| match fs::metadata(path)?.permissions().mode() {
        mode if mode & OF_OTHERS == 0 || mode & STICKY != 0 => Ok(()),
        mode => fs::set_permissions(path, fs::Permissions::from_mode(mode & !OF_OTHERS)),
    };

    restrict(database)?;
    // Errors are ignored, since other processes create and delete these files at any time.
    for suffix in ["-wal", "-shm", "-journal"] {
        let mut path = database.as_os_str().to_owned();
        path.push(suffix);
        let _ = restrict(path.as_ref());
    }
    // The folder is restricted only if it holds nothing but the history.
    let is_ours = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| entry.file_name().to_string_lossy().contains(".sqlite3"))
    };
    if fs::read_dir(folder_of(database)).is_ok_and(|mut entries| entries.all(is_ours)) {
        let _ = restrict(folder_of(database));
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn restrict(_: &Path) -> io::Result<()> {
    Ok(())
}

fn folder_of(database: &Path) -> &Path {
    database.parent().unwrap_or(Path::new("."))
}
