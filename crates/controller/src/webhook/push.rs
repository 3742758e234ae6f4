//! Which repository a push was to.

use lockage_core::app::forge::repository_name;
use lockage_core::object::digest::Hasher;
use lockage_source::Isolation;
use percent_encoding::percent_decode;
use serde_json::Value;

/// The digest of a repository's name. An empty one stands for every repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Push(pub String);

impl Push {
    fn to(repository: &str) -> Self {
        Self(Hasher::default().text(&repository_name(repository)).finish().to_string())
    }

    /// GitHub sends a form unless it is told otherwise.
    pub fn of_body(body: &[u8]) -> Self {
        let form = body.strip_prefix(b"payload=").map(|it| percent_decode(it).collect::<Vec<_>>());
        let body: Value = serde_json::from_slice(form.as_deref().unwrap_or(body)).unwrap_or_default();
        let names = [&body["repository"]["full_name"], &body["project"]["path_with_namespace"], &body["url"]];
        names.into_iter().find_map(Value::as_str).map(Self::to).unwrap_or_default()
    }

    pub fn tell(&self, isolation: &Isolation) {
        isolation.pushed(|url| self.0.is_empty() || Self::to(url) == *self);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forge_names_its_repository_in_its_own_way() {
        for body in [
            r#"{"ref": "refs/heads/main", "repository": {"full_name": "Acme/shop"}}"#,
            "payload=%7B%22repository%22%3A%7B%22full_name%22%3A%22acme%2Fshop%22%7D%7D",
            r#"{"object_kind": "push", "project": {"path_with_namespace": "group/acme/shop"}, "repository": {}}"#,
            r#"{"url": "git@example.com:acme/shop.git"}"#,
        ] {
            assert_eq!(Push::of_body(body.as_bytes()), Push::to("https://example.com/acme/shop"), "{body}");
        }
        assert_eq!(Push::of_body(b""), Push::default());
    }
}
