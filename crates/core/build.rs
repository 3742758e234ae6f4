//! Embeds every file of `library/`, so that contributing a health rule takes no Rust.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=library");
    let mut projects = Vec::new();
    for entry in fs::read_dir("library")? {
        projects.extend(entry?.file_name().to_string_lossy().strip_suffix(".yaml").map(str::to_owned));
    }
    projects.sort();
    let entry = |project| {
        format!(r#"({project:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/library/{project}.yaml"))),"#)
    };
    let entries: String = projects.iter().map(entry).collect();
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("library.rs"), format!("[{entries}]"))
}
