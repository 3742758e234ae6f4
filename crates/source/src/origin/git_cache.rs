//! The bare repositories that fetches keep on disk, one for each URL and login.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::limits::MIB;

/// Beyond it, those that were used longest ago are removed.
const MOST_BYTES: u64 = 1024 * MIB as u64;

/// The cache's folder for `key`, locked against other runs. Nothing if there is no cache to write in.
pub fn claim(host: &Host, key: &str) -> Option<(PathBuf, File)> {
    let cache = host.folder("XDG_CACHE_HOME", ".cache")?.join("lockage/git");
    DirBuilder::new().recursive(true).mode(0o700).create(&cache).ok()?;
    // Its time of change says when the repository was last used.
    let lock = File::create(cache.join(format!("{key}.lock"))).ok()?;
    // Better to fetch afresh than to wait on another run's network.
    lock.try_lock().ok()?;
    Some((cache.join(key), lock))
}

/// Brings the folder `cache` within its limit, but for repositories that are in use.
pub fn trim(cache: &Path) -> io::Result<()> {
    let describe = |folder: PathBuf| Some((folder.with_extension("lock").metadata().ok()?.modified().ok()?, folder));
    let folders = fs::read_dir(cache)?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    let (mut repositories, mut bytes) = (Vec::from_iter(folders.filter_map(describe)), 0);
    repositories.sort();
    for (_, folder) in repositories.iter().rev() {
        bytes += size(folder);
        if bytes > MOST_BYTES
            && let lock = File::open(folder.with_extension("lock"))?
            && lock.try_lock().is_ok()
        {
            fs::remove_dir_all(folder).and(lock.unlock())?;
        }
    }
    Ok(())
}

fn size(folder: &Path) -> u64 {
    let of_entry = |entry: fs::DirEntry| match entry.metadata() {
        Ok(file) if file.is_dir() => size(&entry.path()),
        file => file.map_or(0, |file| file.len()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(of_entry).sum()
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_unless_it_is_in_use() {
        let cache = tempfile::tempdir().unwrap();
        let locks = [("a", 1), ("b", 2), ("c", 3), ("d", 4)].map(|(name, age)| {
            fs::create_dir_all(cache.path().join(name).join("objects")).unwrap();
            File::create(cache.path().join(name).join("objects/pack")).unwrap().set_len(MOST_BYTES / 2).unwrap();
            let lock = File::create(cache.path().join(format!("{name}.lock"))).unwrap();
            lock.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
            lock
        });
        locks[3].lock().unwrap();
        trim(cache.path()).unwrap();
        assert_eq!(["a", "b", "c", "d"].map(|name| cache.path().join(name).exists()), [true, true, false, true]);
    }
}
