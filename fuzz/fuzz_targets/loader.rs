//! No input makes the loader panic, and whatever it reads is written back as YAML that reads the same.

#![no_main]

use lockage_source::{parse_manifests, parse_value, to_yaml};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = parse_manifests(bytes.to_vec(), "input");
    if let Some(value) = str::from_utf8(bytes).ok().and_then(|text| parse_value(text, "input").ok()) {
        assert_eq!(parse_value(&to_yaml(&value), "output"), Ok(value));
    }
});
