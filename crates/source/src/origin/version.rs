//! Picks the highest version in a range, written as Helm and npm write them.

use semver::{Version, VersionReq};

pub struct Range(Vec<VersionReq>);

impl Range {
    /// Any release.
    pub fn any() -> Self {
        Self(vec![VersionReq::STAR])
    }

    /// Reads a range. A bare version is none: it names one tag, and must not quietly stand for a later one.
    pub fn parse(text: &str) -> Option<Self> {
        let wild = text.split('.').any(|part| matches!(part, "x" | "X" | "*")) && text.len() > 1 || text == "*";
        if !wild && !text.contains(['^', '~', '<', '>', '=', ' ']) {
            return None;
        }
        text.split("||").map(requirement).collect::<Option<_>>().map(Self)
    }

    pub fn highest<'a>(&self, tags: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        // A registry's tag has `_` for `+`.
        let version = |tag: &str| Version::parse(&tag.trim_start_matches('v').replace('_', "+")).ok();
        let versions = tags.into_iter().filter_map(|tag| Some((version(tag)?, tag)));
        versions.filter(|(version, _)| self.0.iter().any(|range| range.matches(version))).max().map(|(_, tag)| tag)
    }
}

fn requirement(text: &str) -> Option<VersionReq> {
    let text = text.split_once(" - ").map_or(text.to_owned(), |(low, high)| format!(">={low} <={high}"));
    let (mut comparators, mut pending) = (Vec::new(), String::new());
    for word in text.split([' ', ',']) {
        let version = word.trim_start_matches(['^', '~', '<', '>', '=']);
        pending.push_str(&word[..word.len() - version.len()]);
        if !version.is_empty() {
            // To the semver crate, as to Cargo, no operator means `^`.
            let exact = pending.is_empty() && version != "*";
            comparators.push(format!("{}{}", if exact { "=" } else { &pending }, version.trim_start_matches('v')));
            pending.clear();
        }
    }
    VersionReq::parse(&comparators.join(",")).ok()
}

#[cfg(test)]
mod tests {
    use super::Range;

    #[test]
    fn the_highest_match_is_picked() {
        let tags = ["v1.2.0", "1.2.9", "v1.10.0", "2.0.0", "2.1.0-rc.1", "latest"];
        for (range, wanted) in [
            ("*", Some("2.0.0")),
            ("1.x", Some("v1.10.0")),
            ("v1.2.x", Some("1.2.9")),
            ("~1.2", Some("1.2.9")),
            ("^1.2.0", Some("v1.10.0")),
            (">= 1.0, < 1.10", Some("1.2.9")),
            (">=v1.0.0 <2.0.0", Some("v1.10.0")),
            ("1.0 - 1.2.5", Some("v1.2.0")),
            ("1.2.0 || 3.x", Some("v1.2.0")),
            (">=2.1.0-0", Some("2.1.0-rc.1")),
            (">=3", None),
        ] {
            assert_eq!(Range::parse(range).unwrap().highest(tags), wanted, "{range}");
        }
        for name in ["1.2.0", "v1", "main", "x", "release.x"] {
            assert!(Range::parse(name).is_none(), "{name}");
        }
    }
}
